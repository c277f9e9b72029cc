"""The pytest file of the `python` target. What each example should give is what the matcher gives."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tokentax.engine.steps import Step, request_key
from tokentax.export.examples import PlainHistory, RuleTester, find_examples
from tokentax.export.layout import lines, literal
from tokentax.rules.file import RuleFile
from tokentax.table.records import Run

MODULE = "tokentax_rules"
TESTS = f"test_{MODULE}.py"

_HEAD = f'''"""Tests of {MODULE}.py, written by tokentax.

Each example is a moment from your runs, cut to the parts that the rule looks at, with secrets masked and copied
words disguised. `calls` is what the rule does next. Where that is empty, the turn is the model's.
"""

from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest

'''
_TAIL = f'''


@pytest.fixture(scope="module")
def rules():
    spec = spec_from_file_location("{MODULE}", Path(__file__).with_name("{MODULE}.py"))
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("example", EXAMPLES, ids=[example["rule"] for example in EXAMPLES])
def test_example(rules, example):
    history = [rules.Turn([rules.Step(**step) for step in turn]) for turn in example["history"]]
    due = rules.due_calls({{example["rule"]: rules.RULES[example["rule"]]}}, history)
    assert [(call.tool, call.args) for _, call in due] == example["calls"]


def test_an_unknown_tool_goes_to_the_model(rules):
    made = []
    shortcuts = rules.start(lambda tool, args: made.append(tool))
    assert shortcuts.after_tools([("a tool that no rule knows", {{}}, "done")]) == ""
    assert made == []
'''


def tests_for(file: RuleFile, runs: Sequence[Run], earlier: Path) -> dict[str, str]:
    """Return the test file. A rule with no example in the runs keeps those that it has in the folder `earlier`."""
    rules = [stored.rule for stored in file.enabled]
    found, kept = find_examples(rules, runs, file.legacy_naming), _earlier_histories(earlier / TESTS)
    examples: list[dict[str, Any]] = []
    for rule in rules:
        histories = found.get(rule.id) or kept.get(rule.id, [])
        examples += _examples(rule.id, RuleTester(rule, file.legacy_naming), histories)
    return {TESTS: _HEAD + "\n".join(lines(literal(examples), 0, "EXAMPLES = ")) + _TAIL}


def _examples(rule_id: str, tester: RuleTester, histories: list[PlainHistory]) -> Iterator[dict[str, Any]]:
    """Yield each history with the calls that the matcher makes after it, those that fire first.

    If all fire, one is tried again with its trigger failed, as the counter-example.
    """
    histories = sorted(histories, key=lambda plain: not tester.calls(plain))
    if histories and tester.calls(histories[-1]):
        *before, last = histories[0]
        failed = [*before, [{**step, "output": "Error", "is_error": True, "exit_code": 1} for step in last]]
        if not tester.calls(failed):
            histories.append(failed)
    for plain in histories:
        yield {"rule": rule_id, "history": plain, "calls": tester.calls(plain)}


def _earlier_histories(path: Path) -> dict[str, list[PlainHistory]]:
    """Read the examples in a test file, without running it. One that is missing or edited out of shape has none."""
    histories: dict[str, list[PlainHistory]] = {}
    try:
        assignments = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.Assign)]
        for example in ast.literal_eval(assignments[0].value):
            for turn in example["history"]:
                for fields in turn:
                    step = Step(**fields)
                    request_key(step.tool, step.args)  # It raises if the step is malformed.
            histories.setdefault(example["rule"], []).append(example["history"])
    except (OSError, SyntaxError, ValueError, TypeError, LookupError, AttributeError):
        return {}
    return histories
