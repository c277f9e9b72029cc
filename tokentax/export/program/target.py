"""The `program` target: the rules as restricted Python, and a runner that needs nothing installed."""

import inspect
import shlex
from collections.abc import Sequence
from pathlib import Path

from tokentax.effects import Overrides
from tokentax.engine.rules import Rule
from tokentax.export.carry import standalone_module
from tokentax.export.expressions import Inexpressible, free_name
from tokentax.export.layout import call, lines, literal
from tokentax.export.program import helpers, runner
from tokentax.export.program.checker import check_source
from tokentax.export.program.language import RESERVED
from tokentax.export.program.writer import VARIABLES, Writer
from tokentax.export.target import Export, Target, Unsupported
from tokentax.rules.file import RuleFile

PROGRAMS, RUNNER = "programs.py", "run_programs.py"

_PROGRAMS_DOC = f'''\
# ruff: noqa: F821
"""Composite tools, written by tokentax in a restricted Python. `{RUNNER}` runs them and supplies the helpers.

Each function gets a step that has just happened and makes the calls that follow from it. A call is not made if one
of its arguments is missing. This file is yours to edit; afterwards, run `tokentax check {PROGRAMS}`.
"""'''
_RUNNER_DOC = f"""\
Runs `{PROGRAMS}`. Written by tokentax; it needs Python 3.11 and nothing else.

    programs = Programs(Path("{PROGRAMS}").read_text(), run_tool)  # One for each conversation.
    message += programs.after_user(message)                       # Before you send the user's message.
    output = programs.call(name, args)                            # In place of run_tool(name, args).

`run_tool(name, args)` returns a tool's output, or `Result(output, is_error, exit_code)`.
"""


def export(file: RuleFile, folder: Path) -> Export:
    rules, unsupported = [], []
    for stored in file.enabled:
        if reason := _obstacle(stored.rule):
            unsupported.append(Unsupported(stored.rule.id, reason))
        else:
            rules.append(stored.rule)
    files = {
        PROGRAMS: programs_source(rules),
        RUNNER: standalone_module(_RUNNER_DOC, inspect.getsource(runner), extra=[helpers]),
    }
    steps = [
        f"Make your harness's tool calls through `Programs.call`; the top of {folder / RUNNER} shows how.",
        f"See what the programs can do, now and after an edit: tokentax check {shlex.quote(str(folder / PROGRAMS))}",
    ]
    return Export(files, unsupported, steps)


def programs_source(rules: Sequence[Rule]) -> str:
    taken = {*RESERVED, *VARIABLES}

    def claim(wanted: str, fallback: str) -> str:
        taken.add(name := free_name(wanted, fallback, taken))
        return name

    used = sorted({action.tool for rule in rules for link in rule.links for action in link.actions})
    tools = {tool: claim(tool, "tool") for tool in used}
    names = [claim(f"rule_{rule.id}" if rule.id.replace("-", "_") in taken else rule.id, "rule") for rule in rules]
    declared = [line for tool, name in tools.items() for line in lines(call("tool", literal(tool)), 0, f"{name} = ")]
    functions = [Writer(rule, tools, taken).function(name) for rule, name in zip(rules, names, strict=True)]
    return "\n\n\n".join([f"{_PROGRAMS_DOC}\n\n" + "\n".join(declared), *map("\n".join, functions)]).rstrip() + "\n"


def _obstacle(rule: Rule) -> str | None:
    try:
        verdict = check_source(programs_source([rule]), Overrides())
    except Inexpressible as error:
        return str(error)
    return None if verdict.valid else f"the checker would reject it: {verdict.problems[0].reason}"


TARGET = Target(export)
