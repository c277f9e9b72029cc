"""The `claude-code` and `codex` targets: a hook script, and the settings that register it."""

import json
import re
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tokentax.engine.rules import SWITCH, Rule
from tokentax.engine.steps import START, USER
from tokentax.export.carry import standalone_module
from tokentax.export.hooks import commands, events, host, journal
from tokentax.export.hooks.eligibility import (
    Obstacle,
    acts_on,
    claude_code_obstacle,
    codex_obstacle,
    looks_back,
    runnable_links,
)
from tokentax.export.python import rule_functions
from tokentax.export.target import Export, Shortened, Target, Unsupported
from tokentax.rules.file import RuleFile

SCRIPT = "tokentax_hook.py"

_GRACE_S = 15
_DOC = """\
A hook for {title}, written by tokentax. It needs Python 3.11, bash and nothing else.

After a step that a rule knows, it runs the rule's commands and shows their output to the model. They run with your
rights, outside any sandbox and without a permission prompt. Set {switch}=off to stop that.
"""


class _Harness(NamedTuple):
    title: str
    obstacle: Obstacle
    read_step: host.ReadStep
    tool_events: tuple[str, ...]
    snippet: str
    install: str


def _export(harness: _Harness, file: RuleFile, folder: Path) -> Export:
    rules, shortened, unsupported = [], [], []
    for stored in file.enabled:
        links, reason = runnable_links(stored.rule, harness.obstacle)
        if links:
            rules.append(stored.rule._replace(links=links))
        if links and reason:
            shortened.append(Shortened(rules[-1], reason))
        elif reason:
            unsupported.append(Unsupported(stored.rule.id, reason))
    remember = any(map(looks_back, rules))
    script = standalone_module(
        _DOC.format(title=harness.title, switch=SWITCH),
        rule_functions(rules),
        f'if __name__ == "__main__":\n    run_hook(RULES, {harness.read_step.__name__}, remember={remember})',
        extra=[events, journal, commands, host],
    )
    settings = {"hooks": _registrations(harness, rules, remember, folder.absolute() / SCRIPT)}
    steps = [
        f"Read {folder / SCRIPT}: it runs its commands without a permission prompt.",
        f"Nothing was installed. Merge {folder / harness.snippet} into {harness.install}.",
    ]
    return Export(
        {SCRIPT: script, harness.snippet: json.dumps(settings, indent=2) + "\n"},
        unsupported,
        steps if rules else [f"No rule can run as a hook for {harness.title}, so there is nothing to install."],
        shortened,
    )


def _registrations(harness: _Harness, rules: Sequence[Rule], remember: bool, script: Path) -> dict[str, Any]:
    """A hook that remembers has to see everything. Any other is started only for its rules' triggers."""
    # Python exits 2 if the script has been moved, which would block the user's message.
    command = f"python3 -I {shlex.quote(str(script))} || true"
    group = {"hooks": [{"type": "command", "command": command, "timeout": commands.TIME_LIMIT_S + _GRACE_S}]}
    if remember:
        return {event: [group] for event in (*harness.tool_events, "UserPromptSubmit", "SessionStart")}
    names = {name for rule in rules for link in rule.links for name in link.after}
    tools = sorted({"Bash" if name.startswith("$ ") else name for name in names - {START, USER}})
    matched = {"matcher": f"^({'|'.join(map(re.escape, tools))})$", **group}
    registered: dict[str, Any] = {event: [matched] for event in harness.tool_events if tools}
    return registered | ({"UserPromptSubmit": [group]} if USER in names else {})


_CLAUDE_CODE = _Harness(
    "Claude Code",
    claude_code_obstacle,
    events.claude_code_step,
    ("PostToolUse", "PostToolUseFailure"),
    "settings.json",
    "your project's .claude/settings.local.json",
)
_CODEX = _Harness(
    "Codex",
    codex_obstacle,
    events.codex_step,
    ("PostToolUse",),
    "hooks.json",
    "your project's .codex/hooks.json, and trust it with /hooks",
)
CLAUDE_CODE = Target(partial(_export, _CLAUDE_CODE), acts_on=partial(acts_on, has_exit_codes=True))
CODEX = Target(partial(_export, _CODEX), acts_on=partial(acts_on, has_exit_codes=False))
