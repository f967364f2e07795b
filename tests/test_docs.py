import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.write_docs import DOCS, PAGES

ROOT = DOCS.parent
PAGES_OF_PROSE = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])


def commands(page):
    blocks = re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    lines = [line.strip() for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    return [line for line in lines if "tokenizer-inspector " in line]


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (DOCS / name).read_text(encoding="utf-8") == PAGES[name](), "Run `make docs`."


@pytest.mark.parametrize("page", PAGES_OF_PROSE, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert not [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES_OF_PROSE if commands(page)], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path):
    """In order, in one empty folder. A command that needs a gated model or the reader's files is in a `text` block."""
    program = shlex.quote(str(Path(sys.executable).with_name("tokenizer-inspector")))
    for line in commands(page):
        script = line.replace("tokenizer-inspector ", f"{program} ")
        done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode in (0, 1) and b"Traceback (most" not in done.stderr, (line, done.stderr.decode())
