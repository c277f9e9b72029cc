"""The `program` target: the rules as restricted Python, and a runner that needs nothing installed.

Programs are not offered to the model as tools, because models tend to ignore an optional batch tool. The model calls
the tool that it always called, and the follow-ups' results are attached to that output.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from tokentax.effects import Overrides
from tokentax.engine.rules import SWITCH, Rule
from tokentax.export.bundle import ENGINE_FILE, IMPORT_ENGINE, LOADER_IMPORTS, engine_file, joined_source
from tokentax.export.expressions import Inexpressible, free_name
from tokentax.export.layout import call, lines, literal
from tokentax.export.program import runner
from tokentax.export.program.checker import check_source
from tokentax.export.program.language import RESERVED
from tokentax.export.program.writer import VARIABLES, Writer
from tokentax.export.target import Export, Target, Unsupported
from tokentax.rules.file import RuleFile

PROGRAMS, RUNNER = "programs.py", "run_programs.py"

_PROGRAMS_DOC = f'''\
"""Composite tools, written by tokentax in a restricted Python. `{RUNNER}` runs them and supplies the helpers.

Each function gets a step that has just happened and makes the calls that follow from it. A call is not made if one
of its arguments is missing. This file is yours to edit; afterwards, run `tokentax check {PROGRAMS}`.
"""'''
_RUNNER_HEAD = f'''\
# ruff: noqa
"""Runs `{PROGRAMS}`. Written by tokentax; it needs Python 3.11 and {ENGINE_FILE} beside it, and nothing else.

    programs = Programs(Path("{PROGRAMS}").read_text(), run_tool)  # One for each conversation.
    message += programs.after_user(message)                       # Before you send the user's message.
    output = programs.call(name, args)                            # In place of run_tool(name, args).

`run_tool(name, args)` returns a tool's output, or `Result(output, is_error, exit_code)`. If it is async, await
`after_user` and `call`. {SWITCH}=off or shadow holds the programs back.
"""

{LOADER_IMPORTS}

{IMPORT_ENGINE}
'''


def export(file: RuleFile, folder: Path) -> Export:
    """Write the enabled rules that the language can say, with their runner and the engine."""
    rules = []
    unsupported = []
    for stored in file.enabled:
        reason = _obstacle(stored.rule)
        if reason:
            unsupported.append(Unsupported(stored.rule.id, reason))
        else:
            rules.append(stored.rule)
    files = {
        PROGRAMS: programs_source(rules, file.legacy_naming),
        RUNNER: f"{_RUNNER_HEAD}\n{joined_source(runner)}",
        **engine_file(),
    }
    steps = [
        f"Make your harness's tool calls through `Programs.call`; the top of {folder / RUNNER} shows how.",
        f"See what the programs can do, now and after an edit: tokentax check {shlex.quote(str(folder / PROGRAMS))}",
    ]
    return Export(files, unsupported, steps)


def programs_source(rules: Sequence[Rule], legacy_naming: bool = False) -> str:
    """Return the text of a file that declares the rules' tools, and has one function for each rule."""
    taken = {*RESERVED, *VARIABLES}

    def claim(wanted: str, fallback: str) -> str:
        name = free_name(wanted, fallback, taken)
        taken.add(name)
        return name

    tools = {tool: claim(tool, "tool") for tool in _tools_of(rules)}
    names = []
    for rule in rules:
        clashes = rule.id.replace("-", "_") in taken
        names.append(claim(f"rule_{rule.id}" if clashes else rule.id, "rule"))

    head = ["# ruff: noqa: F821"]
    if not legacy_naming:
        head.append(runner.NAMING_MARK)
    head += [_PROGRAMS_DOC, ""]
    for tool, name in tools.items():
        head += lines(call("tool", literal(tool)), 0, f"{name} = ")
    functions = [Writer(rule, tools, taken).function(name) for rule, name in zip(rules, names, strict=True)]
    return "\n\n\n".join(map("\n".join, [head, *functions])).rstrip() + "\n"


def _tools_of(rules: Sequence[Rule]) -> list[str]:
    tools: set[str] = set()
    for rule in rules:
        tools.update(action.tool for action in rule.actions())
    return sorted(tools)


def _obstacle(rule: Rule) -> str | None:
    """Return why a rule cannot be written as a program, if it cannot."""
    try:
        verdict = check_source(programs_source([rule]), Overrides())
    except Inexpressible as error:
        return str(error)
    return None if verdict.valid else f"the checker would reject it: {verdict.problems[0].reason}"


TARGET = Target(export)
