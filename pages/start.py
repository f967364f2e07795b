import streamlit as st

from inspector.ui import examples, navigation, widgets

widgets.paragraph(
    "Name a model to see what is wrong with its tokenizer, the proof and the fix. No weights are downloaded."
)
with st.container(horizontal=True):
    navigation.link("explain", "Or paste an error")
    navigation.link("overview", "Or open a saved report", {"saved": "true"})
widgets.heading("Examples")
examples.draw()
