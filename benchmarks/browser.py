"""A real server and a real browser, for the benchmarks, the browser tests and the README's screenshot."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser, Page, sync_playwright

APP = Path(__file__).parent.parent / "app.py"
PATIENCE_MS = 180_000
FLAGS = (
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
)
SETTLED = """() => {
    const app = document.querySelector('[data-testid="stApp"]');
    const busy = app?.dataset.testScriptState !== "notRunning" || document.querySelector('[data-stale="true"]')
        || document.querySelector('[data-testid="stSkeleton"]')
        || !document.querySelector('[data-testid="stElementContainer"]');
    if (busy || !window.calmSince) window.calmSince = performance.now();
    return !busy && performance.now() - window.calmSince > 400;
}"""


@dataclass(frozen=True)
class Server:
    address: str
    pid: int
    log: Path

    def url(self, path: str = "", **query: object) -> str:
        return f"{self.address}/{path}" + (f"?{urlencode(query)}" if query else "")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serve(
    script: Path = APP,
    environment: Mapping[str, str] | None = None,
    command: Sequence[str] = (),
    cwd: Path | None = None,
) -> Iterator[Server]:
    """`streamlit run SCRIPT`, or another `command` that starts Streamlit, on a free port."""
    port = free_port()
    own = {"STREAMLIT_SERVER_PORT": str(port), "STREAMLIT_SERVER_HEADLESS": "true", **(environment or {})}
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "server.log")).open("wb") as output:
        process = subprocess.Popen(
            command or [sys.executable, "-m", "streamlit", "run", str(script)],
            env={**os.environ, **own},
            cwd=cwd or APP.parent,
            stdout=output,
            stderr=output,
        )
        try:
            server = Server(f"http://localhost:{port}", process.pid, log)
            _wait_until_healthy(server, process)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


def _wait_until_healthy(server: Server, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        try:
            urllib.request.urlopen(server.url("_stcore/health"), timeout=5).close()
            return
        except OSError:
            time.sleep(0.1)
    raise RuntimeError(f"The server did not start:\n{server.log.read_text()}")


def find_chromium() -> str | None:
    # The whole browser builds a window for each visitor even when headless, which doubles the cost of a visit.
    whole = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
    names = (os.environ.get("CHROMIUM", ""), "chromium-headless-shell", *whole)
    return next((path for name in names if name and (path := shutil.which(name))), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def new_page(browser: Browser, *, width: int = 1440, height: int = 900, dark: bool = False) -> Page:
    """A visitor of their own."""
    context = browser.new_context(viewport={"width": width, "height": height}, color_scheme="dark" if dark else "light")
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def settle(page: Page) -> None:
    """Waits until the script has run and the page has stopped changing."""
    page.evaluate("window.calmSince = 0")
    page.wait_for_function(SETTLED, polling=50)
