"""Read and write `rules.yaml`. People keep and edit these files, so every later release must read version 1."""

import os
import re
from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

import yaml
from msgspec import Meta, Struct, structs

from tokentax.config_files import Node, parse_yaml, read_text
from tokentax.engine.rules import Effect, Kind, Rule
from tokentax.rules.syntax import MAX_INTEGER, Integer, OneLine, is_shell_command, read_link, write_link

VERSION = 1
NAMING = 2
"""The way that shell commands are named. A file without this key uses the names of the first release."""
DEFAULT_TARGET = "python"
RULES_FILE = "rules.yaml"

_ID = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
_Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
_HEADER = """\
# Rules found by tokentax. Each makes a tool call that the model would have made, so that the model is not asked.
# This file is yours to edit: `enabled` switches a rule, and `links` is what it does. `summary` is only a caption.
#   Write the code again after an edit:  tokentax rules --from rules.yaml -o DIR
#   Check the rules on other runs:       tokentax verify rules.yaml PATH...
"""


class StoredEvidence(Struct, frozen=True):
    """A rule's held-out record when it was mined. The savings are totals over `runs`, net of misfires."""

    runs: _Count = 0
    """All runs of the agents that it was mined from, whether it fired in them or not."""
    tasks: _Count = 0
    fired: _Count = 0
    hits: _Count = 0
    saved_calls: Integer = 0
    saved_input_tokens: Integer = 0
    saved_output_tokens: Integer = 0
    saved_usd: float = 0.0
    read: tuple[str, ...] = ()
    """For a prefetch, the `--read` globs that it was measured with. They decide how long its results stay fresh."""


class StoredRule(Struct, frozen=True):
    """A rule with what its file says about it.

    `summary` and `rule.effect` are whatever was written there. `describe(rule)` says what the rule really does.
    """

    rule: Rule
    enabled: bool = True
    summary: str = ""
    agent: str = ""
    evidence: StoredEvidence | None = None
    """None for a rule that was written by hand."""


class RuleFile(Struct, frozen=True):
    """The contents of a rules file."""

    rules: tuple[StoredRule, ...] = ()
    target: str = DEFAULT_TARGET
    """The target that the evidence was priced for."""
    legacy_naming: bool = False
    """Its rules name shell commands as the first release did, so the steps that they see must be named so too."""

    @property
    def enabled(self) -> list[StoredRule]:
        return [stored for stored in self.rules if stored.enabled]


class _FileEntry(Struct):
    version: int
    rules: Node
    target: str = DEFAULT_TARGET
    naming: Annotated[int, Meta(ge=1, le=NAMING)] = 1


class _RuleEntry(Struct):
    id: Node
    links: Node
    summary: str = ""
    enabled: bool = True
    kind: Kind = "likely"
    effect: Effect = "unknown"
    agent: str = ""
    evidence: Node | None = None


def find_rules(path: Path) -> Path:
    """Return the rules file that a path stands for: itself, or the one in that folder."""
    return path / RULES_FILE if path.is_dir() else path


def load_rules(path: str | os.PathLike[str]) -> RuleFile:
    """Read a rules file. Any mistake raises TokentaxError, with the line and the cause."""
    return parse_rules(read_text(path, "rules file"), os.fspath(path))


def parse_rules(text: str, source: str = RULES_FILE) -> RuleFile:
    """Read the text of a rules file. `source` is its name in messages."""
    root = parse_yaml(text, source)
    _check_version(root)
    entry = root.convert(_FileEntry)
    legacy_naming = entry.naming < NAMING
    lines: dict[str, int | None] = {}
    rules = []
    for node in entry.rules.items("a rule"):
        stored = _read_rule(node, legacy_naming)
        if stored.rule.id in lines:
            node.fail(f"the id `{stored.rule.id}` is already used on line {lines[stored.rule.id]}")
        lines[stored.rule.id] = node.line
        rules.append(stored)
    return RuleFile(tuple(rules), entry.target, legacy_naming and _uses_a_shell(rules))


