import pytest

from tests.support import chat
from tests.support.models import BERT, GPT2
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding

RULE = "no-pad-token"


def test_a_batch_fails(scratch):
    model = scratch().update("tokenizer_config.json", pad_token=None)
    found = finding(RULE, model, quick=True)
    assert found.severity == "info" and "'<|pad|>'" in found.fix
    assert finding(RULE, model, quick=True, goal="fine-tune").severity == "warning"
    assert_reproduces(found, "does not have a padding token")
    model.update("tokenizer_config.json", pad_token="<|pad|>")
    assert_no_longer_reproduces(found)


def test_with_no_spare_token_it_suggests_none():
    assert "eos_token" in finding(RULE, GPT2, quick=True).fix


def test_a_decoder_classifier_needs_the_id_in_its_config(scratch):
    import torch
    from transformers import AutoModelForSequenceClassification

    model = scratch().update("config.json", architectures=["LlamaForSequenceClassification"], pad_token_id=None)
    found = finding(RULE, model, quick=True)
    assert found.severity == "warning" and "403" in found.fix
    assert_reproduces(found, "no pad_token_id")
    with pytest.raises(ValueError, match="Cannot handle batch sizes > 1"):
        AutoModelForSequenceClassification.from_pretrained(model)(torch.ones(2, 3, dtype=torch.long))


def test_look_alikes(scratch):
    encoder = scratch(BERT).update("config.json", architectures=["BertForSequenceClassification"], pad_token_id=None)
    assert_passes(RULE, encoder, quick=True)
    assert_passes(RULE, chat.as_gguf(scratch()), quick=True)


def test_a_tiktoken_folder(scratch):
    model = chat.as_tiktoken(scratch().update("tokenizer_config.json", pad_token=None))
    assert_reproduces(finding(RULE, model, quick=True), "no padding token")
