import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from tests.support import chat
from tests.support.pages import choose


def write(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    field.blur()
    settle(page)


def answer(page):
    return page.locator(".ti-answer")


def rendered(page):
    return page.get_by_test_id("stCode").filter(visible=True).last


@pytest.mark.slow
def test_editing_a_conversation(visit, sound):
    page = visit("chat-template", model=sound)
    expect(answer(page)).to_contain_text("where the model stops")
    write(page, "Text of turn 1", "![x](http://localhost:9/x) <b>bold</b>")
    page.get_by_role("button", name="Add a system turn").click()
    settle(page)
    page.get_by_role("button", name="Remove turn 4").click()
    settle(page)
    page.get_by_text("Add the generation prompt").click()
    expect(rendered(page)).to_have_text(
        "<|im_start|>system Answer briefly.<|im_end|> <|im_start|>user ![x](http://localhost:9/x) "
        "<b>bold</b><|im_end|> <|im_start|>assistant It is 4.<|im_end|>"
    )
    page.get_by_text("Edit as JSON").click()
    write(page, "Messages", "[{")
    expect(answer(page)).to_contain_text("not JSON")
    write(page, "Messages", '{"messages": [{"role": "user", "content": "From a data set"}]}')
    expect(rendered(page)).to_contain_text("From a data set")


def test_a_model_that_never_stops_and_what_its_loss_covers(visit):
    page = visit("chat-template", model="example:made-up", width=390)
    expect(answer(page)).to_contain_text("never stops")
    expect(page.get_by_role("group", name="Stop tokens by file").get_by_text("runs on")).to_have_count(3)
    expect(page.get_by_text("assistant mask would be empty")).to_be_visible()
    page.get_by_role("button", name="Fill in from this chat").click()
    expect(page.get_by_text("so the model learns to stop")).to_be_visible()
    write(page, "labels", page.get_by_label("labels", exact=True).input_value().replace("402", "-100"))
    expect(page.get_by_text("never learns to stop")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.slow
def test_a_pasted_template(visit, scratch):
    page = visit("chat-template", model=chat.with_template(scratch(), None))
    expect(answer(page)).to_contain_text("no chat template")
    write(page, "Jinja template", "fine\n{{ broken.name }}")
    expect(answer(page)).to_contain_text("line 2")
    write(page, "Jinja template", chat.FOREIGN)
    expect(page.get_by_role("row").filter(has_text="<|user|>")).to_contain_text("split")
    write(page, "Jinja template", chat.NO_SYSTEM)
    choose(page, "Start from", "A system turn")
    expect(answer(page)).to_contain_text("on purpose")
