"""Run the model, and see what it thinks of each token."""

import streamlit as st

from inspector.sandbox.prompts import is_server
from inspector.sandbox.results import Run
from inspector.sandbox.running import why_not
from inspector.ui import session, widgets
from inspector.ui.sandbox import constraints, duel, fields, form, launch, outcome, viewer
from inspector.ui.sandbox.bench import bench_for

INVITATIONS = {
    "generate": "Give a prompt, and see how likely the model found each token that it writes.",
    "score": "Give a text, and see which of its tokens surprise the model.",
    "ab": "Run one prompt two ways, and see whether the difference matters to the model.",
}

model = session.model()
access, engine, bench = session.access(), session.engine_name(model), bench_for(model)
at_once = fields.follow_link()
st.segmented_control(
    "What to do",
    list(fields.MODES),
    format_func=fields.MODES.__getitem__,
    required=True,
    label_visibility="collapsed",
    **fields.keyed("mode"),
)
mode: str = fields.get("mode")
shelf, obstacle = bench.shelf(mode), why_not(model, engine)
constraint = constraints.draw(model, access) if mode == "constrain" else None

if obstacle and mode == "constrain":
    widgets.notice(f"It cannot generate with the pattern here. {obstacle}", "unknown")
elif obstacle:
    widgets.answer(obstacle, "unknown")
    st.button("See what a pattern allows, without weights", on_click=fields.put, args=("mode", "constrain"))
elif constraint or mode != "constrain":
    if mode == "constrain":
        widgets.heading("Generate with it")
    else:
        widgets.paragraph(INVITATIONS[mode])
    image = form.draw_prompt(model, mode)
    if mode == "ab":
        form.draw_side_b(model)
    form.draw_options(access, mode, local=not is_server(engine))
    with st.container(), widgets.reporting_errors():
        launch.draw(model, access, bench, mode, form.trial_of(model, mode, engine, image, constraint), at_once)

    with st.container(key="sandbox_result"):
        if bench.feed and bench.feed.mode == mode:
            viewer.follow(bench.feed)
        else:
            if shelf.failure:
                widgets.error(shelf.failure)
            if shelf.shown and isinstance(shelf.shown.result, Run):
                outcome.draw(model, access, bench, mode, shelf.shown, shelf.shown.result)
            elif shelf.shown and not isinstance(shelf.shown.result, Run):
                duel.draw(model, shelf, shelf.shown.result)
