from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "rows-without-token"


def test_padding(scratch):
    model = scratch().with_rows(512, 512)
    found = finding(RULE, model, quick=True)
    assert (found.severity, found.ids.ranges) == ("info", ((404, 511),)) and "multiple of 128" in found.message
    assert_reproduces(found, "108 of the 512 rows")
    assert_passes(RULE, model.with_rows(404, 404), quick=True)
    assert_no_longer_reproduces(found)


def test_too_many_rows_are_not_called_padding(scratch):
    model = scratch().without("model.safetensors").update("config.json", vocab_size=32000)
    assert "too many for padding" in finding(RULE, model, quick=True).message


def test_a_classifier_emits_no_ids(scratch):
    model = scratch().with_rows(512).update("config.json", architectures=["LlamaForSequenceClassification"])
    assert_passes(RULE, model, quick=True)


def test_an_unreadable_file_may_hold_the_tokens(scratch):
    model = scratch().with_rows(512, 512)
    (model / "added_tokens.json").write_text("{")
    assert "added_tokens.json" in not_checked(RULE, model, quick=True)
