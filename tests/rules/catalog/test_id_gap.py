from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "id-gap"


def test_an_added_token_after_a_gap(scratch):
    model = scratch().with_token("<|far|>", 406)
    found = finding(RULE, model, quick=True)
    assert (found.severity, list(found.ids)) == ("warning", [404, 405]) and "<|far|>" in found.message
    assert_reproduces(found, "405 tokens, and the highest ID is 406")
    assert_passes(RULE, model.with_token("<|a|>", 404).with_token("<|b|>", 405), quick=True)
    assert_no_longer_reproduces(found)


def test_a_hole_in_the_base_vocabulary(scratch):
    model = scratch()
    with model.editing("tokenizer.json") as file:
        file["model"]["vocab"] = {token: id for token, id in file["model"]["vocab"].items() if id not in (0, 7)}
    assert list(finding(RULE, model, quick=True).ids) == [0, 7]


def test_it_needs_the_vocabulary(scratch):
    assert "vocabulary" in not_checked(RULE, scratch().without("tokenizer.json"), quick=True)
