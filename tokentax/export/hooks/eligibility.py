"""Which rules a hook may run. It runs them with no permission prompt, so what the rules file claims is not enough."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tokentax.engine.rules import Link, Match, Rule, RuleAction
from tokentax.engine.shell import bare_name, command_of
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.engine.steps import START, USER, History, essential_args
from tokentax.export.hooks.events import hides_exit_code, runs_in_background
from tokentax.export.placeholders import Hole, Text, holds_only_data, open_action
from tokentax.table.records import HARMLESS

Obstacle = Callable[[Link, Sequence[Link]], str | None]
"""Why a harness's hooks cannot run a link, given the links before it that they can."""


def runnable_links(rule: Rule, obstacle: Obstacle) -> tuple[tuple[Link, ...], str | None]:
    """The links that a hook may run, and why the first of the others is left out. Each has its own trigger."""
    kept: list[Link] = []
    reasons = []
    for link in rule.links:
        if reason := next(filter(None, map(_action_obstacle, link.actions)), None) or obstacle(link, kept):
            reasons.append(reason)
        else:
            kept.append(link)
    if rule.effect == "write":
        return (), next(iter(reasons), "the rules file gives its effect as write")
    return tuple(kept), next(iter(reasons), None)


def claude_code_obstacle(link: Link, kept: Sequence[Link]) -> str | None:
    for name in _results_read(link):
        if not name.startswith(("$ ", "mcp__", "@")) and name != "Bash":
            return f"it reads the result of `{name}`, which a hook does not get as the model does"
    return None


def codex_obstacle(link: Link, kept: Sequence[Link]) -> str | None:
    """The hook knows the exit codes of its own commands, and of no others."""
    for name in link.after:
        if not name.startswith(("$ ", "mcp__", "@")) and name != "apply_patch":
            return f"Codex calls no hook after `{name}`"
    own = {name for earlier in kept for action in earlier.actions for name in (action.name, bare_name(action.name))}
    if _asks_outcome(link) and own.isdisjoint(link.after) and not set(link.after) <= {START, USER}:
        return "it depends on whether its trigger succeeded, and Codex gives a hook no exit code"
    return None


def acts_on(match: Match, history: History, *, has_exit_codes: bool) -> bool:
    """Whether the hook would make a call that the matcher makes on a log, where every outcome looks certain."""
    trigger = match.trigger
    command = command_of(trigger.tool, trigger.args) or ""
    if runs_in_background(trigger.args, command):
        return False
    told = has_exit_codes or history[-1].by_rule or trigger.tool == USER
    return not _asks_outcome(match.link) or (told and not hides_exit_code(command))


def looks_back(rule: Rule) -> bool:
    """Whether the rule needs more of the history than its trigger."""
    return any(
        link.once
        or START in link.after
        or any("history" in guard.reads for guard in link.guards)
        or any(ref.step is not None or ref.origin == "user" for ref in link.refs())
        for link in rule.links
    )


def _asks_outcome(link: Link) -> bool:
    return any("outcome" in guard.reads for guard in link.guards)


def _action_obstacle(action: RuleAction) -> str | None:
    args = _open(action.args)
    stand_in = open_action(action.tool, args)
    if command_of(action.tool, stand_in.args) is None:
        return f"it calls `{action.tool}`, and a hook can run only shell commands"
    key = "command" if "command" in args else "cmd"
    for name, value in essential_args(action.tool, stand_in.args).items():
        if name not in (key, "workdir") and value is not False:
            return f"a hook cannot honour its argument `{name}`"
    if args[key] is Hole.ANYTHING:
        return "its command is copied from an earlier step, so it cannot be judged; write it out in the rules file"
    if not holds_only_data(args[key]):
        return "a value in its command could act as shell syntax, an option or a variable"
    if stand_in.effect not in HARMLESS:
        name = stand_in.name.removeprefix("$ ")
        return f"the effect of `{name}` is {stand_in.effect}, and a hook runs only read and safe commands"
    return None


def _open(source: Source) -> Any:
    """The argument, with a hole for each value that comes from the history."""
    match source:
        case Const(value):
            return value
        case Ref():
            return Hole.ANYTHING
        case Template(parts, shell):
            return Text(part if isinstance(part, str) else _hole(part, shell) for part in parts)
        case Fields(fields):
            return {name: _open(inner) for name, inner in fields}
        case Items(items):
            return [_open(inner) for inner in items]


def _hole(ref: Ref, checked: bool) -> Hole:
    return Hole.ANYTHING if not checked else Hole.NUMBER if ref.integer else Hole.WORD


def _results_read(link: Link) -> Iterator[str]:
    if any("output" in guard.reads for guard in link.guards):
        yield from link.after
    for ref in link.refs():
        if ref.origin == "result":
            yield from link.after if ref.step is None else [ref.step]
