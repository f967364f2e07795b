import streamlit as st

from inspector.ui import session, widgets
from inspector.ui.components import asset
from inspector.ui.playground import decoding, details, editor, state

model = session.model()
state.follow_url()
st.html(f"<style>{asset('playground.css')}</style>")
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    decode = state.wants_ids()
    special = not decode and st.toggle("Add special tokens", value=True, key="special", bind="query-params")
engine = session.engine(model)

if decode:
    with widgets.reporting_errors():
        decoding.of_pasted_ids(engine)
else:
    editor.draw(engine, special)
    details.draw(engine, special)
