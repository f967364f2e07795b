"""The search bar and the charts, which together make the query."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from inspector.tables.vocabulary import FACETS, Found, Mode, Query, VocabularyTable
from inspector.ui import charts

_MODES: dict[str, Mode] = {"Text": "text", "Regex": "regex", "ID": "id"}
_HINTS = {"Text": "Part of a token, in any case", "Regex": r"^ \d{4}$", "ID": "5, 100-200, 32000-"}
_TITLES = {"length": "Length in bytes", "script": "Script", "kind": "Kind"}
_MOST_SCRIPTS = 8
COLUMNS = {
    "id": "ID",
    "text": "Text",
    "token": "Stored form",
    "kind": "Kind",
    "script": "Script",
    "rank": "Merge rank",
    "score": "Score",
    "bytes": "Bytes",
    "length": "Length",
    "file": "File",
}


def ask(table: VocabularyTable) -> Query:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = _HINTS[st.session_state.get("by") or "Text"]
        text = st.text_input("Search", key="q", bind="query-params", live="150ms", placeholder=hint, max_chars=500)
        mode = st.segmented_control("By", list(_MODES), default="Text", required=True, key="by", bind="query-params")
        with st.popover("Filter and sort", icon=":material/filter_list:"):
            filters = {f: st.multiselect(_TITLES[f], table.values[f], key=f"only_{f}") for f in FACETS}
            sort = st.selectbox("Sort by", table.table.column_names, format_func=COLUMNS.__getitem__)
            descending = st.toggle("Descending")
    return Query(text, _MODES[mode or "Text"], filters, sort, descending)


def clear_filters() -> None:
    st.session_state.update({f"only_{facet}": [] for facet in FACETS})


def draw_charts(found: Found, query: Query) -> None:
    """A click on a bar filters the table."""
    for column, facet in zip(st.columns(3), FACETS, strict=True):
        with column:
            figure = _bars(facet, found.counts[facet], query)
            charts.show(figure, f"chart_{facet}", height=210, on_pick=partial(_picked, facet))


def _picked(facet: str, points: list[dict[str, Any]]) -> None:
    st.session_state[f"only_{facet}"] = [str(point["x" if facet == "length" else "y"]) for point in points]


def _bars(facet: str, counts: Mapping[str, int], query: Query) -> go.Figure:
    upright = facet == "length"
    names = list(counts) if upright else sorted(counts, key=counts.__getitem__)[-_MOST_SCRIPTS:]
    numbers, wanted = [counts[name] for name in names], query.filters[facet]
    bars = {
        "type": "bar",
        "x": names if upright else numbers,
        "y": numbers if upright else names,
        "orientation": "v" if upright else "h",
        "marker": {"color": [charts.MAIN if not wanted or name in wanted else charts.NEUTRAL for name in names]},
        "hovertemplate": "%{x} bytes: %{y:,}<extra></extra>" if upright else "%{y}: %{x:,}<extra></extra>",
        **({} if upright else {"texttemplate": "%{x:,}", "textposition": "auto", "textangle": 0}),
    }
    named: dict[str, Any] = {"type": "category", "fixedrange": True, "tickangle": 0}
    numbered = {"fixedrange": True, "visible": upright}
    # Room for at least five bars keeps a lone one from filling the chart.
    room = [-0.5, max(len(names), 5) - 0.5]
    named["range"] = room if upright else [len(names) - 1 - end for end in reversed(room)]
    title = _TITLES[facet] + (f" (top {len(names)} of {len(counts)})" if len(names) < len(counts) else "")
    axes = {"xaxis": {**named, "nticks": 9}, "yaxis": numbered} if upright else {"xaxis": numbered, "yaxis": named}
    # Hovering by row lets a bar of one token among 250,000 be clicked.
    return go.Figure([bars], {"title": {"text": title}, "hovermode": "x" if upright else "y", **axes})
