"""From a pasted log, or a symptom, to its cause."""

from inspector.explain.explaining import explain
from inspector.explain.reading import read_log
from inspector.explain.results import Cause, Explanation, FalseAlarm, Lead, Origin, Quote, Verdict
from inspector.explain.scanning import Scan, scan
from inspector.explain.symptoms import SYMPTOMS, explain_symptom

__all__ = [
    "SYMPTOMS",
    "Cause",
    "Explanation",
    "FalseAlarm",
    "Lead",
    "Origin",
    "Quote",
    "Scan",
    "Verdict",
    "explain",
    "explain_symptom",
    "read_log",
    "scan",
]
