import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, find_chromium, new_page, serve, settle

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def browser():
    if not find_chromium():
        pytest.skip("No browser: install Chromium (`apt install chromium`), or set CHROMIUM to a Chrome program.")
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def server(browser, _own_cache):
    with serve() as running:
        yield running


@pytest.fixture
def visit(browser, request):
    """visit("vocabulary", model=...) opens that deep link as a new visitor, and gives the settled page.

    `on` is another server than the shared one. Afterwards no page may show a crash, have thrown in JavaScript, or have
    fetched anything from elsewhere.
    """
    pages, complaints = [], []

    def open_page(path="", *, on=None, width=1440, dark=False, **query):
        target = on or request.getfixturevalue("server")
        page = new_page(browser, width=width, dark=dark)
        pages.append((page, target))
        page.on("pageerror", lambda error: complaints.append(f"JavaScript: {error}"))
        page.on("dialog", lambda dialog: (complaints.append(f"Dialog: {dialog.message}"), dialog.dismiss()))
        own = (target.address, "blob:", "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or complaints.append(f"Fetched {sent.url}"))
        page.goto(target.url(path, **query))
        settle(page)
        return page

    yield open_page
    for page, target in pages:
        crash = page.get_by_test_id("stException").or_(page.get_by_text("This is a bug in Tokenizer Inspector"))
        if not page.is_closed() and crash.count():
            complaints.append(target.log.read_text()[-3000:] if target.log.exists() else "The page crashed.")
        page.context.close()
    assert not complaints, "\n".join(complaints)
