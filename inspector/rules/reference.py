"""The rules reference, made from the rule files. `python -m inspector.rules.reference docs/rules.md` writes it."""

import sys
import textwrap
from pathlib import Path
from typing import get_args

from inspector.rules.rule import Group, Rule
from inspector.rules.running import all_rules

_INTRODUCTION = """\
# Rules

<!-- Generated from inspector/rules/catalog by `python -m inspector.rules.reference docs/rules.md`. -->

`check` runs these rules. Each one passes, finds something, or says why it could not check. A rule that does not apply
to a model has passed, and a rule never passes for lack of evidence.

```sh
tokenizer-inspector rules
tokenizer-inspector rules id-beyond-head
tokenizer-inspector check example:made-up --quick --for fine-tune --ignore id-gap
```

| Severity | Meaning |
|---|---|
| error | It crashes, or gives wrong IDs, in ordinary use. |
| warning | It bites with a particular engine or task. |
| info | It is worth knowing. |

| Option of `check` | Effect on the rules |
|---|---|
| `--quick` | Only the files are read. Rules that need an engine are listed as not checked. |
| `--for GOAL` | `serve`, `fine-tune`, `constrain` or `convert` raises what matters to that task. It hides nothing. |
| `--engine ENGINE` | The engine that you deploy is checked too, and its warnings become errors. |
| `--ignore RULE` | The rule is not run. |

A finding gives its evidence (file, key and value), the symptom, the fix, and a few lines of plain library code. Those
lines raise while the fault is there. If they need another release of a library, their first line says which. Where a
server or llama.cpp is at fault, the lines hold its answer as a constant.

Rules that compare engines use a few hundred probes, so they can miss a rare difference. `diff` searches the whole
vocabulary.
"""
_ADDING_A_RULE = """\
## Adding a rule

Add one file to `inspector/rules/catalog/` that defines `RULE`; `id_gap.py` is a short example. Its `check` yields
findings, and raises `NotChecked` when it lacks the evidence to pass. Add its test file to `tests/rules/catalog/`, with
a faulty model, a clean look-alike and a call of `assert_reproduces`. Then generate this page again.
"""


def by_group() -> dict[str, list[Rule]]:
    return {group: [rule for rule in all_rules() if rule.group == group] for group in get_args(Group)}


def sections(rule: Rule) -> dict[str, str]:
    """Its documentation after the summary, by heading."""
    parts = {
        "Why it matters": rule.why,
        "Severity": rule.severity,
        "Not a fault": rule.not_a_fault,
        "Fix": rule.fix,
        "Symptoms": ", ".join(symptom.replace("-", " ") for symptom in rule.symptoms),
    }
    return {heading: text for heading, text in parts.items() if text}


def _prose(text: str) -> str:
    """Outside code, Markdown would take `<s>` for a tag."""
    return "`".join(part if n % 2 else part.replace("<", "&lt;") for n, part in enumerate(text.split("`")))


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(_prose(text), 120, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def markdown() -> str:
    blocks = [_INTRODUCTION.rstrip()]
    for group, rules in by_group().items():
        cells = {rule.name: _prose(rule.summary).replace("|", "\\|") for rule in rules}
        rows = (f"| [`{name}`](#{name}) | {summary} |" for name, summary in cells.items())
        blocks += [f"## {group}", "\n".join(["| Rule | Fault |", "|---|---|", *rows])]
        for rule in rules:
            items = (_wrapped(f"- **{heading}:** {text}", "  ") for heading, text in sections(rule).items())
            blocks += [f"### {rule.name}", _wrapped(rule.summary), "\n".join(items)]
    return "\n\n".join([*blocks, _ADDING_A_RULE])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(markdown(), encoding="utf-8", newline="\n")
