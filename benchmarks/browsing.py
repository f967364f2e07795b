"""The Vocabulary page at 250,000 tokens against 30,000, as a browser sees it."""

import itertools
import time
from collections.abc import Callable
from functools import partial

from playwright.sync_api import Page

from benchmarks.browser import chromium, new_page, serve, settle
from benchmarks.harness import Ratio, alternating

LARGE, SMALL = "FacebookAI/xlm-roberta-base", "google-bert/bert-base-uncased"
_WORDS = ("ing", "the", "tion", "st", "un", "ar", "er", "pro", "com", "al", "ment", "ly")
_MATCHES = "document.querySelector('.st-key-matches')?.innerText"


def _timed(page: Page, act: Callable[[], object], done: str) -> float:
    page.bring_to_front()
    started = time.perf_counter()
    act()
    page.wait_for_function(
        f"{done} && document.querySelector('[data-testid=stApp]').dataset.testScriptState == 'notRunning'"
    )
    seconds = time.perf_counter() - started
    settle(page)
    return seconds * 1000


def _searcher(page: Page) -> Callable[[], float]:
    words = itertools.cycle(_WORDS)
    field = page.get_by_role("textbox", name="Search")

    def type_and_enter() -> None:
        field.fill(next(words))
        field.press("Enter")

    def search() -> float:
        page.evaluate(f"window.before = {_MATCHES}")
        return _timed(page, type_and_enter, f"{_MATCHES} != window.before")

    return search


def _switch(page: Page) -> float:
    """To the ID map and back."""
    menu = page.get_by_test_id("stSidebar")
    there = _timed(page, menu.get_by_role("link", name="ID map").click, "document.querySelector('.ti-close-ups')")
    return there + _timed(page, menu.get_by_role("link", name="Vocabulary").click, _MATCHES)


def measure() -> list[Ratio]:
    with serve() as server, chromium() as browser:
        large, small = new_page(browser), new_page(browser)
        for page, name in ((large, LARGE), (small, SMALL)):
            page.goto(server.url("vocabulary", model=name))
            settle(page)
        searches = alternating(_searcher(large), _searcher(small), 3 * len(_WORDS) - 1)
        switches = alternating(partial(_switch, large), partial(_switch, small), 7)
    return [
        Ratio("a search at 250,000 tokens, in the browser", "the same at 30,000", *searches, "ms", 1.5, 1.1),
        Ratio("a page switch at 250,000 tokens, in the browser", "the same at 30,000", *switches, "ms", 1.5, 1.1),
    ]
