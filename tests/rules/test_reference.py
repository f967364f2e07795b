from pathlib import Path
from typing import get_args

import pytest

from inspector.rules import Symptom, all_rules

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.name)
def test_every_rule_has_a_fault_a_look_alike_and_lines_that_are_run(rule):
    tests = (ROOT / f"tests/rules/catalog/test_{rule.name.replace('-', '_')}.py").read_text(encoding="utf-8")
    assert "assert_reproduces(" in tests and "assert_passes(" in tests


def test_every_symptom_has_a_rule():
    assert {symptom for rule in all_rules() for symptom in rule.symptoms} == set(get_args(Symptom))


def test_the_command_lists_and_describes_them(cli):
    names = {rule.name for rule in all_rules()}
    assert names <= set(cli("rules").stdout.split())
    assert {rule["name"] for rule in cli("rules", "--format", "json").json()["rules"]} == names
    assert "Not a fault" in cli("rules", "id-gap").stdout
    mistyped = cli("rules", "id-gaps")
    assert mistyped.returncode == 2 and "Did you mean id-gap" in mistyped.stderr
