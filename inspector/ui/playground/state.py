"""The text being edited. It outlives a visit to another page, and the URL holds it while it is short."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote_plus

import streamlit as st

EDITOR = "_playground_editor"
LONGEST_IN_URL = 2_000
"""In characters, once escaped. Proxies refuse much more."""
_FIRST_TEXT = "Tokenizers see the world in pieces: 1234567, naïve, 日本語, 🦒.\n\n    Type here to see yours."


@dataclass
class Editing:
    text: str = _FIRST_TEXT
    epoch: int = 0
    """Counts the times that the server replaced the text. An edit of an earlier text is void."""
    in_url: str | None = None
    focus: int | None = None
    """The index of the token to trace."""
    secret: str = field(default_factory=secrets.token_urlsafe)
    tokenize: Callable[[str], dict[str, Any]] | None = None
    """Keeps this tab's entry of `route.EDITORS` alive."""

    def replace(self, text: str) -> None:
        self.text, self.epoch, self.focus = text, self.epoch + 1, None


def editing() -> Editing:
    state: Editing = st.session_state.setdefault("_playground", Editing())
    return state


def last_edit() -> dict[str, Any]:
    """What the browser last sent for the present text, or nothing."""
    edit = (st.session_state.get(EDITOR) or {}).get("edit")
    if isinstance(edit, dict) and isinstance(edit.get("text"), str) and edit.get("epoch") == editing().epoch:
        return edit
    return {}


def follow_url() -> None:
    state, linked = editing(), st.query_params.get("text")
    if linked is not None and linked not in (state.text, state.in_url, last_edit().get("in_url")):
        state.replace(linked)


def fits_in_url(text: str) -> bool:
    return len(quote_plus(text[: LONGEST_IN_URL + 1], errors="replace")) <= LONGEST_IN_URL


def keep_in_url() -> None:
    state = editing()
    is_untouched = state.text == _FIRST_TEXT and "text" not in st.query_params
    state.in_url = state.text if fits_in_url(state.text) and not is_untouched else None
    if state.in_url is None:
        st.query_params.pop("text", None)
    elif st.query_params.get("text") != state.in_url:
        st.query_params["text"] = state.in_url


def wants_ids() -> bool:
    """Draws the choice between the two directions. A link that holds IDs opens on decoding."""

    def switched() -> None:
        st.query_params.pop("ids", None)

    encode, decode = "Text to IDs", "IDs to text"
    if "ids" in st.query_params:
        st.session_state["_playground_direction"] = decode
    st.session_state.setdefault("_playground_direction", encode)
    direction = st.segmented_control(
        "Direction",
        (encode, decode),
        key="_playground_direction",
        on_change=switched,
        required=True,
        label_visibility="collapsed",
    )
    return direction == decode
