"""Ids are stored in rules files and logs. Those here were given by the first release, and must never change."""

import pytest

from tokentax.rules.file import parse_rules
from tokentax.rules.identity import rule_id

FILE = """\
version: 1
rules:
  - id: any
    links:
      - after: [find, $ make build]
        when: [{guard}]
        do:
          - {{tool: get_order, each: {{from: result, path: 'rows[*]'}}, args: {{a: {source}}}}}
"""


def id_of(guard="succeeded", source="1"):
    [stored] = parse_rules(FILE.format(guard=guard, source=source)).rules
    return rule_id(stored.rule.links)


@pytest.mark.parametrize(
    ("guard", "plain", "negated"),
    [
        ("succeeded", "cb16d0", "d90a8c"),
        ("failed", "3e3c1c", "2f1e7c"),
        ("empty", "201834", "bea9ad"),
        ("{empty: a.b}", "f68d39", "9d4d8f"),
        ("{exit_code: 2}", "75db47", "1cec9b"),
        ("{http_status: 404}", "6b1d2f", "612e90"),
        ("{line: déjà vu}", "4c21dd", "1978cc"),
        ("{previous: $ make build}", "988be3", "2a51e4"),
        ("{field: 'a[0]', is: done}", "0e1f6e", "471da0"),
        ("{arg: a, is: 1.5}", "fb54c5", "14bf89"),
        ("{item: a, is: true}", "4d2668", "d648ba"),
    ],
)
def test_each_guard_keeps_its_id(guard, plain, negated):
    assert id_of(guard) == f"get-order-{plain}"
    assert id_of(f"{{not: {guard}}}") == f"get-order-{negated}"


@pytest.mark.parametrize(
    ("source", "digest"),
    [
        ("text", "0900da"),
        ("7", "51ca0f"),
        ("null", "cd977d"),
        ("[a, 1]", "670a67"),
        ("[]", "899203"),
        ("{object: {b: 1}}", "7b37b9"),
        ("{object: {}}", "f8cc9f"),
        ("{from: result}", "9b3032"),
        ("{from: args, path: 'a[-1]', step: find}", "438269"),
        ("{from: user, pattern: '(\\d+)', integer: true}", "252e1b"),
        ("{from: item, path: id}", "dd18c1"),
        ("{template: [a, {from: result}]}", "5deafe"),
        ("{template: [a, {from: result}], shell: true}", "253c20"),
    ],
)
def test_each_argument_source_keeps_its_id(source, digest):
    assert id_of(source=source) == f"get-order-{digest}"
