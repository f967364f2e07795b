"""Streamlit components built from the files in `assets`. Their data is only ever written as text."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

if TYPE_CHECKING:
    from streamlit.components.v2.types import ComponentRenderer

_ASSETS = Path(__file__).with_name("assets")


def asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


@functools.cache
def component(name: str, *uses: str) -> "ComponentRenderer":
    """`name.js` exports the renderer. It sees the functions of each `uses` script, and gets all their styles."""
    parts = ("palette", *uses, name)
    js, css = (
        "\n".join(asset(f"{part}.{kind}") for part in parts if (_ASSETS / f"{part}.{kind}").is_file())
        for kind in ("js", "css")
    )
    return st.components.v2.component(f"inspector_{name}", html='<div class="root"></div>\n', css=css, js=js)
