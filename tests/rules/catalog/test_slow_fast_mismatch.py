from tests.support.models import T5
from tests.support.rules import assert_passes, assert_reproduces, finding, not_checked, with_a_slow_class

RULE = "slow-fast-mismatch"


def test_a_step_that_the_slow_class_lacks(sound):
    model = with_a_slow_class(sound, faulty=True)
    found = finding(RULE, model)
    assert found.severity == "warning" and found.link.query["b"] == "transformers4-slow"
    assert_reproduces(found, "AssertionError")
    assert finding(RULE, model, engine="transformers4-slow").severity == "error"


def test_two_classes_that_agree(sound):
    assert_passes(RULE, with_a_slow_class(sound, faulty=False))
    assert "engine" in not_checked(RULE, with_a_slow_class(sound, faulty=False), quick=True)


def test_exotic_text_only():
    assert finding(RULE, T5).severity == "info"


def test_having_no_slow_tokenizer(sound):
    assert_passes(RULE, sound, quick=True)
