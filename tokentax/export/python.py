"""The `python` target: each rule as one function, in a module with no dependencies, for an agent loop of your own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tokentax.engine.rules import SWITCH, Link, Rule, RuleAction
from tokentax.engine.steps import START
from tokentax.export.bundle import ENGINE_FILE, IMPORT_ENGINE, LEGACY_NAMING, LOADER_IMPORTS, engine_file
from tokentax.export.expressions import PythonDialect, all_of, is_one_of, numbered
from tokentax.export.layout import Bracketed, Code, KeyValue, call, docstring, lines, literal
from tokentax.export.python_tests import MODULE, TESTS, tests_for
from tokentax.export.target import Export, Target
from tokentax.masking import printable
from tokentax.rules.describe import describe
from tokentax.rules.file import RuleFile

_IMPORTS = "from collections.abc import Iterator\nfrom contextlib import suppress"
_PARAMETERS = ("trigger: str", "step: Step", "history: History")
_SUPPRESS = ("with ", "suppress(NoValue)")

_HEAD = f'''\
# ruff: noqa: E402, F401, F403, F405, I001, RUF100
"""Tool calls that need no model, written by tokentax from rules.yaml. Keep {ENGINE_FILE} beside this file.

Each function below is one rule. When its `if` does not hold, or a value that it needs is missing (NoValue), it makes
no call and the model is asked as usual. Add the three marked lines to your agent loop:

    shortcuts = {MODULE}.start(run_tool)  # 1: once for each conversation
    messages.append(user_message(prompt + shortcuts.after_user(prompt)))  # 2
    while (reply := ask_model(messages)).tool_calls:
        calls = [(call.name, call.args, run_tool(call.name, call.args)) for call in reply.tool_calls]
        outputs = [output for _, _, output in calls]
        outputs[-1] += shortcuts.after_tools(calls)  # 3
        messages += [reply, *tool_messages(reply, outputs)]

A failure is read from the output ("Error: ...", "Exit code: 2"). If yours do not show it, give the shortcuts
`Result(output, is_error=True)` in place of the output, from `run_tool` and in `calls`.
If `run_tool` is async, await `after_user` and `after_tools`. {SWITCH}=off or shadow holds the rules back.
"""

{LOADER_IMPORTS}
{_IMPORTS}

{IMPORT_ENGINE}'''
_START = '''\
def start(run_tool: RunTool) -> Shortcuts:
    """Follow one conversation. `run_tool(name, args)` runs a tool and returns its output."""
    return Shortcuts(RULES, run_tool)'''


def export(file: RuleFile, folder: Path) -> Export:
    """Write the enabled rules as a module, with the engine beside it."""
    rules = [stored.rule for stored in file.enabled]
    head = f"{_HEAD}\n\n{LEGACY_NAMING}" if file.legacy_naming else _HEAD
    stub = "\n\n\n".join([head, *_definitions(rules), _START]) + "\n"
    next_steps = [
        f"Read the rules at the top of `{folder / MODULE}.py`, and add the three lines shown there to your agent loop.",
        f"Test them with `pytest {folder / TESTS}`. Its examples come from your runs: read it before you commit it.",
    ]
    return Export({f"{MODULE}.py": stub, **engine_file()}, next_steps=next_steps)


def rule_functions(rules: Sequence[Rule]) -> str:
    """Return the rules' code by itself, for a report to show."""
    return "\n\n\n".join([_IMPORTS, *_definitions(rules)])


def function_names(rules: Sequence[Rule]) -> dict[str, str]:
    """Return a name such as `make_test_after_make_build` for each rule, by its id."""
    names: dict[str, str] = {}
    for rule in rules:
        link = rule.links[0]
        action = _words(link.actions[0].name)
        if not action[:1].isalpha():
            action = "call"
        trigger = link.after[0]
        when = "at_start" if trigger == START else f"after_{_words(trigger) or 'step'}"
        names[rule.id] = numbered(f"{action}_{when}", names.values())
    return names


def _words(name: str) -> str:
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", printable(name).rpartition("__")[2])
    return "_".join(words[:6]).lower()[:40].rstrip("_")


def _definitions(rules: Sequence[Rule]) -> list[str]:
    """Return each rule's function, then `RULES`, which holds them by id."""
    names = function_names(rules)
    table = Bracketed("{", [KeyValue(literal(rule_id), name) for rule_id, name in names.items()], "}")
    blocks = [_function(rule, names[rule.id]) for rule in rules]
    blocks.append(lines(table, 0, "RULES: dict[str, RuleFunction] = "))
    return list(map("\n".join, blocks))


def _function(rule: Rule, name: str) -> list[str]:
    written = lines(call(name, *_PARAMETERS), 0, "def ", " -> Iterator[ToolCall]:")
    written += docstring(describe(rule))
    for link in rule.links:
        tests = [is_one_of("trigger", link.after), *PythonDialect().conditions(link.trigger_guards())]
        written += lines(all_of(tests), 1, "if ", ":")
        for action in link.actions:
            written += _action(action, link)
    return written


def _action(action: RuleAction, link: Link) -> Iterator[str]:
    dialect = PythonDialect(item="item" if action.each else "None")
    depth = 2
    for keyword, code in _enclosing_blocks(action, link, dialect):
        yield from lines(code, depth, keyword, ":")
        depth += 1
    arguments = [literal(action.tool), dialect.argument(action.args)]
    if link.once:
        arguments.append("once=True")
    if link.limit != 1:
        arguments.append(f"limit={link.limit}")
    if link.prefetch:
        arguments.append("prefetch=True")
    yield from lines(call("ToolCall", *arguments), depth, "yield ")


def _enclosing_blocks(action: RuleAction, link: Link, dialect: PythonDialect) -> Iterator[tuple[str, Code]]:
    """Yield the keyword and the expression of each block around a call, outermost first."""
    if action.each and action.each.step is not None:
        yield _SUPPRESS
    if action.each:
        yield "for item in ", dialect.loop_items(action.each)
    if link.item_guards():
        yield "if ", all_of(dialect.conditions(link.item_guards()))
    if action.args.refs():
        yield _SUPPRESS


TARGET = Target(export, tests=tests_for)
