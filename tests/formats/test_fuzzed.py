from pathlib import Path

import pytest

from tests.support.fuzzing import READERS, read_one

CRASHES = sorted(Path(__file__).with_name("crashes").iterdir())


@pytest.mark.parametrize(("read", "name", "seed"), READERS, ids=[name for _, name, _ in READERS])
def test_the_fuzzer_starts_from_files_that_are_read(read, name, seed, tmp_path):
    """A seed that is refused at once would leave the rest of its reader unfuzzed."""
    read(name, seed, tmp_path)


@pytest.mark.parametrize("crash", CRASHES, ids=lambda crash: crash.name)
def test_what_once_crashed_a_reader_is_now_read_or_refused(crash, tmp_path):
    read_one(crash.read_bytes(), tmp_path)
