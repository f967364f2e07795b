"""An edit until its chips show, against the same edit in a bare Streamlit page that echoes it."""

import tempfile
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.browser import chromium, new_page, serve, settle
from benchmarks.harness import Ratio, alternating

MODEL = "openai-community/gpt2"
TEXT = "The ferry leaves at dawn, and the next one is not until Thursday. " * 8
# Streamlit's own text area reports only when it loses the focus, so the bare page needs a component too.
_BARE_PAGE = """
import streamlit as st

JS = '''export default function ({ data, parentElement, setStateValue }) {
  parentElement.querySelector("textarea").oninput = (event) => setStateValue("text", event.target.value);
  parentElement.querySelector(".tokens").textContent = data;
}'''
echo = st.components.v2.component("echo", html='<textarea id="text"></textarea><div class="tokens"></div>\\n', js=JS)
echo(key="echo", data=(st.session_state.get("echo") or {}).get("text") or "", on_text_change=lambda: None)
"""
# Timed inside the page, up to the frame that shows the new last word.
_EDIT = """(area, [text, word]) => new Promise((resolve) => {
    const shown = area.getRootNode().querySelector(".tokens");
    const started = performance.now();
    const watcher = new MutationObserver(() => {
        if (!shown.textContent.endsWith(word)) return;
        watcher.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
    });
    watcher.observe(shown, { childList: true, subtree: true, characterData: true });
    area.focus();
    area.value = text + word;
    area.dispatchEvent(new Event("input"));
})"""
_PAUSE_MS = 600


def _edit(page: Page) -> float:
    page.bring_to_front()
    area = page.locator("textarea#text")
    word = "one" if area.input_value().endswith("two") else "two"
    milliseconds = float(area.evaluate(_EDIT, [TEXT, word]))
    # What a pause in typing sets off must not run into the other page's turn.
    page.wait_for_timeout(_PAUSE_MS)
    settle(page)
    return milliseconds


def measure(pairs: int = 21) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "bare.py")).write_text(_BARE_PAGE, encoding="utf-8")
        with serve() as app, serve(script) as bare, chromium() as browser:
            playground, echo = new_page(browser), new_page(browser)
            for page, url in ((playground, app.url("playground", model=MODEL)), (echo, bare.url())):
                page.goto(url)
                settle(page)
            ours, theirs = alternating(lambda: _edit(playground), lambda: _edit(echo), pairs)
    against = "the same edit, echoed by a bare Streamlit page"
    return [Ratio("Playground: an edit until its chips show", against, ours, theirs, "ms", must=2, goal=1.2)]
