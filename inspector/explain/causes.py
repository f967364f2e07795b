"""Each rule that a message points to, with its result for the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspector.explain.log import squeeze
from inspector.explain.numbers import Reading, read_numbers
from inspector.explain.results import Cause
from inspector.explain.scanning import Occurrence, Sighting
from inspector.model import Model
from inspector.rules import Finding, Report, all_rules

_MOST_OCCURRENCES = 50
_ORDER = {True: 0, None: 1, False: 2}


@dataclass(frozen=True)
class Checked:
    model: Model
    report: Report

    def findings(self, rule: str) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.report.findings if finding.rule == rule)

    def why_unchecked(self, rule: str) -> str | None:
        if rule in self.report.passed or self.findings(rule):
            return None
        return next((s.reason.rstrip(".") for s in self.report.not_checked if s.rule == rule), "it was not run")


def in_general(rule: str) -> tuple[str, str]:
    """The fault and its fix, for any model."""
    return next(((known.summary, known.fix) for known in all_rules() if known.name == rule), ("", ""))


def likelihood(cause: Cause) -> tuple[bool, int]:
    """A crash comes before a warning, even one that the model confirms."""
    return cause.is_warning, _ORDER[cause.confirmed]


def causes_of(sightings: Sequence[Sighting], checked: Checked | None) -> list[Cause]:
    """One for each rule, the likeliest first. The first error in a log usually causes the later ones."""
    ranked = []
    for sighting in sightings:
        for occurrence in sighting.occurrences[: _MOST_OCCURRENCES if checked else 1]:
            for place, rule in enumerate(sighting.message.rules):
                cause = _cause(rule, sighting, occurrence, checked)
                ranked.append(((*likelihood(cause), place, occurrence.position), cause))
    best: dict[str, Cause] = {}
    for _, cause in sorted(ranked, key=lambda pair: pair[0]):
        best.setdefault(cause.rule, cause)
    return list(best.values())


def _cause(rule: str, sighting: Sighting, occurrence: Occurrence, checked: Checked | None) -> Cause:
    message = sighting.message
    summary, fix = in_general(rule)
    cause = Cause(rule, None, "", fix, (), replace(occurrence.quote, count=sighting.count), message.warning)
    meaning = message.meaning if rule == message.rule else ""
    if checked is None:
        return replace(cause, message=_sentences(meaning, summary and f"The fault: {summary}"))
    reading = read_numbers(occurrence, message.generic, checked.model)
    confirmed, findings, outcome = _judge(rule, sighting, occurrence, reading, checked)
    if confirmed:
        meaning, fix = message.meaning, findings[0].fix
    facts = reading.facts if meaning else ""
    text = _sentences(meaning, facts, outcome)
    return replace(cause, confirmed=confirmed, message=text, findings=findings, fix="" if confirmed is False else fix)


def _judge(
    rule: str, sighting: Sighting, occurrence: Occurrence, reading: Reading, checked: Checked
) -> tuple[bool | None, tuple[Finding, ...], str]:
    message = sighting.message
    if reading.fits is False:
        return False, (), "" if rule == message.rule else "The message's numbers are not this model's."
    if reason := checked.why_unchecked(rule):
        return None, (), f"This rule was not checked: {reason}."
    if rule == message.rule == "adapter-vocab" and checked.model.adapter is None:
        return None, (), "This model is no adapter. Name the adapter itself to confirm it."
    findings = checked.findings(rule)
    if not findings:
        return False, (), "The saved files pass this rule."
    if rule in message.also and not (findings := tuple(f for f in findings if f.severity != "info")):
        return False, (), "The saved files have only a note under this rule, which does not produce this message."
    if reading.ids and not (
        findings := tuple(f for f in findings if not f.ids or any(i in f.ids for i in reading.ids))
    ):
        return False, (), "This model has the fault, but not at the ID that the message names."
    wanted = message.mentions if rule == message.rule else ""
    if occurrence.token and not reading.ids:
        wanted = occurrence.token
    if not any(wanted in _said_by(finding) for finding in findings):
        if all(finding.severity == "info" for finding in findings):
            return False, (), "The saved files have only a note under this rule, which does not produce this message."
        return None, findings, "This model has the fault, but in another form than the message describes."
    if message.circumstantial:
        return None, findings, "This model has the fault, but the message has other causes too, so that is no proof."
    return True, findings, findings[0].message


def _said_by(finding: Finding) -> str:
    return squeeze(" ".join([finding.message, *(f"{e.key} {e.value}" for e in finding.evidence)]))


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
