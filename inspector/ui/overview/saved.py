"""Opening a report that was saved as JSON."""

import streamlit as st

from inspector.report.reading import read_reports
from inspector.ui import findings, widgets
from inspector.ui.overview import report as view


def draw() -> None:
    file = st.file_uploader("A saved JSON report", type="json", max_upload_size=20)
    if file is None:
        widgets.answer("Choose a report that was downloaded here, or written by `check --format json`.")
        return
    reports = read_reports(file.getvalue(), file.name)
    index = 0
    if len(reports) > 1:
        index = st.selectbox("Model", range(len(reports)), format_func=lambda index: reports[index].model)
    report = reports[index]
    widgets.paragraph("The saved report of", widgets.code(report.model), "as it was then. Nothing was checked again.")
    widgets.answer(report.verdict, findings.tone(report))
    for note in report.notes:
        widgets.notice(note)
    view.draw_sizes(report)
    view.draw_findings(report, report.model)
    view.draw_coverage(report)
    view.draw_downloads(report)
