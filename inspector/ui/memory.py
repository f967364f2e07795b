"""The models that the server keeps open, each with the results computed from it. The least recently used go first."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from inspector.settings import settings
from inspector.sources import Source

T = TypeVar("T")

_RESULTS_PER_MODEL = 48


@dataclass
class _Result:
    computing: threading.Lock = field(default_factory=threading.Lock)
    values: list[Any] = field(default_factory=list)


_models: OrderedDict[tuple[str, str], OrderedDict[Hashable, _Result]] = OrderedDict()
_lock = threading.Lock()


def _touch(entries: OrderedDict[Any, T], key: Hashable, new: Callable[[], T], most: int) -> T:
    if key not in entries:
        entries[key] = new()
    entries.move_to_end(key)
    while len(entries) > most:
        entries.popitem(last=False)
    return entries[key]


def remembered(source: Source, key: Hashable, compute: Callable[[], T]) -> T:
    """Computed once, even when several visitors ask at the same time. A failure is not kept."""
    with _lock:
        results = _touch(_models, (source.owner, source.key), OrderedDict, settings().max_open_models)
        result = _touch(results, key, _Result, _RESULTS_PER_MODEL)
    with result.computing:
        if not result.values:
            result.values.append(compute())
    value: T = result.values[0]
    return value


def is_remembered(source: Source, key: Hashable) -> bool:
    with _lock:
        result = _models.get((source.owner, source.key), OrderedDict()).get(key)
        return bool(result and result.values)


def forget(owner: str, source_key: str | None = None) -> None:
    with _lock:
        for key in [key for key in _models if key[0] == owner and source_key in (None, key[1])]:
            del _models[key]
