import json

from hypothesis import given
from hypothesis import strategies as st

from inspector.repair.json_edit import ABSENT, set_value
from inspector.repair.value_diff import value_diff

KEYS = st.sampled_from(["a", "b", 'q"', "é", "}", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
DOCUMENTS = st.dictionaries(KEYS, VALUES, max_size=4)


@given(DOCUMENTS, KEYS, VALUES | st.just(ABSENT), st.sampled_from([None, 0, 2, "\t"]), st.booleans())
def test_an_edit_equals_the_same_edit_of_the_parsed_document(inner, key, value, indent, nested):
    text = json.dumps({"x": 1, "in": inner} if nested else inner, indent=indent)
    edited, old = set_value(text, ["in", key] if nested else [key], value)
    expected = {name: item for name, item in {**inner, key: value}.items() if item is not ABSENT}
    assert json.loads(edited) == ({"x": 1, "in": expected} if nested else expected)
    assert old == inner.get(key, ABSENT)


def test_everything_else_keeps_its_spelling_and_line_ends():
    text = '{\r\n    "big": 1e30,\r\n    "name": "\\u00e9",\r\n    "eos": 0\r\n}'
    assert set_value(text, ["eos"], [2])[0] == text.replace(": 0", ": [\r\n        2\r\n    ]")


def test_of_two_equal_keys_the_one_that_counts_changes():
    assert json.loads(set_value('{"a": 1, "a": 2}', ["a"], 3)[0]) == {"a": 3}
    assert json.loads(set_value('{"a": 1, "a": 2}', ["a"], ABSENT)[0]) == {}


def test_a_diff_shows_what_changed_and_stays_short():
    assert value_diff("eos", 0, [2, 0]) == '-"eos": 0\n+"eos": [2, 0]'
    pairs = [[str(n), "b"] for n in range(50_000)]
    lines = value_diff("merges", pairs, [" ".join(pair) for pair in pairs]).split("\n")
    assert '-  ["0", "b"]' in lines and '+  "0 b"' in lines and len(lines) < 40
