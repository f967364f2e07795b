"""Making a report fit to share: no access token, no password in an address, and no home folder."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from inspector.rules.findings import Finding

T = TypeVar("T")

HIDDEN = "[hidden]"
_HUB_TOKEN = re.compile(r"\b(?:hf|api_org)_(?:oauth_|jwt_)?[A-Za-z0-9]{30,}[\w.-]*")
_LOGIN = re.compile(r"(?<=://)[^\s/@\"']+@")
_KEY_IN_QUERY = re.compile(r"(?i)([?&][\w-]{0,30}(?:token|key|secret|password)=)[^\s&\"']+")
_STRING_IN_HOME = re.compile(r"""(?<!\w)([rf]?)(["'])~(?:[/\\](?:\\.|(?!\2)[^\\\n])*)?\2""")
_EXPAND = "from os.path import expanduser"
# A shorter "secret" would blank out ordinary words.
_SHORTEST_SECRET = 6


def scrubbed(result: T, secrets: Iterable[str | None] = ()) -> T:
    """A copy of a report, or of any text or dataclass, with `secrets` and whatever looks like one left out."""
    hidden = [secret for secret in secrets if secret and len(secret) >= _SHORTEST_SECRET]
    home = _home_pattern()

    def text(value: str) -> str:
        for secret in hidden:
            value = value.replace(secret, HIDDEN)
        value = _KEY_IN_QUERY.sub(rf"\1{HIDDEN}", _LOGIN.sub("", _HUB_TOKEN.sub(HIDDEN, value)))
        return home.sub("~", value) if home else value

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return text(value)
        if isinstance(value, tuple | list):
            return type(value)(map(walk, value))
        if isinstance(value, Mapping):
            return {walk(key): walk(item) for key, item in value.items()}
        if not dataclasses.is_dataclass(value) or isinstance(value, type):
            return value
        fields = {field.name: walk(getattr(value, field.name)) for field in dataclasses.fields(value)}
        if isinstance(value, Finding) and fields["reproduce"] != value.reproduce:
            fields["reproduce"] = _runnable(fields["reproduce"], value.reproduce)
        return dataclasses.replace(value, **fields)

    copy: T = walk(result)
    return copy


def _home_pattern() -> re.Pattern[str] | None:
    try:
        homes = {Path.home(), Path.home().resolve()}
    except (OSError, RuntimeError):
        return None
    # Inside code and quoted errors, a Windows path has its backslashes doubled or turned round.
    spellings = [r"[/\\]+".join(map(re.escape, re.split(r"[/\\]", str(home)))) for home in homes if home.name]
    return re.compile(rf"(?<![\w.~/\\-])(?:{'|'.join(spellings)})(?![\w-]|\.\w)") if spellings else None


def _runnable(code: str, original: str) -> str:
    """Python does not expand `~` by itself."""
    expanded = _STRING_IN_HOME.sub(lambda s: s[0] if s[0] in original else f"expanduser({s[0]})", code)
    return code if expanded == code else f"{_EXPAND}\n{expanded}"
