import pytest

from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "id-beyond-head"


def test_a_token_that_can_be_read_and_not_written(scratch):
    model = scratch().with_token("<|image|>", 404).with_rows(412, 404)
    found = finding(RULE, model, quick=True)
    assert (found.severity, list(found.ids)) == ("warning", [404]) and "<|image|>" in found.message
    assert_reproduces(found, "index 404 is out of bounds")
    assert_passes(RULE, model.with_rows(412, 412), quick=True)
    assert_no_longer_reproduces(found)


@pytest.mark.parametrize("goal, severity", [("constrain", "error"), ("fine-tune", "error"), ("serve", "warning")])
def test_the_goal_sets_the_severity(scratch, goal, severity):
    model = scratch().with_token("<|image|>", 404).with_rows(412, 404)
    assert finding(RULE, model, quick=True, goal=goal).severity == severity


def test_mllama_is_found_from_its_config_alone(scratch):
    model = (
        scratch().without("model.safetensors").with_token("<|image|>", 404).update("config.json", model_type="mllama")
    )
    assert_reproduces(finding(RULE, model, quick=True), "index 404")


def test_look_alikes(scratch):
    tied = scratch().with_token("<|a|>", 404).with_rows(405).update("config.json", tie_word_embeddings=True)
    classifier = scratch().with_rows(404, 2).update("config.json", architectures=["LlamaForSequenceClassification"])
    without_any_row = scratch().with_token("<|a|>", 404)
    for model in (tied, classifier, without_any_row):
        assert_passes(RULE, model, quick=True)


def test_it_needs_a_size(scratch):
    assert "unknown" in not_checked(RULE, scratch().without("model.safetensors", "config.json"), quick=True)
