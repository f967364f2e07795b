"""The dashboard: `streamlit run app.py`."""

import streamlit as st

from inspector.ui.sandbox.route import ROUTES
from inspector.ui.shell import lifespan, main

app = st.App(main, lifespan=lifespan, routes=ROUTES)
