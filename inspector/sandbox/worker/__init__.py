"""The sandbox's workers. The host loads this file by path, so the package imports nothing from `inspector`."""

from importlib import import_module
from typing import Any


def Service(job: str, **setup: Any) -> Any:
    """The service of the module `job`: `serving`, `devices` or `patterns`. The last one loads no torch."""
    return import_module(f".{job}", __name__).Service(**setup)
