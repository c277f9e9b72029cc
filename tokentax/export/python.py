"""The `python` target: each rule as one function, in a module with no dependencies, for an agent loop of your own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.engine.steps import START
from tokentax.export.carry import standalone_module
from tokentax.export.expressions import PythonDialect, all_of, is_one_of
from tokentax.export.layout import Code, Group, Pair, call, docstring, lines, literal
from tokentax.export.python_tests import MODULE, TESTS, tests_for
from tokentax.export.target import Export, Target
from tokentax.masking import printable
from tokentax.rules.describe import describe
from tokentax.rules.file import RuleFile

_DOC = f"""Tool calls that need no model, written by tokentax from rules.yaml. Only the standard library is needed.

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
"""
_ENTRY = '''
def start(run_tool: RunTool) -> Shortcuts:
    """Follow one conversation. `run_tool(name, args)` runs a tool and returns its output."""
    return Shortcuts(RULES, run_tool)
'''


def _export(file: RuleFile, folder: Path) -> Export:
    code = rule_functions([stored.rule for stored in file.enabled]) + _ENTRY
    next_steps = [
        f"Read the rules at the top of `{folder / MODULE}.py`, and add the three lines shown there to your agent loop.",
        f"Test them with `pytest {folder / TESTS}`. Its examples come from your runs: read it before you commit it.",
    ]
    return Export({f"{MODULE}.py": standalone_module(_DOC, code)}, next_steps=next_steps)


TARGET = Target(_export, tests=tests_for)


_IMPORTS = "from collections.abc import Iterator\nfrom contextlib import suppress"
_PARAMETERS = ("trigger: str", "step: Step", "history: History")
_SUPPRESS = ("suppress(NoValue)", "with ")


def rule_functions(rules: Sequence[Rule]) -> str:
    """The functions, then `RULES`, which holds them by id. Pass it to `carry.standalone_module`."""
    names = function_names(rules)
    table = Group("{", [Pair(literal(rule_id), name) for rule_id, name in names.items()], "}")
    blocks = [_function(rule, names[rule.id]) for rule in rules]
    blocks.append(lines(table, 0, "RULES: dict[str, RuleFunction] = "))
    return "\n\n\n".join([_IMPORTS, *map("\n".join, blocks)])


def function_names(rules: Sequence[Rule]) -> dict[str, str]:
    """By rule id, a name such as `make_test_after_make_build`."""
    names: dict[str, str] = {}
    for rule in rules:
        link = rule.links[0]
        moment = "at_start" if link.after[0] == START else f"after_{_words(link.after[0]) or 'step'}"
        action = _words(link.actions[0].name)
        name = stem = f"{action}_{moment}" if action[:1].isalpha() else f"call_{moment}"
        number = 1
        while name in names.values():
            number += 1
            name = f"{stem}_{number}"
        names[rule.id] = name
    return names


def _words(name: str) -> str:
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", printable(name).rpartition("__")[2])
    return "_".join(words[:6]).lower()[:40].rstrip("_")


def _function(rule: Rule, name: str) -> list[str]:
    head = lines(call(name, *_PARAMETERS), 0, "def ", " -> Iterator[ToolCall]:")
    return [*head, *docstring(printable(describe(rule))), *(line for link in rule.links for line in _link(link))]


def _link(link: Link) -> Iterator[str]:
    tests = [is_one_of("trigger", link.after), *PythonDialect().conditions(link.trigger_guards())]
    yield from lines(all_of(tests), 1, "if ", ":")
    for action in link.actions:
        yield from _action(action, link)


def _action(action: RuleAction, link: Link) -> Iterator[str]:
    depth = 2
    for code, keyword in _headers(action, link):
        yield from lines(code, depth, keyword, ":")
        depth += 1
    bounds = ["once=True"] * link.once + [f"limit={link.limit}"] * (link.limit != 1)
    yield from lines(
        call("ToolCall", literal(action.tool), PythonDialect().argument(action.args), *bounds), depth, "yield "
    )


def _headers(action: RuleAction, link: Link) -> Iterator[tuple[Code, str]]:
    """The blocks around a call, outermost first."""
    if action.each and action.each.step is not None:
        yield _SUPPRESS
    if action.each:
        yield PythonDialect().loop_items(action.each), "for item in "
    if link.item_guards():
        dialect = PythonDialect(item="item" if action.each else "None")
        yield all_of(dialect.conditions(link.item_guards())), "if "
    if any(action.args.refs()):
        yield _SUPPRESS
