"""A against B, side by side."""

import streamlit as st

from inspector.model import Model
from inspector.report.plain import to_json
from inspector.sandbox.results import Run, percent
from inspector.sandbox.versus import Duel, Versus, compared_ids, stretch_texts
from inspector.ui import widgets
from inspector.ui.sandbox import outcome, viewer
from inspector.ui.sandbox.bench import Shelf


def draw(model: Model, shelf: Shelf, duel: Duel) -> None:
    scores, outputs = duel.scores, duel.generations
    differs = any(side and side.first_divergence is not None for side in (scores, outputs))
    widgets.answer(" ".join(side.message for side in (scores, outputs) if side), "warning" if differs else "info")
    outcome.draw_remarks(outputs.a, outputs.b)
    outcome.draw_history(shelf, "ab")
    widgets.heading("How each reads the prompt")
    if scores:
        _draw_pair(model, scores, "prompt")
        if largest := scores.largest():
            rows: list[tuple[widgets.Text | int, ...]] = [
                (
                    stretch.a[0] + 1,
                    *(widgets.joined(*map(widgets.token, texts)) for texts in stretch_texts(model, scores, stretch)),
                    f"{stretch.difference:+.2f}",
                )
                for stretch in largest
            ]
            with st.expander("Where the difference arises"):
                widgets.table(("Token", "A", "B", "B less A, nats"), rows, "The largest differences")
    else:
        widgets.notice(f"The prompts were not scored. {duel.not_scored}", "unknown")
    widgets.heading("What each writes next")
    _draw_pair(model, outputs, "output")
    st.download_button(
        "Download JSON", lambda: to_json(duel), "a-against-b.json", "application/json", on_click="ignore"
    )


def _marked(versus: Versus, run: Run, side: str) -> set[int]:
    """The steps whose IDs differ; for outputs, only the first, since all that follows does."""
    if not versus.stretches:
        return set() if versus.first_divergence is None else {versus.first_divergence}
    unscored = len(compared_ids(run)) - len(run.steps)
    spans = (getattr(stretch, side.lower()) for stretch in versus.stretches if not stretch.same_ids)
    return {place - unscored for span in spans for place in range(*span)}


def _draw_pair(model: Model, versus: Versus, part: str) -> None:
    for column, side, run in zip(st.columns(2, border=True), "AB", (versus.a, versus.b), strict=True):
        with column:
            total = "unknown" if run.total_logprob is None else f"{run.total_logprob:,.2f} nats"
            widgets.paragraph(widgets.Html(f"<b>{side}:</b>"), f"log-probability {total}")
            widgets.caption(outcome.facts(run))
            key, label = f"sandbox_{part}_{side}", f"The {part} of {side}"
            viewer.show(model, run, key, label, marked=_marked(versus, run, side), beside=(versus.a, versus.b))
            if run.sampling:
                first = run.steps[0].watched if run.steps else None
                watched = f"The watched tokens have {percent(first.probability)} at the first step." if first else ""
                widgets.caption(run.stop_message, watched)
