import pytest

from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "max-length"


def test_more_than_the_positions(scratch):
    model = scratch().update("tokenizer_config.json", model_max_length=2048)
    found = finding(RULE, model, quick=True)
    assert found.severity == "warning" and "2,048" in found.message and "1,024" in found.message
    assert_reproduces(found, "kept 2048 tokens for 1024 positions")
    assert_passes(RULE, model.update("tokenizer_config.json", model_max_length=1024), quick=True)
    assert_no_longer_reproduces(found)


@pytest.mark.parametrize("unset", [int(1e30), 1e30, None])
def test_unset(scratch, unset):
    found = finding(RULE, scratch().update("tokenizer_config.json", model_max_length=unset), quick=True)
    assert found.severity == "info"
    assert_reproduces(found, "OverflowError")


def test_roberta_cannot_use_two_of_its_positions(scratch):
    model = scratch().update("config.json", model_type="roberta", max_position_embeddings=514, pad_token_id=1)
    assert_passes(RULE, model.update("tokenizer_config.json", model_max_length=512), quick=True)
    assert "512" in finding(RULE, model.update("tokenizer_config.json", model_max_length=514), quick=True).fix


@pytest.mark.parametrize(
    "config, has_a_last_position",
    [
        ({"rope_scaling": {"type": "linear", "factor": 4.0}}, False),
        ({"rope_parameters": {"rope_type": "yarn", "factor": 4.0}}, False),
        ({"rope_parameters": {"rope_type": "default", "rope_theta": 10000}}, True),
        ({"rope_scaling": None}, True),
        ({"alibi": True}, False),
        ({"model_type": "t5"}, False),
    ],
)
def test_kinds_of_position(scratch, config, has_a_last_position):
    model = scratch().update("tokenizer_config.json", model_max_length=4096).update("config.json", **config)
    (finding if has_a_last_position else assert_passes)(RULE, model, quick=True)


def test_it_needs_the_positions(scratch):
    assert "config.json" in not_checked(RULE, scratch().without("config.json"), quick=True)
