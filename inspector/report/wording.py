"""What every form of a report says alike."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from inspector.rules.findings import Evidence, Report, Severity

MARKS: dict[Severity, str] = {"error": "✖", "warning": "▲", "info": "●"}
_SIZE_LABELS = {
    "tokens": "Tokens",
    "max_id": "Highest ID",
    "config_vocab_size": "vocab_size",
    "embedding_rows": "Embedding rows",
    "head_rows": "Head rows",
}
_CODE = re.compile(r"`([^`\n]+)`")


@dataclass(frozen=True)
class Unopened:
    """One of several models, which could not be checked at all."""

    model: str
    error: str


Outcome = Report | Unopened


def size_rows(report: Report) -> list[tuple[str, str, str]]:
    """Label, value and source."""
    return [
        (_SIZE_LABELS.get(name, name), "unknown" if size.value is None else f"{size.value:,}", size.source)
        for name, size in report.sizes.items()
    ]


def place(evidence: Evidence) -> str:
    return " → ".join(filter(None, [evidence.file, evidence.key]))


def skipped_by_reason(report: Report) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for skipped in report.not_checked:
        grouped.setdefault(skipped.reason, []).append(skipped.rule)
    return grouped


def facts(report: Report) -> Iterator[tuple[str, str]]:
    """What someone needs to get the same result."""
    if report.revision:
        yield "Revision", report.revision
    if report.goal:
        yield "Checked for", report.goal
    if report.ignored:
        yield "Ignored", ", ".join(report.ignored)
    versions = [
        f"{name} {version}"
        if version[:1].isdigit()
        else version
        if version.split()[:1] == [name]
        else f"{name} ({version})"
        for name, version in report.versions.items()
    ]
    if versions:
        yield "Versions", ", ".join(versions)


def worst(outcome: Outcome) -> Severity | None:
    if isinstance(outcome, Unopened):
        return "error"
    return next((severity for severity in MARKS if any(f.severity == severity for f in outcome.findings)), None)


def answer(outcome: Outcome) -> str:
    return f"It could not be checked: {outcome.error}" if isinstance(outcome, Unopened) else outcome.verdict


def mark(outcome: Outcome) -> str:
    severity = worst(outcome)
    return "✔" if severity in (None, "info") else MARKS[severity or "info"]


def prose_and_code(text: str) -> Iterator[tuple[str, bool]]:
    """The runs of a finding's text, and whether backticks mark each as code."""
    return ((run, index % 2 == 1) for index, run in enumerate(_CODE.split(text)) if run)
