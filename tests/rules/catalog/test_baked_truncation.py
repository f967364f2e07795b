import pytest

from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "baked-truncation"

TRUNCATION = {"direction": "Right", "max_length": 16, "strategy": "LongestFirst", "stride": 0}
PADDING = {"direction": "Right", "pad_to_multiple_of": None, "pad_id": 403, "pad_type_id": 0, "pad_token": "<|pad|>"}


@pytest.mark.parametrize("saved", [{"truncation": TRUNCATION}, {"padding": PADDING | {"strategy": {"Fixed": 16}}}])
def test_settings_of_the_last_call(scratch, saved):
    model = scratch().update("tokenizer.json", **saved)
    found = finding(RULE, model, quick=True)
    assert found.severity == "warning" and "16 tokens" in found.message
    assert finding(RULE, model, quick=True, engine="tokenizers").severity == "error"
    assert finding(RULE, model, quick=True, engine="transformers").severity == "warning"
    assert_reproduces(found, "became 16")
    model.update("tokenizer.json", truncation=None, padding=None)
    assert_no_longer_reproduces(found)


def test_the_lines_do_not_try_out_a_huge_length(scratch):
    model = scratch().update("tokenizer.json", padding=PADDING | {"strategy": {"Fixed": 10**12}})
    assert_reproduces(finding(RULE, model, quick=True), 10**12)


def test_padding_to_the_longest_of_a_batch(scratch):
    assert_passes(RULE, scratch().update("tokenizer.json", padding=PADDING | {"strategy": "BatchLongest"}), quick=True)


def test_it_does_not_pass_an_unreadable_file(scratch):
    model = scratch()
    (model / "tokenizer.json").write_text("")
    assert "tokenizer.json" in not_checked(RULE, model, quick=True)
