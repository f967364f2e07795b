import pytest
import torch
import transformers

from inspector.model import open_model
from tests.support.models import BART, MINILM, SMOLVLM, T5, write_empty_tensors


def values(model):
    return [size.value for size in model.sizes.reported().values()]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (T5, [32100, 32099, 32128, 32128, 32128]),
        (BART, [50265, 50264, 50264, 50264, 50264]),
        (SMOLVLM, [49280, 49279, 49280, 49280, 49280]),
        (MINILM, [30522, 30521, 30522, 30522, None]),
    ],
)
def test_hub_models(name, expected, access):
    assert values(open_model(name, access)) == expected


@pytest.mark.parametrize(
    "architecture",
    [
        *("GPT2LMHeadModel", "GPTNeoXForCausalLM", "BloomForCausalLM", "OPTForCausalLM", "MambaForCausalLM"),
        *("BertForMaskedLM", "RobertaForMaskedLM", "DistilBertForMaskedLM", "MT5ForConditionalGeneration"),
        *("BertForSequenceClassification", "XLMRobertaModel", "CLIPTextModel", "RwkvForCausalLM", "FalconForCausalLM"),
    ],
)
def test_tensors_are_found_whatever_their_names(architecture, scratch):
    kind = getattr(transformers, architecture)
    config = kind.config_class(vocab_size=777, architectures=[architecture])
    with torch.device("meta"):
        real = kind(config)
    folder = scratch()
    config.to_json_file(folder / "config.json")
    write_empty_tensors(folder / "model.safetensors", {name: p.shape for name, p in real.named_parameters()})
    model, head = folder.open(), real.get_output_embeddings()
    assert real.get_parameter(model.weights.embedding.name) is real.get_input_embeddings().weight
    assert model.sizes.head_rows.value == (head.weight.shape[0] if head else None)


def test_an_untied_head_that_is_absent_is_unknown(scratch):
    assert values(scratch().with_rows(404).open())[3:] == [404, None]


def test_weights_that_are_not_there_are_no_problem(scratch):
    pickled = scratch().without("model.safetensors")
    (pickled / "pytorch_model.bin").write_bytes(b"never opened")
    pointer = scratch()
    (pointer / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    for folder, why in ((pickled, "pickle"), (pointer, "not downloaded")):
        model = folder.open()
        assert why in model.sizes.embedding_rows.source and not model.problems
        assert (model.sizes.embedding_rows.value, model.sizes.inputs.value) == (None, 404)


@pytest.mark.parametrize("value", ["404", 404.0])
def test_a_vocab_size_of_the_wrong_type_is_named(scratch, value):
    size = scratch().update("config.json", vocab_size=value).open().sizes.config_vocab_size
    assert size.value is None and f"is {value!r}, not" in size.source
