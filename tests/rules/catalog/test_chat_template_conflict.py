from tests.support.chat import CHATML, NEEDS_TOOLS, with_template
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding

RULE = "chat-template-conflict"


def test_an_edit_to_one_copy(scratch):
    model = with_template(scratch(), CHATML)
    (model / "chat_template.jinja").write_text(CHATML.replace("assistant", "model"))
    found = finding(RULE, model, quick=True)
    assert found.severity == "warning" and "line 3" in found.message
    assert ["model" in each.value for each in found.evidence] == [True, False]
    assert_reproduces(found, "differ")

    (model / "chat_template.jinja").write_bytes((CHATML + "\n").replace("\n", "\r\n").encode())
    assert_passes(RULE, model, quick=True)
    assert_no_longer_reproduces(found)


def test_the_processors_copy(scratch):
    found = finding(RULE, scratch().update("chat_template.json", chat_template="other"), quick=True)
    assert "chat_template.json" in found.message
    assert_reproduces(found, "differ")


def test_named_templates_differ_on_purpose(scratch):
    named = [{"name": "default", "template": CHATML}, {"name": "tool_use", "template": NEEDS_TOOLS}]
    assert_passes(RULE, with_template(scratch(), named), quick=True)
