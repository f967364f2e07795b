"""The dashboard: `streamlit run app.py`."""

import streamlit as st

from inspector.ui.shell import ROUTES, lifespan, main

app = st.App(main, lifespan=lifespan, routes=ROUTES)
