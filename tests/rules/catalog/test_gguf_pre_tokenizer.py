import subprocess
import sys

import pytest

from tests.support.formats import gguf_of, write_gguf
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding, not_checked

RULE = "gguf-pre-tokenizer"


def test_a_bpe_file_that_names_none_and_the_fix_that_it_is_given(sound, tmp_path):
    old, new = gguf_of(sound, tmp_path / "old.gguf", pre=None), tmp_path / "new.gguf"
    found = finding(RULE, old, quick=True)
    assert found.severity == "warning"
    assert_reproduces(found, "tokenizer.ggml.pre")
    tool = [sys.executable, "-m", "gguf.scripts.gguf_new_metadata"]
    subprocess.run([*tool, "--pre-tokenizer", "gpt-2", old, new], check=True, capture_output=True)
    assert_passes(RULE, new.replace(old), quick=True)
    assert_no_longer_reproduces(found)


def test_naming_the_default_is_info(sound, tmp_path):
    assert finding(RULE, gguf_of(sound, tmp_path / "m.gguf", pre="default"), quick=True).severity == "info"


@pytest.mark.parametrize("model", ["llama", "bert", "t5"])
def test_other_vocabularies_have_none(tmp_path, model):
    assert_passes(RULE, write_gguf(tmp_path / "m.gguf", ["▁a", "b"], model=model, pre=None), quick=True)


def test_other_formats_pass_and_an_unreadable_gguf_does_not(sound, tmp_path):
    assert_passes(RULE, sound, quick=True)
    (tmp_path / "cut.gguf").write_bytes(gguf_of(sound, tmp_path / "m.gguf").read_bytes()[:2000])
    assert "no readable" in not_checked(RULE, tmp_path / "cut.gguf", quick=True)
