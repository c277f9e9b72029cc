"""Read and write `rules.yaml`. People keep and edit these files, so every later release must read version 1."""

import os
import re
from pathlib import Path
from textwrap import indent
from typing import Any, get_args

from msgspec import Struct, structs

from tokentax.engine.rules import Kind, Rule
from tokentax.errors import TokentaxError
from tokentax.masking import printable
from tokentax.rules.decode import decode_link
from tokentax.rules.encode import encode_link, to_yaml
from tokentax.rules.nodes import Mistake, Node, parse_yaml
from tokentax.table.records import Effect

VERSION = 1
DEFAULT_TARGET = "python"
RULES_FILE = "rules.yaml"

_ID = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
_COUNTS = ("runs", "tasks", "fired", "hits")
_HEADER = """\
# Rules found by tokentax. Each makes a tool call that the model would have made, so that the model is not asked.
# This file is yours to edit: `enabled` switches a rule, and `links` is what it does. `summary` is only a caption.
#   Write the code again after an edit:  tokentax rules --from rules.yaml -o DIR
#   Check the rules on other runs:       tokentax verify rules.yaml PATH...
"""


class Evidence(Struct, frozen=True):
    """A rule's held-out record when it was mined. The savings are totals over `runs`, net of misfires."""

    runs: int = 0
    """All runs of the agents that it was mined from, whether it fired in them or not."""
    tasks: int = 0
    fired: int = 0
    hits: int = 0
    saved_calls: int = 0
    saved_input_tokens: int = 0
    saved_output_tokens: int = 0
    saved_usd: float = 0.0


class StoredRule(Struct, frozen=True):
    """`summary` and `rule.effect` are whatever the file says. `describe(rule)` says what the rule really does."""

    rule: Rule
    enabled: bool = True
    summary: str = ""
    agent: str = ""
    evidence: Evidence | None = None
    """None for a rule that was written by hand."""


class RuleFile(Struct, frozen=True):
    rules: tuple[StoredRule, ...] = ()
    target: str = DEFAULT_TARGET
    """The target that the evidence was priced for."""

    @property
    def enabled(self) -> list[StoredRule]:
        return [stored for stored in self.rules if stored.enabled]


def dump_rules(file: RuleFile) -> str:
    head = _HEADER + to_yaml({"version": VERSION, "target": file.target})
    entries = [indent(to_yaml([_entry(stored)]), "  ") for stored in file.rules]
    return head + ("rules:\n" + "\n".join(entries) if entries else "rules: []\n")


def find_rules(path: Path) -> Path:
    """A folder stands for the rules file in it."""
    return path / RULES_FILE if path.is_dir() else path


def load_rules(path: str | os.PathLike[str]) -> RuleFile:
    """Raises TokentaxError, with the line and the cause, for any mistake."""
    try:
        content = Path(path).read_bytes()
        return parse_rules(content.decode("utf-8-sig"), os.fspath(path))
    except OSError as error:
        raise TokentaxError(f"{path}: cannot read the rules file: {(error.strerror or str(error)).lower()}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TokentaxError(f"{path}:{line}: a rules file must be UTF-8 text") from None


def parse_rules(text: str, source: str = RULES_FILE) -> RuleFile:
    try:
        return _file(parse_yaml(text))
    except Mistake as mistake:
        raise TokentaxError(f"{source}:{mistake.line}: {printable(str(mistake), 300)}") from None


def _entry(stored: StoredRule) -> dict[str, Any]:
    rule = stored.rule
    entry = {
        "id": rule.id,
        "summary": stored.summary,
        "enabled": stored.enabled,
        "kind": rule.kind,
        "effect": rule.effect,
        "agent": stored.agent,
        "links": [encode_link(link) for link in rule.links],
        "evidence": structs.asdict(stored.evidence) if stored.evidence else "",
    }
    return {key: value for key, value in entry.items() if value != ""}


def _file(root: Node) -> RuleFile:
    version = root.mapping(["version"])["version"]
    if (number := version.integer(least=1)) > VERSION:
        version.fail(f"this file is version {number}, and this tokentax reads up to {VERSION}: upgrade tokentax")
    keys = root.mapping(["version", "rules"], ["target"])
    lines: dict[str, int] = {}
    rules = []
    for node in keys["rules"].items("a rule"):
        stored = _stored_rule(node)
        if stored.rule.id in lines:
            node.fail(f"the id `{stored.rule.id}` is already used on line {lines[stored.rule.id]}")
        lines[stored.rule.id] = node.line
        rules.append(stored)
    return RuleFile(tuple(rules), keys["target"].text() if "target" in keys else DEFAULT_TARGET)


def _stored_rule(node: Node) -> StoredRule:
    keys = node.mapping(["id", "links"], ["summary", "enabled", "kind", "effect", "agent", "evidence"])
    if not _ID.fullmatch(keys["id"].text()):
        keys["id"].expected("up to 64 lower-case letters, digits and hyphens")
    rule = Rule(
        keys["id"].text(),
        tuple(decode_link(link) for link in keys["links"].some("a link")),
        keys["kind"].choice(get_args(Kind), "kind") if "kind" in keys else "likely",
        keys["effect"].choice(get_args(Effect), "effect") if "effect" in keys else "unknown",
    )
    return StoredRule(
        rule,
        enabled="enabled" not in keys or keys["enabled"].flag(),
        summary=keys["summary"].text() if "summary" in keys else "",
        agent=keys["agent"].text() if "agent" in keys else "",
        evidence=_evidence(keys["evidence"]) if "evidence" in keys else None,
    )


def _evidence(node: Node) -> Evidence:
    figures: dict[str, Any] = {
        key: value.number() if key == "saved_usd" else value.integer(least=0 if key in _COUNTS else None)
        for key, value in node.mapping([], Evidence.__struct_fields__).items()
    }
    evidence = Evidence(**figures)
    if evidence.hits > evidence.fired:
        node.fail("`hits` cannot be more than `fired`")
    return evidence
