import pytest

from tests.support.models import BERT, T5, Scratch
from tests.support.rules import (
    assert_no_longer_reproduces,
    assert_passes,
    assert_reproduces,
    finding,
    findings,
    with_slow_files,
)

RULE = "dangling-token"


def with_bos(model, token, id):
    single = [{"SpecialToken": {"id": token, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    processor = {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 0}}],
        "special_tokens": {token: {"id": token, "ids": [id], "tokens": [token]}},
    }
    return model.update("tokenizer.json", post_processor=processor)


@pytest.mark.parametrize("id", [128000, 1])
def test_a_post_processor_with_a_stale_id(scratch, id):
    model = with_bos(scratch(), "<|endoftext|>", id)
    found = finding(RULE, model, quick=True)
    assert (found.severity, list(found.ids)) == ("error", [id]) and "the ID 400" in found.fix
    assert_reproduces(found, f"written as [{id}], not [400]")
    assert_passes(RULE, with_bos(model, "<|endoftext|>", 400), quick=True)
    assert_no_longer_reproduces(found)


@pytest.mark.parametrize("as_pairs", [False, True])
@pytest.mark.parametrize("merge", ["a gone", "q q"])
def test_a_merge_of_a_pruned_token(scratch, merge, as_pairs):
    model = scratch()
    with model.editing("tokenizer.json") as file:
        merges = [*file["model"]["merges"], merge]
        file["model"]["merges"] = [merge.split(" ") for merge in merges] if as_pairs else merges
    found = finding(RULE, model, quick=True)
    assert ('"gone"' if "gone" in merge else '"qq"') in found.message
    assert_reproduces(found, "out of vocabulary")


def test_a_merge_in_merges_txt(scratch):
    model = with_slow_files(scratch())
    assert_passes(RULE, model, quick=True)
    (model / "merges.txt").write_text("#version: 0.2\nq q\n")
    assert_reproduces(finding(RULE, model, quick=True), "out of vocabulary")


def test_an_unk_token_is_a_fault_only_where_it_is_needed(scratch):
    model = scratch()
    with model.editing("tokenizer.json") as file:
        file["model"]["unk_token"] = "<unk>"
    assert_passes(RULE, model, quick=True)
    model.update("tokenizer.json", pre_tokenizer={"type": "Whitespace"}, decoder=None)
    assert_reproduces(finding(RULE, model, quick=True), "Unk token")


def test_an_unk_id_past_the_pieces(scratch):
    model = scratch().update("tokenizer.json", model={"type": "Unigram", "unk_id": 9, "vocab": [["a", -1.0]]})
    assert_reproduces(finding(RULE, model, quick=True), "UnkIdNotInVocabulary")


def test_special_tokens_and_ids_that_no_file_holds(scratch):
    model = scratch().update("tokenizer_config.json", pad_token="[PAD]").update("config.json", eos_token_id=50256)
    by_token, by_id = findings(RULE, model, quick=True)
    assert "[PAD]" in by_token.message and list(by_id.ids) == [50256]
    assert_reproduces(by_token, "pad_token is not")
    assert_reproduces(by_id, "eos_token_id is not")


def test_look_alikes(scratch):
    assert_passes(RULE, scratch().update("config.json", pad_token_id=-1), quick=True)
    assert_passes(RULE, scratch(T5).without("tokenizer.json"), quick=True)
    assert_passes(RULE, BERT, quick=True)


def test_a_pruned_vocab_txt_without_its_unk(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[CLS]\n[SEP]\n[MASK]\nword\n")
    model = Scratch(tmp_path).update("config.json", model_type="bert")
    assert_reproduces(finding(RULE, model, quick=True), "Missing [UNK] token")
