from tests.support.chat import END, END_OF_TEXT, adding_bos
from tests.support.models import XLMR
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding

RULE = "bos-mismatch"
CONFIG = "tokenizer_config.json"


def test_the_setting_asks_for_what_the_file_does_not_add(scratch):
    model = scratch().update(CONFIG, bos_token="<|endoftext|>", add_bos_token=True, tokenizer_class="GPTNeoXTokenizer")
    found = finding(RULE, model)
    assert (found.severity, list(found.ids)) == ("warning", [END_OF_TEXT])
    assert "added by transformers4-fast" in found.message and found.link.query["b"] == "tokenizers"
    assert_reproduces(found, "add_bos_token is True")
    assert finding(RULE, model, engine="tokenizers").severity == "error"

    assert_passes(RULE, adding_bos(model), quick=True)
    assert_no_longer_reproduces(found)


def test_the_file_adds_what_the_setting_forbids(scratch):
    found = finding(RULE, adding_bos(scratch()).update(CONFIG, add_bos_token=False), quick=True)
    assert_reproduces(found, "add_bos_token is False")


def test_eos(scratch):
    found = finding(RULE, scratch().update(CONFIG, add_eos_token=True), quick=True)
    assert list(found.ids) == [END]
    assert_reproduces(found, "add_eos_token is True")


def test_look_alikes(scratch):
    assert_passes(RULE, adding_bos(scratch()), quick=True)
    assert_passes(RULE, scratch().update(CONFIG, add_bos_token=False, add_eos_token=False), quick=True)
    assert_passes(RULE, scratch(XLMR).update(CONFIG, add_bos_token=True, add_eos_token=True), quick=True)
