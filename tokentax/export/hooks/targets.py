"""The `claude-code` and `codex` targets: a hook script, and the settings that register it.

Codex up to at least 0.153.3 sends a hook the session's folder, whatever the call's `workdir`
(https://github.com/openai/codex/issues/40348). Predictions assume a Codex that logs each command's folder, as 0.177.3
does. They leave out a command that finishes during a later poll, although Codex calls the hook then.
"""

import json
import re
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tokentax.backtest import trigger_folders
from tokentax.backtest.eligibility import HOOK_LIMITS, HookLimits, looks_back
from tokentax.effects import exit_codes
from tokentax.engine.guards import Guard, Not
from tokentax.engine.rules import SWITCH, Link, Rule, RuleAction
from tokentax.engine.sources import Source
from tokentax.engine.steps import START, USER
from tokentax.export.bundle import ENGINE_MODULES, LEGACY_NAMING, joined_source
from tokentax.export.hooks import commands, events, host, journal, transcript
from tokentax.export.layout import Bracketed, Code, KeyValue, call, docstring, lines, literal
from tokentax.export.python import function_names
from tokentax.export.target import Export, Shortened, Target, Unsupported
from tokentax.rules.describe import describe
from tokentax.rules.file import RuleFile

SCRIPT = "tokentax_hook.py"
HOOK_MODULES = (exit_codes, trigger_folders, transcript, events, journal, commands, host)

_GRACE_S = 15
_HEAD = '''\
# ruff: noqa
"""A hook for {title}, written by tokentax. It needs Python 3.11, bash and nothing else.

After a step that a rule knows, it runs the rule's commands and shows their output to the model. They run with your
rights, outside any sandbox and without a permission prompt. Set {switch}=off to stop that.
"""'''
_DIVIDER = "# What follows is copied from tokentax, so that the rules fire here exactly as they did in the back-test."


class _Harness(NamedTuple):
    title: str
    limits: HookLimits
    read_step: host.ReadStep
    tool_events: tuple[str, ...]
    snippet: str
    install: str


def _export(harness: _Harness, file: RuleFile, folder: Path) -> Export:
    rules = []
    shortened = []
    unsupported = []
    for stored in file.enabled:
        links, reason = harness.limits.runnable_links(stored.rule)
        if links:
            rules.append(stored.rule._replace(links=links))
        if links and reason:
            shortened.append(Shortened(rules[-1], reason))
        elif reason:
            unsupported.append(Unsupported(stored.rule.id, reason))
    remember = any(map(looks_back, rules))
    settings = {"hooks": _registrations(harness, rules, remember, folder.absolute() / SCRIPT)}
    files = {
        SCRIPT: _script(harness, rules, remember, file.legacy_naming),
        harness.snippet: json.dumps(settings, indent=2) + "\n",
    }
    if rules:
        steps = [
            f"Read {folder / SCRIPT}: it runs its commands without a permission prompt.",
            f"Nothing was installed. Merge {folder / harness.snippet} into {harness.install}.",
        ]
    else:
        steps = [f"No rule can run as a hook for {harness.title}, so there is nothing to install."]
    return Export(files, unsupported, steps, shortened)


def _script(harness: _Harness, rules: Sequence[Rule], remember: bool, legacy_naming: bool) -> str:
    """Return the hook. Each rule is in a function, so that it can stand above the classes that it is made of."""
    names = function_names(rules)
    blocks = [_HEAD.format(title=harness.title, switch=SWITCH)]
    for rule in rules:
        body = [*docstring(describe(rule)), *lines(_constructor(rule), 1, "return ")]
        blocks.append("\n".join([f"def {names[rule.id]}():", *body]))
    blocks.append(f"{_DIVIDER}\n\n{joined_source(*ENGINE_MODULES, *HOOK_MODULES).rstrip()}")
    if legacy_naming:
        blocks.append(LEGACY_NAMING)
    listed = Bracketed("[", [f"{name}()" for name in names.values()], "]")
    main = call("run_hook", listed, harness.read_step.__name__, f"remember={remember}")
    blocks.append("\n".join(['if __name__ == "__main__":', *lines(main, 1)]))
    return "\n\n\n".join(blocks) + "\n"


def _constructor(part: Any) -> Code:
    """Return the code that builds a rule, or any part of one, with every default left out."""
    if isinstance(part, Not):
        return call("Not", _constructor(part.guard))
    if isinstance(part, Guard):
        fields = {"value": part.value, "path": part.path}
        defaults = {"value": None, "path": ()}
    elif isinstance(part, Rule | Link | RuleAction | Source):
        fields = part._asdict()
        defaults = part._field_defaults
    elif isinstance(part, tuple):
        return Bracketed("(", list(map(_constructor, part)), ")")
    else:
        return literal(part)
    arguments = []
    for name, value in fields.items():
        if name not in defaults or value != defaults[name]:
            arguments.append(KeyValue(name, _constructor(value), "="))
    return call(type(part).__name__, *arguments)


def _registrations(harness: _Harness, rules: Sequence[Rule], remember: bool, script: Path) -> dict[str, Any]:
    """Return the settings by event. A hook that remembers must see everything, and any other only its triggers."""
    # Python exits 2 if the script has been moved, which would block the user's message.
    command = f"python3 -I {shlex.quote(str(script))} || true"
    group = {"hooks": [{"type": "command", "command": command, "timeout": commands.TIME_LIMIT_S + _GRACE_S}]}
    if remember:
        return {event: [group] for event in (*harness.tool_events, "UserPromptSubmit", "SessionStart")}
    names: set[str] = set()
    for rule in rules:
        names |= rule.triggers()
    tools = sorted({"Bash" if name.startswith("$ ") else name for name in names - {START, USER}})
    registered: dict[str, Any] = {}
    if tools:
        for event in harness.tool_events:
            registered[event] = [{"matcher": f"^({'|'.join(map(re.escape, tools))})$", **group}]
    if USER in names:
        registered["UserPromptSubmit"] = [group]
    return registered


_CLAUDE_CODE = _Harness(
    "Claude Code",
    HOOK_LIMITS["claude-code"],
    events.claude_code_step,
    ("PostToolUse", "PostToolUseFailure"),
    "settings.json",
    "your project's .claude/settings.local.json",
)
_CODEX = _Harness(
    "Codex",
    HOOK_LIMITS["codex"],
    events.codex_step,
    ("PostToolUse",),
    "hooks.json",
    "your project's .codex/hooks.json, and trust it with /hooks. "
    "It follows a command in an `exec` script only if Codex logs where that ran, as 0.177.3 does",
)
CLAUDE_CODE = Target(partial(_export, _CLAUDE_CODE), acts_on=_CLAUDE_CODE.limits.acts_on)
CODEX = Target(partial(_export, _CODEX), acts_on=_CODEX.limits.acts_on)
