"""Warn of edits to a rules file that are valid, and are unlikely to do what was meant."""

from collections.abc import Iterator

from tokentax.effects import outline_effect
from tokentax.engine.rules import Link
from tokentax.engine.shell import command_name, command_of
from tokentax.rules.file import RuleFile
from tokentax.rules.objections import objection_to
from tokentax.table.records import HARMLESS


def lint_rules(file: RuleFile) -> Iterator[str]:
    """Warn of triggers that can never match, commands that belie a harmless effect, and what mining would object to."""
    for stored in file.enabled:
        rule = stored.rule
        objection = objection_to(rule.links)
        if objection:
            yield f"rule {rule.id}: {objection}"
        for link in rule.links:
            for warning in _dead_triggers(link, file.legacy_naming):
                yield f"rule {rule.id}: {warning}"
            if rule.effect in HARMLESS:
                for doubt in _doubts(link):
                    yield f"rule {rule.id}: the file gives its effect as {rule.effect}, but {doubt}"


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


def _doubts(link: Link) -> Iterator[str]:
    for action in link.actions:
        command = command_of(action.tool, action.args.outline())
        effect = outline_effect(action)
        if command and effect == "write":
            yield f"`{command}` writes"
        elif command and effect == "unknown":
            yield f"`{command}` is not shown to be harmless"
