from tests.support.models import T5
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "id-renumbered"


def test_the_libraries_close_a_gap(scratch):
    found = finding(RULE, scratch().with_token("<|far|>", 450))
    assert (found.severity, list(found.ids)) == ("error", [450]) and "loads as 404" in found.message
    assert_reproduces(found, "declared as 450, loaded as 404")


def test_the_files_alone_show_that_case(scratch):
    model = scratch().with_token("<|far|>", 405)
    found = finding(RULE, model, quick=True)
    assert_reproduces(found, "loaded as 404")
    with model.editing("tokenizer.json") as file:
        file["added_tokens"].insert(-1, file["added_tokens"][-1] | {"id": 404, "content": "<|filler|>"})
    assert_no_longer_reproduces(found)
    assert "engine" in not_checked(RULE, model, quick=True)


def test_added_tokens_that_repeat_the_base_vocabulary():
    assert_passes(RULE, T5)
