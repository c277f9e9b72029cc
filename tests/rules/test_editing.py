import json

import pytest
import yaml
from msgspec.structs import replace

from tests.export.rule_parts import after, rule, shell
from tokentax.rules.editing import edited_text
from tokentax.rules.file import StoredEvidence, StoredRule, dump_rules, parse_rules

ADDED = StoredRule(rule(after("$ make", shell("pwd\nls, [a]")))._replace(id="added"), evidence=StoredEvidence(runs=3))
EVIDENCE = StoredEvidence(runs=9, saved_usd=1e-07, read=("a b", "c*"))
LINKS = "links: {after: é😀, do: {tool: b, args: {zip: '01234'}}}"
BLOCK = f"""\
# One.
version: 1
rules:
  - id: a  # Two.
    evidence:
      runs: 1
      read:
        - x
    # Three.
    {LINKS}
"""
LAYOUTS = [
    BLOCK,
    BLOCK.rstrip(),
    BLOCK + "# Four.",
    BLOCK + "target: python  # Four.\nnaming: 1\n",
    BLOCK.replace("\n", "\r\n"),
    "---\n" + BLOCK + "...\n",
    "".join(f"  {line}\n" for line in (BLOCK + "target: python").splitlines()),
    f"rules:\n- id: a\n  {LINKS}\n  evidence:\n    runs: 1  # One.\nversion: 1\n",
    f"version: 1\nrules:\n- id: a\n  {LINKS}\n  summary: |\n    Text.\n",
    f"version: 1\nrules: [{{id: a, {LINKS}, evidence: {{runs: 1}}}},]  # One.\n",
    json.dumps(yaml.safe_load(BLOCK), indent=2, ensure_ascii=False),
    '{"version": 1, "rules": []}',
    "version: 1\nrules: []\n",
    "version: 1\nrules: [ ]  # One.",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_any_layout_takes_the_changes_and_keeps_its_comments(text):
    old = parse_rules(text)
    rules = [replace(stored, evidence=stored.evidence and EVIDENCE) for stored in old.rules]
    new = replace(old, rules=(*rules, ADDED), target="codex")
    edited = edited_text(text, old, new)
    assert parse_rules(edited) == new
    assert all(text.count(comment) == edited.count(comment) for comment in ("# One.", "# Two.", "# Three.", "# Four."))
    assert edited.count("\r\n") in (0, edited.count("\n"))
    assert edited_text(text, old, old) == text


def test_a_file_that_nobody_edited_stays_as_if_it_were_written_whole():
    empty = parse_rules("version: 1\nrules: []")
    one = replace(empty, rules=(ADDED,))
    two = replace(empty, rules=(replace(ADDED, evidence=EVIDENCE), parse_rules(BLOCK).rules[0]))
    assert edited_text(dump_rules(empty), empty, one) == dump_rules(one)
    assert edited_text(dump_rules(one), one, two) == dump_rules(two)
