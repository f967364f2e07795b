import pytest

from tests.support import chat
from tests.support.chat import CHATML, END_OF_TEXT, stopping_at, with_template
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding

RULE = "chat-template-missing"


def test_a_model_that_stops_like_a_chat_model(scratch):
    model = with_template(scratch(), None)
    found = finding(RULE, model, quick=True)
    assert found.severity == "info" and finding(RULE, model, quick=True, goal="serve").severity == "warning"
    assert_reproduces(found, "chat template")
    assert_passes(RULE, with_template(model, CHATML), quick=True)
    assert_no_longer_reproduces(found)


@pytest.mark.parametrize(
    ("name", "is_chat"),
    [("My-7B-Instruct", True), ("gemma-2b-it", True), ("x_chat", True), ("base", False), ("chatter-it", False)],
)
def test_a_model_by_its_name(scratch, name, is_chat):
    model = stopping_at(with_template(scratch(), None), END_OF_TEXT, "<|endoftext|>")
    folder = model.path.rename(model.path.with_name(name))
    (finding if is_chat else assert_passes)(RULE, folder, quick=True)


def test_only_in_its_own_file(scratch):
    model = with_template(scratch(), None)
    (model / "chat_template.jinja").write_text(CHATML)
    found = finding(RULE, model, quick=True)
    assert "only in chat_template.jinja" in found.message
    assert_reproduces(found, "has no chat_template")
    assert_passes(RULE, with_template(model, CHATML), quick=True)


def test_none_is_the_default(scratch):
    found = finding(RULE, with_template(scratch(), [{"name": "rag", "template": CHATML}]), quick=True)
    assert_reproduces(found, "no default")


def test_a_gguf(scratch):
    assert_reproduces(finding(RULE, chat.as_gguf(scratch(), None), quick=True), "no chat_template")
    assert_passes(RULE, chat.as_gguf(scratch()), quick=True)
