"""Changing one value of a JSON document, and leaving every other character as it was."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

ABSENT: Any = object()
"""The value of a key that is not there. Setting it removes the key."""
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str
    start: int
    value_start: int
    end: int


def _skip(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at


def _members(text: str, opening: int) -> list[_Member]:
    members = []
    at = _skip(text, opening + 1)
    while text[at] != "}":
        key, after_key = _DECODER.raw_decode(text, at)
        value_start = _skip(text, _skip(text, after_key) + 1)
        end = _DECODER.raw_decode(text, value_start)[1]
        members.append(_Member(key, at, value_start, end))
        at = _skip(text, end)
        at = _skip(text, at + 1) if text[at] == "," else at
    return members


def _lead(text: str, at: int) -> str:
    """The white space before a position."""
    start = at
    while text[start - 1] in " \t\r\n":
        start -= 1
    return text[start:at]


def _written(value: Any, text: str, lead: str) -> str:
    """In the document's own style. `lead` is the white space before the value's key."""
    if "\n" not in lead:
        written = json.dumps(value, ensure_ascii=False)
    else:
        unit = _lead(text, _skip(text, _skip(text, 0) + 1)).rpartition("\n")[2]
        newline = ("\r\n" if "\r" in lead else "\n") + lead.rpartition("\n")[2]
        written = json.dumps(value, ensure_ascii=False, indent=unit).replace("\n", newline)
    # A lone surrogate has no UTF-8, and its Python escape is JSON's too.
    return written.encode("utf-8", "backslashreplace").decode()


def set_value(text: str, path: Sequence[str], value: Any) -> tuple[str, Any]:
    """The new document, and the old value. The objects above the last key must exist."""
    opening = _skip(text, 0)
    for key in path[:-1]:
        # Of two equal keys, every parser takes the last.
        opening = [member for member in _members(text, opening) if member.key == key][-1].value_start
    members = _members(text, opening)
    index = max((index for index, member in enumerate(members) if member.key == path[-1]), default=None)
    if index is None:
        return (text if value is ABSENT else _appended(text, opening, members, path[-1], value)), ABSENT
    found = members[index]
    old = json.loads(text[found.value_start : found.end])
    if value is not ABSENT:
        return text[: found.value_start] + _written(value, text, _lead(text, found.start)) + text[found.end :], old
    start = members[index - 1].end if index else found.start
    end = members[1].start if not index and members[1:] else found.end
    return set_value(text[:start] + text[end:], path, ABSENT)[0], old


def _appended(text: str, opening: int, members: list[_Member], key: str, value: Any) -> str:
    if not members:
        if text[:opening].strip():
            return text[: opening + 1] + _written({key: value}, text, "")[1:-1] + text[opening + 1 :]
        return json.dumps({key: value}, indent=2) + "\n"
    last = members[-1]
    lead = _lead(text, last.start)
    return f"{text[: last.end]},{lead}{json.dumps(key)}: {_written(value, text, lead)}{text[last.end :]}"
