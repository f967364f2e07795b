"""Things that a user does on every page."""

from benchmarks.browser import settle

# A page opens with its answer, or, in the sandbox, with the button that gets one.
ANSWER = ".ti-answer, .st-key-sandbox_start"


def open_model(page, name):
    field = page.get_by_role("combobox", name="Model", exact=True)
    field.fill(str(name))
    field.press("Enter")
    settle(page)


def upload(page, *files):
    page.get_by_role("button", name="Upload").first.click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(files)
    settle(page)
    page.get_by_role("button", name="Inspect these files").click()
    page.wait_for_url("**model=upload*")
    page.keyboard.press("Escape")
    settle(page)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).first.click()
    return started.value.path()
