import pytest

from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding

RULE = "newer-format"


def test_merges_as_pairs(scratch):
    model = scratch()
    assert_passes(RULE, model, quick=True)
    with model.editing("tokenizer.json") as file:
        file["model"]["merges"] = [merge.split(" ") for merge in file["model"]["merges"]]
    found = finding(RULE, model, quick=True)
    assert found.severity == "info" and "0.20" in found.message
    assert_reproduces(found, "untagged enum ModelWrapper")
    with model.editing("tokenizer.json") as file:
        file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
    assert_no_longer_reproduces(found)


@pytest.mark.slow
def test_the_newer_metaspace(scratch):
    step = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    model = scratch().update("tokenizer.json", pre_tokenizer=step, decoder=None)
    found = finding(RULE, model, quick=True)
    assert_reproduces(found, "untagged enum")
    assert_passes(RULE, model.update("tokenizer.json", pre_tokenizer=step | {"add_prefix_space": True}), quick=True)
    assert_no_longer_reproduces(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    "config, error",
    [
        ({"tokenizer_class": "TokenizersBackend"}, "TokenizersBackend does not exist"),
        ({"extra_special_tokens": ["<|im_start|>"]}, "'list' object has no attribute 'keys'"),
    ],
)
def test_configs_that_transformers_5_writes(scratch, config, error):
    assert_reproduces(finding(RULE, scratch().update("tokenizer_config.json", **config), quick=True), error)
