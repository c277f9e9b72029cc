"""Warn of edits to a rules file that are valid, and are unlikely to do what was meant."""

from collections.abc import Iterator

from tokentax.effects import classify
from tokentax.engine.rules import Link
from tokentax.engine.shell import command_name, command_of
from tokentax.rules.file import RuleFile
from tokentax.table.records import HARMLESS


def lint_rules(file: RuleFile) -> Iterator[str]:
    """Yield a warning for each trigger that can never match, and each write in a rule that is called harmless."""
    for stored in file.enabled:
        rule = stored.rule
        for link in rule.links:
            for warning in _dead_triggers(link, file.legacy_naming):
                yield f"rule {rule.id}: {warning}"
            if rule.effect in HARMLESS:
                for command in _writes(link):
                    yield f"rule {rule.id}: the file gives its effect as {rule.effect}, but `{command}` writes"


def _dead_triggers(link: Link, legacy_naming: bool) -> Iterator[str]:
    for name in link.after:
        if " " not in name and not name.startswith("$"):
            continue
        command = name.removeprefix("$")
        meant = f"$ {command_name(command)}"
        if legacy_naming and name == f"$ {command_name(command, legacy_naming=True)}":
            continue
        if meant not in (name, "$ "):
            yield f"no command is named `{name}`; did you mean `after: {meant}`?"


def _writes(link: Link) -> Iterator[str]:
    for action in link.actions:
        args = action.args.outline()
        command = command_of(action.tool, args)
        if command and classify(action.tool, args) == "write":
            yield command
