"""Every adapter here is written by PEFT itself."""

import shutil
import warnings

import pytest

from inspector.model import find_source
from tests.support.formats import editing_tensors
from tests.support.models import EMBEDDING, GPT2, HEAD, Scratch
from tests.support.rules import assert_passes, assert_reproduces, finding, not_checked

RULE = "adapter-vocab"
START, END = 401, 402


@pytest.fixture
def adapt(tmp_path):
    def save(base, rows=None, saved="auto", train=None, **options):
        import peft
        import torch
        from transformers import LlamaForCausalLM

        torch.manual_seed(0)
        model = LlamaForCausalLM.from_pretrained(str(base))
        if rows:
            model.resize_token_embeddings(rows, mean_resizing=False)
        if train:
            model.get_input_embeddings().weight.data[train] = torch.randn(len(train), 32)
        with warnings.catch_warnings(action="ignore"):
            adapted = peft.get_peft_model(model, peft.LoraConfig(**{"r": 2, "target_modules": ["q_proj"], **options}))
            adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=saved)
        return Scratch(tmp_path / "adapter")

    return save


def with_tokenizer(adapter, base):
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(base / name, adapter / name)
    return adapter


def load(base, adapter):
    from peft import PeftModel
    from transformers import LlamaForCausalLM

    return PeftModel.from_pretrained(LlamaForCausalLM.from_pretrained(str(base)), str(adapter))


def test_an_adapter_takes_what_it_lacks_from_its_base(adapt, sound):
    adapter = adapt(sound)
    model = adapter.open()
    assert not model.adapter.has_tokenizer and (len(model.vocabulary), model.sizes.inputs.value) == (404, 404)
    assert_passes(RULE, adapter, quick=True, weights=True)
    assert_passes(RULE, sound, quick=True)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (405, {}),
        (403, {}),
        (405, {"modules_to_save": ["embed_tokens", "lm_head"]}),
        (405, {"target_modules": ["embed_tokens"], "saved": False}),
        (405, {"target_modules": ["lm_head"], "saved": False}),
    ],
)
def test_a_resized_adapter_is_one_that_peft_cannot_load(adapt, scratch, rows, options):
    base = scratch().update("config.json", pad_token_id=None)
    adapter = adapt(base, rows, **options)
    found = finding(RULE, adapter, quick=True)
    assert found.severity == "error" and f"resize_token_embeddings({rows})" in found.fix
    assert_reproduces(found, rows, 404)
    with pytest.raises(RuntimeError, match="size mismatch"):
        load(base, adapter)


def test_a_larger_tokenizer_with_no_rows(adapt, sound):
    adapter = with_tokenizer(adapt(sound), sound)
    assert_passes(RULE, adapter, quick=True)
    found = finding(RULE, adapter.with_token("<|tool|>", 404), quick=True)
    assert (found.severity, list(found.ids)) == ("error", [404])
    assert_reproduces(found, 404)


def test_a_new_token_in_the_base_s_padding_fits(adapt, sound, scratch):
    adapter = with_tokenizer(adapt(sound), sound).with_token("<|tool|>", 404)
    adapter.update("adapter_config.json", base_model_name_or_path=str(scratch().with_rows(408, 408)))
    assert_passes(RULE, adapter, quick=True)


@pytest.fixture
def raw_base(scratch):
    """Its chat tokens were never trained."""
    base = scratch()
    with editing_tensors(base) as tensors:
        tensors[EMBEDDING][[START, END]] = 0
    return base


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({}, [START, END]),
        ({"target_modules": ["lm_head"]}, [START, END]),
        ({"trainable_token_indices": [END]}, [START]),
    ],
)
def test_chat_tokens_that_nobody_trains(adapt, raw_base, options, ids):
    adapter = adapt(raw_base, **options)
    assert_passes(RULE, adapter, quick=True)
    found = finding(RULE, adapter, quick=True, weights=True)
    assert (found.severity, list(found.ids)) == ("warning", ids) and "never stops" in found.symptom
    assert_reproduces(found, START)


@pytest.mark.parametrize(
    "options",
    [
        {"target_modules": ["embed_tokens"]},
        {"trainable_token_indices": {"embed_tokens": [START, END]}},
        {"modules_to_save": ["embed_tokens"], "train": [START, END]},
    ],
)
def test_chat_tokens_that_the_adapter_trains(adapt, raw_base, options):
    adapter = adapt(raw_base, **options)
    assert_passes(RULE, adapter, quick=True, weights=True)
    assert_passes("untrained-rows", adapter, quick=True, weights=True)


def test_an_end_of_turn_that_the_head_cannot_tell_from_another(adapt, scratch):
    base = scratch()
    with editing_tensors(base) as tensors:
        tensors[HEAD][END] = tensors[HEAD][START]
    assert list(finding(RULE, adapt(base, target_modules=["embed_tokens"]), quick=True, weights=True).ids) == [END]


def test_missing_evidence_is_said(adapt, sound, tmp_path):
    adapter = adapt(sound)
    (adapter / "adapter_model.safetensors").rename(adapter / "adapter_model.bin")
    assert "pickle" in not_checked(RULE, adapter, quick=True)
    adapter.update("adapter_config.json", base_model_name_or_path=str(tmp_path / "gone"))
    assert "gone" in not_checked(RULE, adapter, quick=True)
    assert "gone" in adapter.open().notes[0]


def test_a_local_adapter_s_base_is_opened_at_the_revision_that_it_names(tmp_path, access):
    commit = find_source(GPT2, access).revision
    adapter = Scratch(tmp_path).update("adapter_config.json", base_model_name_or_path=GPT2, revision=commit)
    assert find_source(str(adapter), access).base.name == f"{GPT2}@{commit}"
