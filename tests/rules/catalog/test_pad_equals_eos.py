from tests.support import chat
from tests.support.chat import END
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "pad-equals-eos"
CONFIG = "tokenizer_config.json"


def test_padding_with_eos(scratch):
    model = scratch().update(CONFIG, pad_token="<|im_end|>")
    found = finding(RULE, model, quick=True)
    assert (found.severity, list(found.ids)) == ("info", [END]) and "<|pad|>" in found.fix
    assert finding(RULE, model, quick=True, goal="fine-tune").severity == "warning"
    assert_reproduces(found, "the loss skips it")

    assert_passes(RULE, model.update(CONFIG, pad_token="<|pad|>"), quick=True)
    assert_no_longer_reproduces(found)


def test_padding_with_the_end_of_a_turn(scratch):
    found = finding(RULE, scratch().update(CONFIG, pad_token="<|im_end|>", eos_token="<|endoftext|>"))
    assert "ends the assistant's turn" in found.message
    assert_reproduces(found, "ID 402")


def test_it_does_not_pass_without_seeing_what_ends_a_turn(scratch):
    model = scratch().update(CONFIG, pad_token="<|im_end|>", eos_token="<|endoftext|>")
    assert "quick check" in not_checked(RULE, model, quick=True)
    assert "does not render" in not_checked(RULE, model.update(CONFIG, chat_template="<|im_end|>{% if"))


def test_a_classifier_has_no_stopping_to_learn(scratch):
    model = scratch().update(CONFIG, pad_token="<|im_end|>")
    assert_passes(RULE, model.update("config.json", architectures=["LlamaForSequenceClassification"]), quick=True)


def test_a_gguf(scratch):
    assert_reproduces(finding(RULE, chat.as_gguf(scratch(), padding_token_id=END), quick=True), "ID 402")
