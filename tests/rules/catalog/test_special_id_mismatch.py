import pytest

from tests.support.chat import END, END_OF_TEXT, PAD, START, as_tiktoken
from tests.support.models import BART, GPT2, T5
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "special-id-mismatch"


def test_the_config_names_another_eos(scratch):
    model = scratch().update("config.json", eos_token_id=END_OF_TEXT)
    found = finding(RULE, model)
    assert (found.severity, list(found.ids)) == ("warning", [END_OF_TEXT, END])
    assert_reproduces(found, "402 is not 400")
    model.update("config.json", eos_token_id=END)
    assert_no_longer_reproduces(found)


def test_a_token_that_only_the_class_names(scratch):
    found = finding(RULE, scratch(GPT2).update("config.json", eos_token_id=2), quick=True)
    assert "50256" in found.message


@pytest.mark.parametrize(
    "change",
    [{"eos_token_id": [END_OF_TEXT, END]}, {"bos_token_id": END}, {"bos_token_id": PAD, "decoder_start_token_id": PAD}],
)
def test_look_alikes(scratch, change):
    model = scratch().update("tokenizer_config.json", bos_token="<|im_start|>")
    assert_passes(RULE, model.update("config.json", **change), quick=True)


@pytest.mark.parametrize("name", [T5, BART])
def test_encoder_decoders(name):
    assert_passes(RULE, name, quick=True)


def test_padding_with_eos_while_generating_is_only_worth_knowing(scratch):
    assert finding(RULE, scratch().update("generation_config.json", pad_token_id=END), quick=True).severity == "info"
    assert finding(RULE, scratch().update("config.json", pad_token_id=END), quick=True).severity == "warning"


def test_a_stale_special_tokens_map(scratch):
    found = finding(RULE, scratch().update("special_tokens_map.json", eos_token="<|endoftext|>"), quick=True)
    assert found.severity == "info"
    assert_reproduces(found, "<|endoftext|>")


def test_the_configs_disagree_and_the_tokenizer_is_silent(scratch):
    model = scratch().update("tokenizer_config.json", eos_token=None).update("config.json", eos_token_id=START)
    assert_reproduces(finding(RULE, model, quick=True), "401 is not 402")


def test_a_nested_config_in_a_tiktoken_folder(scratch):
    model = as_tiktoken(scratch()).update("config.json", pad_token_id=None, text_config={"pad_token_id": -1})
    assert_reproduces(finding(RULE, model, quick=True), "403 is not -1")


def test_an_unknown_class_needs_its_engine(scratch):
    model = (
        scratch()
        .update("tokenizer_config.json", tokenizer_class="WhisperTokenizer")
        .update("config.json", bos_token_id=1)
    )
    assert "bos token" in not_checked(RULE, model, quick=True)
