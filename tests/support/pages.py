"""Things that a user does on every page."""

from benchmarks.browser import settle

# A page opens with its answer, or, in the sandbox, with the button that gets one.
ANSWER = ".ti-answer, .st-key-sandbox_start"


def open_model(page, name):
    field = page.get_by_role("combobox", name="Model", exact=True)
    field.fill(str(name))
    field.press("Enter")
    settle(page)


def open_list(page, label):
    """Scrolling closes a list, and clicking one that is partly out of view scrolls."""
    settle(page)
    field = page.get_by_role("combobox", name=label)
    field.evaluate("field => field.scrollIntoView({ block: 'center' })")
    page.evaluate("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    field.click()


def choose(page, label, option):
    open_list(page, label)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def upload(page, *files):
    page.get_by_role("button", name="Upload").first.click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(files)
    settle(page)
    page.get_by_role("button", name="these files").click()
    page.wait_for_url("**=upload*")
    page.get_by_test_id("stPopoverBody").wait_for(state="hidden")
    settle(page)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).first.click()
    return started.value.path()
