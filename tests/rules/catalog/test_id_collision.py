from tests.support.models import XLMR
from tests.support.rules import (
    assert_no_longer_reproduces,
    assert_passes,
    assert_reproduces,
    finding,
    not_checked,
    with_slow_files,
)

RULE = "id-collision"


def test_two_files_give_one_id_to_two_tokens(scratch):
    model = scratch().with_token("<|a|>", 404, ["tokenizer.json"]).with_token("<|b|>", 404, ["tokenizer_config.json"])
    found = finding(RULE, model, quick=True)
    assert (found.severity, list(found.ids)) == ("error", [404])
    assert_reproduces(found, "<|a|>", "<|b|>")
    assert_passes(RULE, model.with_token("<|a|>", 404, ["tokenizer_config.json"]), quick=True)
    assert_no_longer_reproduces(found)


def test_one_token_with_two_ids(scratch):
    found = finding(RULE, scratch().with_token("<|pad|>", 404, ["added_tokens.json"]), quick=True)
    assert list(found.ids) == [403, 404]
    assert_reproduces(found, "[403, 404]")


def test_an_added_token_on_a_base_entry(scratch):
    model = scratch()
    own = model.json("tokenizer.json")["model"]["vocab"]["a"]
    assert_passes(RULE, model.with_token("a", own), quick=True)
    assert_reproduces(finding(RULE, scratch().with_token("<|new|>", own), quick=True), "<|new|>", "'a'")
    assert_reproduces(finding(RULE, scratch().with_token("a", 404), quick=True), f"[{own}, 404]")


def test_two_vocabulary_files_that_disagree(scratch):
    model = with_slow_files(scratch())
    assert_passes(RULE, model, quick=True)
    with model.editing("vocab.json") as vocab:
        vocab["a"], vocab["b"] = vocab["b"], vocab["a"]
    found = finding(RULE, model, quick=True)
    assert set(found.ids) == {vocab["a"], vocab["b"]}
    assert_reproduces(found, "['a', 'b']")


def test_repeats_inside_one_file(scratch, tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\nword\nother\nword\n")
    assert_reproduces(finding(RULE, tmp_path / "vocab.txt", quick=True), "[2, 4]")
    model = scratch()
    with model.editing("tokenizer.json") as file:
        file["model"]["vocab"]["twin"] = 5
    assert_reproduces(finding(RULE, model, quick=True), "twin")


def test_a_class_that_shifts_its_pieces():
    assert_passes(RULE, XLMR, quick=True)


def test_it_does_not_pass_beside_an_unreadable_vocabulary(scratch):
    model = with_slow_files(scratch())
    (model / "vocab.json").write_text("")
    assert "vocab.json" in not_checked(RULE, model, quick=True)
