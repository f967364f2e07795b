"""Fuzzes the readers of users' files: `pip install atheris`, then `python -m scripts.fuzz CORPUS -max_total_time=300`.

An input is one byte that picks a reader, then the file. Anything but an `InspectorError` is a bug: save the input in
tests/formats/crashes/, where the tests replay it.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["inspector"]):
    from inspector.formats.catalog import formats
    from inspector.rules import all_rules
    from tests.support.fuzzing import read_one, write_seeds

    formats()
    all_rules()

with tempfile.TemporaryDirectory() as folder:
    write_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, lambda data: read_one(data, Path(folder)))
    atheris.Fuzz()
