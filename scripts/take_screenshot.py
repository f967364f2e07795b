"""Retakes the README's screenshot from the running product."""

from benchmarks.browser import APP, chromium, new_page, serve, settle

with serve() as server, chromium() as browser:
    page = new_page(browser, width=1280, height=720)
    page.goto(server.url("id-map", model="facebook/bart-large-cnn"))
    settle(page)
    page.screenshot(path=APP.parent / "docs/screenshot.png")
