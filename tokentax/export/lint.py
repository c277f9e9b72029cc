"""Warn of edits to a rules file that are valid, and are unlikely to do what was meant."""

from collections.abc import Iterator

from tokentax.effects import classify
from tokentax.engine.rules import Link
from tokentax.engine.shell import command_name, command_of
from tokentax.rules.file import RuleFile
from tokentax.table.records import HARMLESS


def lint_rules(file: RuleFile) -> Iterator[str]:
    for rule in (stored.rule for stored in file.enabled):
        for link in rule.links:
            yield from (f"rule {rule.id}: {warning}" for warning in _dead_triggers(link))
            for command in _writes(link) if rule.effect in HARMLESS else ():
                yield f"rule {rule.id}: the file gives its effect as {rule.effect}, but `{command}` writes"


def _dead_triggers(link: Link) -> Iterator[str]:
    for name in link.after:
        meant = f"$ {command_name(name.removeprefix('$'))}"
        if (" " in name or name.startswith("$")) and meant not in (name, "$ "):
            yield f"no command is named `{name}`; did you mean `after: {meant}`?"


def _writes(link: Link) -> Iterator[str]:
    for action in link.actions:
        args = action.args.outline()
        if (command := command_of(action.tool, args)) and classify(action.tool, args) == "write":
            yield command
