"""What a text costs in each model: on the parallel sample, and on the user's own corpus."""

import io
from collections.abc import Mapping

import plotly.graph_objects as go
import streamlit as st

from inspector.compare import Comparison, Cost, Side, sample, tables, with_corpus
from inspector.compare.verdicts import by_cost, share
from inspector.formats.corpus import SUFFIXES, ColumnNeeded, open_corpus
from inspector.settings import settings
from inspector.ui import charts, widgets
from inspector.ui.compare.choosing import identity

_ENCODINGS = ("Unicode", "cp1252", "cp1251", "gb18030", "shift_jis", "euc_kr")


def _bars(name: str, costs: Mapping[str, Cost], colors: list[str]) -> go.Bar:
    """Where text was lost the bar is hollow, and says so."""
    lossy = [cost.is_lossy for cost in costs.values()]
    return go.Bar(
        y=[charts.plain(label) for label in costs],
        x=[cost.tokens for cost in costs.values()],
        name=charts.plain(name),
        orientation="h",
        marker={
            "color": ["rgba(0,0,0,0)" if lost else color for lost, color in zip(lossy, colors, strict=True)],
            "line": {"color": colors, "width": 1},
        },
        text=[f"✕ loses {share(cost.lost_share)}" if cost.is_lossy else "" for cost in costs.values()],
        textposition="outside",
        textfont={"color": charts.ERROR, "size": 11},
        constraintext="none",
        cliponaxis=False,
        hovertemplate="%{y}: %{x:,} tokens %{text}",
        showlegend=False,
    )


def _show(figure: go.Figure, key: str, bars: int) -> None:
    longest = max(max(trace.x) for trace in figure.data if trace.type == "bar")
    figure.update_yaxes(type="category", autorange="reversed")
    figure.update_xaxes(title="Tokens (fewer is cheaper)", tickformat=",d", range=[0, longest * 1.3 or 1])
    charts.show(figure, key, height=110 + 16 * bars)


def show_languages(comparison: Comparison) -> None:
    header, rows = tables.sample_table(comparison)
    if not rows:
        return
    widgets.heading("What does one passage cost, by language?")
    figure, models = go.Figure(), [model for model in comparison.models if model.languages]
    for model, color in zip(models, charts.SERIES, strict=False):
        figure.add_trace(_bars(model.label, model.languages, [color] * len(rows)))
        # The legend would take its swatch from the first bar, which may be hollow.
        figure.add_scatter(
            x=[None],
            y=[None],
            mode="markers",
            name=charts.plain(model.label),
            marker={"color": color, "symbol": "square", "size": 12},
        )
    figure.update_layout(legend={"itemclick": False, "itemdoubleclick": False})
    _show(figure, "compare_languages", len(rows) * len(models))
    widgets.caption(sample.NOTE, "A hollow bar does not hold the whole text.", tables.COST_NOTE)
    with st.expander("The figures and the sample"):
        widgets.table(header, rows, "Tokens by language")
        widgets.table(
            ("Language", "Passage"), ((name, " ".join(texts)) for name, texts in sample.SAMPLE.items()), "Sample"
        )


def show_corpus(comparison: Comparison, sides: list[Side]) -> Comparison | None:
    """Gives the comparison with the corpus counted, once there is one."""
    widgets.heading("What does my text cost?")
    answer = st.container()
    typed, uploaded = st.columns(2)
    text = typed.text_area("Paste some text", height=120, max_chars=settings().max_text_characters, key="compare_text")
    file = uploaded.file_uploader(
        "Or upload a corpus",
        type=[suffix.lstrip(".") for suffix in SUFFIXES],
        max_upload_size=settings().max_upload_mb,
        key="compare_corpus",
    )
    if file is None and not text.strip():
        return None
    source, name = (file, file.name) if file else (io.BytesIO(text.encode(errors="replace")), "your text.txt")
    column = encoding = None
    if file:
        encoding = uploaded.selectbox("Encoding", _ENCODINGS, accept_new_options=True)
        encoding = None if encoding == _ENCODINGS[0] else encoding
    with answer, widgets.reporting_errors():
        columns, default = _columns(source, name, encoding)
        if len(columns) > 1:
            column = uploaded.selectbox("Column", columns, columns.index(default) if default in columns else None)
            if column is None:
                widgets.notice("Choose the column that holds the text.")
                return None
        key = (identity(sides), file.file_id if file else text, column, encoding)
        kept: tuple[object, Comparison] | None = st.session_state.get("_corpus_cost")
        if kept is None or kept[0] != key:
            with (
                widgets.working() as progress,
                open_corpus(source, name=name, column=column, encoding=encoding) as corpus,
            ):
                corpus.name = name if file else "your text"
                kept = st.session_state["_corpus_cost"] = key, with_corpus(comparison, sides, corpus, progress)
        _show_costs(kept[1])
        return kept[1]
    return None


def _columns(source: io.BytesIO, name: str, encoding: str | None) -> tuple[list[str], str | None]:
    try:
        with open_corpus(source, name=name, encoding=encoding) as corpus:
            return list(corpus.columns), corpus.column
    except ColumnNeeded as needed:
        return list(needed.columns), None


def _show_costs(comparison: Comparison) -> None:
    ranked = {model.label: cost for model, cost in by_cost(comparison.models)}
    kept_by_some = any(not cost.is_lossy for cost in ranked.values())
    widgets.notice(comparison.corpus_verdict or "", "info" if kept_by_some else "warning")
    if ranked:
        color_of = dict(zip((m.label for m in comparison.models if m.languages), charts.SERIES, strict=False))
        colors = [color_of.get(label, charts.NEUTRAL) for label in ranked]
        _show(go.Figure(_bars("", ranked, colors)), "compare_costs", 2 * len(ranked) - 2)
        widgets.table(tables.CORPUS_HEADER, tables.corpus_rows(comparison), "The cost of your text")
