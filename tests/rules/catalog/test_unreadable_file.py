import pytest

from tests.support.rules import assert_passes, assert_reproduces, finding

RULE = "unreadable-file"

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:99\nsize 499723\n"


@pytest.mark.parametrize(
    "file, content, said",
    [
        ("tokenizer.json", b"", "is empty"),
        ("tokenizer.json", b'{"model": {"vocab": {"a": 0,', "cut short"),
        ("tokenizer.model", POINTER, "Git LFS"),
        ("config.json", b"<!DOCTYPE html><title>Sign in</title>", "HTML"),
        ("generation_config.json", b"[]", "a list"),
        ("generation_config.json", b"\xef\xbb\xbf{}", "BOM"),
        ("generation_config.json", "{}".encode("utf-16"), "UTF-16"),
        ("chat_template.jinja", POINTER, "Git LFS"),
        ("model.safetensors", b"abc", "model.safetensors"),
        ("Added_Tokens.json", b"{}", "not named"),
    ],
)
def test_spoiled_files(scratch, file, content, said):
    model = scratch()
    (model / file).write_bytes(content)
    found = finding(RULE, model, quick=True)
    assert found.severity == "error" and file in found.message and said in found.message
    assert_reproduces(found)


def test_a_file_past_a_limit(scratch, set_limits):
    set_limits(max_tokens=100)
    found = finding(RULE, scratch(), quick=True)
    assert "limit" in found.message
    assert_reproduces(found, "404")


def test_windows_line_ends_and_weights_that_were_not_downloaded(scratch):
    model = scratch()
    (model / "config.json").write_bytes((model / "config.json").read_bytes().replace(b"\n", b"\r\n"))
    (model / "model.safetensors").write_bytes(POINTER)
    assert_passes(RULE, model, quick=True)
