from tests.support.rules import (
    assert_no_longer_reproduces,
    assert_passes,
    assert_reproduces,
    finding,
    not_checked,
    write_gguf,
)

RULE = "config-vocab-size"


def test_a_config_left_behind_after_a_resize(scratch):
    model = scratch().with_rows(405, 405)
    found = finding(RULE, model, quick=True)
    assert (found.severity, list(found.ids)) == ("error", [404]) and "to 405" in found.fix
    assert_reproduces(found, "builds 404 rows", "have 405")
    assert_passes(RULE, model.update("config.json", vocab_size=405), quick=True)
    assert_no_longer_reproduces(found)


def test_no_size_fits_a_head_that_differs_from_the_embedding(scratch):
    found = finding(RULE, scratch().with_rows(404, 400), quick=True)
    assert "lm_head.weight" in found.message and "no `vocab_size` fits both" in found.fix


def test_rows_that_the_architecture_adds(scratch):
    assert_passes(RULE, scratch().with_rows(412, 404).update("config.json", model_type="mllama"), quick=True)
    assert_passes(RULE, scratch().with_rows(416, 416).update("config.json", pad_vocab_size_multiple=16), quick=True)


def test_a_gguf_is_as_large_as_its_list_of_tokens(tmp_path):
    assert_passes(RULE, write_gguf(tmp_path / "sound.gguf", ["a", "b", "c"], 3), quick=True)
    found = finding(RULE, write_gguf(tmp_path / "faulty.gguf", ["a", "b", "c"], 8), quick=True)
    assert_reproduces(found, "3 tokens, and 8 rows")


def test_it_needs_both_tensors(scratch):
    assert "no weights" in not_checked(RULE, scratch().without("model.safetensors"), quick=True)
    assert "head" in not_checked(RULE, scratch().with_rows(404), quick=True)