def dump_rules(file: RuleFile) -> str:
    """Return the text of a rules file."""
    text = _HEADER + to_yaml(write_head(file))
    if not file.rules:
        return text + "rules: []\n"
    return text + "rules:\n" + indent(dump_entries(file.rules, file.legacy_naming), "  ")


def dump_entries(rules: Sequence[StoredRule], legacy_naming: bool) -> str:
    """Return the rules as a block list, with a blank line between them."""
    return "\n".join(to_yaml([write_rule(stored, legacy_naming)]) for stored in rules)


def write_head(file: RuleFile) -> dict[str, Any]:
    """Return the keys that come before the rules."""
    head: dict[str, Any] = {"version": VERSION, "target": file.target}
    if not file.legacy_naming and _uses_a_shell(file.rules):
        head["naming"] = NAMING
    return head


def _check_version(root: Node) -> None:
    """Refuse a later version first, since it may have keys that this one would call mistakes."""
    node = root.mapping().get("version")
    if node is None:
        root.fail("the file has no `version`")
    version = node.convert(int)
    if version < 1:
        node.expected("at least 1")
    if version > VERSION:
        node.fail(f"this file is version {version}, and this tokentax reads up to {VERSION}: upgrade tokentax")


def _read_rule(node: Node, legacy_naming: bool) -> StoredRule:
    entry = node.convert(_RuleEntry)
    if not _ID.fullmatch(entry.id.text()):
        entry.id.expected("up to 64 lower-case letters, digits and hyphens")
    links = tuple(read_link(link, legacy_naming) for link in entry.links.one_or_more("a link"))
    rule = Rule(entry.id.text(), links, entry.kind, entry.effect)
    evidence = _read_evidence(entry.evidence) if entry.evidence else None
    return StoredRule(rule, entry.enabled, entry.summary, entry.agent, evidence)


def _read_evidence(node: Node) -> StoredEvidence:
    evidence = node.convert(StoredEvidence, strict=False)  # YAML reads `1e-07` as text.
    if not isfinite(evidence.saved_usd):
        node.mapping()["saved_usd"].expected("a number")
    if evidence.hits > evidence.fired:
        node.fail("`hits` cannot be more than `fired`")
    return evidence


def write_rule(stored: StoredRule, legacy_naming: bool) -> dict[str, Any]:
    """Return a rule as the plain data that is written for it."""
    rule = stored.rule
    entry = {
        "id": rule.id,
        "summary": stored.summary,
        "enabled": stored.enabled,
        "kind": rule.kind,
        "effect": rule.effect,
        "agent": stored.agent,
        "links": [write_link(link, legacy_naming) for link in rule.links],
    }
    if stored.evidence:
        entry["evidence"] = write_evidence(stored.evidence)
    return {key: value for key, value in entry.items() if value != ""}


def write_evidence(evidence: StoredEvidence) -> dict[str, Any]:
    """Return evidence as the plain data that is written for it."""
    return {key: value for key, value in structs.asdict(evidence).items() if value != ()}


def _uses_a_shell(rules: Sequence[StoredRule]) -> bool:
    """Return whether any rule waits for a shell command, looks back at one or runs one, so that naming matters."""
    names: list[str] = []
    for stored in rules:
        for link in stored.rule.links:
            names += link.after
            names += [str(guard.value) for guard in link.guards if "history" in guard.reads]
            names += [ref.step for ref in link.refs() if ref.step]
            names += [action.tool for action in link.actions]
    return any(name.startswith("$ ") or is_shell_command(name, "command") for name in names)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.Node:
        # Only double quotes keep every kind of line break and control character as it is.
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')

    def represent_one_line(self, mapping: OneLine) -> yaml.Node:
        return self.represent_mapping("tag:yaml.org,2002:map", mapping, flow_style=True)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(OneLine, _Dumper.represent_one_line)


def to_yaml(value: Any) -> str:
    """Return plain data as YAML, in the style of a rules file."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=float("inf"))
