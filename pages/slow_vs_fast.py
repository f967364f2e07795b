import streamlit as st

from inspector.ui import session, widgets
from inspector.ui.diff import choosing, modes

MODES = {"Built-in probes": modes.on_probes, "Your text": modes.on_text, "Your data": modes.on_corpus}

model = session.model()
model.require_vocabulary()
top = st.container()
pair = choosing.choose_pair(model)
if modes.follow_link():
    st.session_state["diff_mode"] = "Your text"
st.session_state.setdefault("diff_mode", "Built-in probes")
mode = st.segmented_control("Compare them on", list(MODES), key="diff_mode", required=True)
if pair[0] == pair[1]:
    with top:
        widgets.answer("A comparison needs two engines. Type a release or a server's address as engine B.", "unknown")
else:
    MODES[mode or "Built-in probes"](model, pair, top)
