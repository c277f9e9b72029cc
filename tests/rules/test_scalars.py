"""What a value without quotes means in a rules file."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.export.rule_parts import after, do, rule
from tests.rules.test_file import PLAIN
from tokentax.engine.guards import FieldIs
from tokentax.rules.file import RuleFile, StoredRule, dump_rules, parse_rules

TEXTS = [
    *("01234", "00", "-0", "+4412", "1_000", "0x1F", "0o7", "0b11", "12:30", "1:02:03.5", "1e3", "1.5e3"),
    *("1.10", "2.00", "01.5", "+1.5", ".5", "5.", "1_0.5", "+.inf", ".Inf", ".NaN"),
    *("NO", "no", "Yes", "on", "OFF", "y", "2024-01-31", "2024-01-31T10:00:00Z", "2024-13-45", "=", "<<", "tRue"),
]
LINK = """\
version: 1
rules:
  - id: a
    links:
      after: VALUE
      when: [{field: status, is: VALUE}, {arg: mode, is_not: VALUE}, {line: VALUE}]
      do:
        tool: get
        args:
          VALUE: VALUE
          list: [VALUE]
          inner: {object: {VALUE: VALUE}}
          text: {template: [VALUE]}
"""


def argument(written):
    file = parse_rules(PLAIN.replace("command: make test", f"value: {written}"))
    return file.rules[0].rule.links[0].actions[0].args.outline()["value"]


@pytest.mark.parametrize("text", TEXTS)
def test_text_that_yaml_would_change_stays_text_everywhere(text):
    file = parse_rules(LINK.replace("VALUE", text))
    [link] = file.rules[0].rule.links
    assert [*link.after, *(guard.value for guard in link.guards)] == [text] * 4
    assert link.actions[0].args.outline() == {text: text, "list": [text], "inner": {text: text}, "text": text}
    assert parse_rules(dump_rules(file)) == file


@pytest.mark.parametrize("key", ["01234", "NO", "1_000", "2024-01-31", "null"])
def test_a_path_is_text(key):
    [guard] = parse_rules(PLAIN.replace("succeeded", f"empty: {key}")).rules[0].rule.links[0].guards
    assert guard.path == (key,)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[("0", 0), ("-12", -12), ("10001", 10001), ("1.0", 1.0), ("-0.25", -0.25), ("0.00001", 1e-05)],
        *[("1.0e-07", 1e-07), ("1.5e+3", 1500.0), ("-.inf", float("-inf"))],
        *[("true", True), ("False", False), ("null", None), ("~", None), ("", None), ("'12'", "12")],
        *[("!!int 0x1F", 31), ("!!float 1.10", 1.1), ("!!bool yes", True), ("!!str 12", "12")],
    ],
)
def test_a_plain_or_tagged_value_keeps_its_type(written, value):
    assert repr(argument(written)) == repr(value)


@settings(max_examples=200)
@given(st.floats() | st.integers() | st.text("0123456789.:_-+exob", max_size=6))
def test_whatever_is_written_reads_the_same(value):
    file = RuleFile((StoredRule(rule(after("a", FieldIs(value, ("x",)), do("get", x=value)))),))
    assert repr(parse_rules(dump_rules(file))) == repr(file)


def test_a_switch_still_takes_yes_and_no():
    text = PLAIN.replace("id: test", "id: test\n    enabled: no").replace(
        "        do:", "        once: yes\n        do:"
    )
    [stored] = parse_rules(text).rules
    assert (stored.enabled, stored.rule.links[0].once) == (False, True)
