"""Running every rule on a model."""

import functools
from collections.abc import Collection

from inspector.access import Access, Progress, quiet
from inspector.engines import engine_names, open_engines
from inspector.errors import BadInput, InspectorError
from inspector.model import Model
from inspector.plugins import collect
from inspector.rules.findings import SEVERITIES, Finding, Report, Skipped
from inspector.rules.rule import Context, Goal, NotChecked, Rule
from inspector.text import quoted
from inspector.version import __version__


@functools.cache
def all_rules() -> list[Rule]:
    return collect("inspector.rules.catalog", "RULE")


def rule_named(name: str) -> Rule:
    for rule in all_rules():
        if rule.name == name:
            return rule
    raise BadInput(f"There is no rule {quoted(name)}.", "`tokenizer-inspector rules` lists them.")


def check(
    model: Model,
    access: Access,
    *,
    quick: bool = False,
    weights: bool = False,
    goal: Goal | None = None,
    engine: str | None = None,
    ignore: Collection[str] = (),
    progress: Progress = quiet,
) -> Report:
    ignored = sorted({rule_named(name).name for name in ignore})
    names = [] if quick else list(dict.fromkeys([*engine_names(model), *filter(None, [engine])]))
    context = Context(
        model, access, goal, quick, weights, engine, open_engines(model, names, access, progress), progress
    )
    findings: list[Finding] = []
    passed, skipped = [], []
    for rule in all_rules():
        if rule.name in ignored:
            continue
        found, reason = _run(rule, context)
        findings += found
        if not found and reason:
            skipped.append(Skipped(rule.name, reason))
        elif not found:
            passed.append(rule.name)
    findings.sort(key=lambda finding: -SEVERITIES.index(finding.severity))
    versions = {name: f"{e.info.library} {e.info.version or ''}".strip() for name, e in context.engines.items()}
    return Report(
        model.name,
        model.source.revision,
        model.sizes.reported(),
        tuple(findings),
        tuple(passed),
        tuple(skipped),
        tuple(ignored),
        goal,
        model.notes,
        {"tokenizer-inspector": __version__, **versions},
    )


def _run(rule: Rule, context: Context) -> tuple[list[Finding], str | None]:
    """What it found before it ended, and why it could not finish."""
    found: list[Finding] = []
    try:
        for finding in rule.check(context):
            found.append(finding)
    except (NotChecked, InspectorError) as error:
        return found, str(error)
    except Exception as error:
        return found, f"the rule crashed ({type(error).__name__}: {error}); please report this"
    return found, None
