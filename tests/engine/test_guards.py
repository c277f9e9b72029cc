import pickle
from random import Random

import pytest

from tests.export.rule_parts import after, do, result, rule, shell
from tests.rules.strategies import random_history
from tokentax.effects.exit_codes import runs_in_background
from tokentax.engine.guards import (
    GUARDS,
    ArgIs,
    Empty,
    ExitCode,
    Failed,
    FieldIs,
    HttpStatus,
    ItemIs,
    LineStarts,
    Not,
    Previous,
    Running,
    Succeeded,
)
from tokentax.engine.sources import Fields, Items, Ref
from tokentax.engine.steps import MatchContext, Step
from tokentax.rules.describe import describe

EXAMPLES = [
    Succeeded(),
    Failed(),
    Running(),
    ExitCode(2),
    HttpStatus(200),
    LineStarts("a"),
    Previous("get"),
    Previous(""),
    Empty(),
    Empty(path=("a",)),
    FieldIs("a", ("a",)),
    ArgIs("a", ("a",)),
    ItemIs("a", ("a",)),
]


def test_every_kind_has_an_example():
    assert {type(guard) for guard in EXAMPLES} == set(GUARDS)


@pytest.mark.parametrize("trigger", ["$ make build", "get", "@user", "@start"])
@pytest.mark.parametrize("guard", EXAMPLES, ids=repr)
def test_negating_a_guard_changes_the_sentence(guard, trigger):
    action = do("get", result("*"), id=Ref("item"))
    stated = describe(rule(after(trigger, guard, action)))
    assert describe(rule(after(trigger, Not(guard), action))) != stated
    assert describe(rule(after(trigger, Not(Not(guard)), action))) == stated
    assert Not(guard).phrases()[0] != guard.phrases()[0]


@pytest.mark.parametrize(
    ("guards", "signal"),
    [
        ([Succeeded()], "After `make build` exits 0"),
        ([Not(Succeeded())], "After `make build` fails"),
        ([Not(Failed())], "After `make build` exits 0"),
        ([Running()], "After `make build`, if it is still running"),
        ([Not(Previous("login"))], "After `make build`, if the step before was not `login`"),
        ([Not(Previous(""))], "After `make build`, if another tool has already run"),
        ([Failed(), Not(ExitCode(2))], "After `make build` fails and the exit code is not 2"),
        ([Succeeded(), Failed()], "After `make build`, if it succeeded and it failed"),
    ],
)
def test_sentences_are_true(guards, signal):
    assert describe(rule(after("$ make build", *guards, shell("make test")))) == f"{signal}, run `make test`."


@pytest.mark.parametrize("guard", EXAMPLES, ids=repr)
def test_a_guard_and_its_negation_each_hold_somewhere_and_never_together(guard):
    rng = Random(0)
    seen = set()
    for _ in range(300):
        history = random_history(rng)
        context = MatchContext(history, history[-1].steps[0], {"a": rng.choice("ab")})
        seen.add((guard.holds(context), Not(guard).holds(context)))
    assert seen - {(False, False)} == {(True, False), (False, True)}


@pytest.mark.parametrize("guard", [guard for guard in EXAMPLES if guard.path], ids=repr)
def test_on_a_missing_field_neither_a_guard_nor_its_negation_holds(guard):
    context = MatchContext([], Step("get", {}, '{"other": 1}'), {})
    assert not guard.holds(context)
    assert not Not(guard).holds(context)


@pytest.mark.parametrize(
    ("args", "output"),
    [
        ({}, "Chunk ID: 1a\nWall time: 1.0 seconds\nProcess running with session ID 7\nOutput:\nCompiling"),
        ({}, "Script running with cell ID 3"),
        ({}, '{"chunk_id":"1a","wall_time_seconds":1.0,"session_id":7,"output":""}'),
        ({}, "Command running in background with ID: b1."),
        ({"run_in_background": True}, "Started."),
    ],
)
def test_a_process_that_is_still_running_has_neither_succeeded_nor_failed(args, output):
    context = MatchContext([], Step("bash", {"command": "make build", **args}, output))
    guards = [Succeeded(), Not(Succeeded()), Failed(), Not(Failed()), Running()]
    assert [guard for guard in guards if guard.holds(context)] == [Running()]


def test_a_command_whose_script_printed_no_exit_code_is_not_known_to_have_succeeded():
    output = "Script completed\nWall time 0.2 seconds\nOutput:\n3 failed"
    unknown = Step("exec_command", {"cmd": "pytest"}, output)
    assert (unknown.succeeded, unknown.failed) == (False, False)
    assert Step("exec_command", {"cmd": "pytest"}, output, exit_code=0).succeeded
    assert Step("apply_patch", {"input": "*** Begin Patch"}, output).succeeded


def test_output_that_only_speaks_of_a_running_process_has_finished():
    assert Step("bash", {"command": "cat log"}, "Exit code: 0\nProcess running with session ID 7").succeeded


def test_parts_of_different_kinds_differ_and_survive_pickling():
    parts = [*EXAMPLES, *map(Not, EXAMPLES), Fields(()), Items(())]
    assert len(set(parts)) == len(parts)
    copies = pickle.loads(pickle.dumps(parts))
    assert copies == parts
    assert list(map(repr, copies)) == list(map(repr, parts))


@pytest.mark.parametrize("flag", ["run_in_background", "is_background"])
@pytest.mark.parametrize(("value", "expected"), [(True, True), ("true", True), (False, False), ("false", False)])
def test_rules_and_hooks_read_a_background_flag_alike(flag, value, expected):
    args = {"command": "make", flag: value}
    assert Step("bash", args, "Started.").running == runs_in_background(args, "make") == expected
