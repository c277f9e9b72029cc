"""The generated stub and program runner in a loop: the switch, async tools, and faults."""

import asyncio
import logging
from functools import partial

import pytest

from tests.export.rule_parts import OK, after, do, exported, loaded, result, rule
from tokentax.engine.attach import detach
from tokentax.engine.sources import Ref

CHAIN = rule(
    after("get_user", OK, do("get_plan", id=result("id")), do("get_bill", id=result("id"))),
    after("get_bill", OK, do("get_tax", id=Ref("args", ("id",)))),
    id="chain",
)
PREFETCH = rule(
    after("list_orders", OK, do("get_order", result("*"), id=Ref("item")), prefetch=True, once=True), id="orders"
)
GET_USER = ("get_user", {}, {"id": 7})
LIST_ORDERS = ("list_orders", {}, ["a", "b"])
CHAINED = ["get_plan 7", "get_bill 7", "get_tax 7"]


@pytest.fixture(autouse=True)
def no_switch(monkeypatch):
    monkeypatch.delenv("TOKENTAX_RULES", raising=False)


@pytest.fixture(params=["python", "program"])
def start(request):
    """Starts a conversation in a newly loaded copy of a target's code."""
    export = exported(request.param, CHAIN, PREFETCH)
    if request.param == "python":
        return loaded(export, "tokentax_rules.py").start
    return partial(loaded(export, "run_programs.py").Programs, export.files["programs.py"])


def echo(tool, args):
    return f"{tool} {args['id']}"


async def slow_echo(tool, args):
    await asyncio.sleep(0)
    return echo(tool, args)


def never(tool, args):
    pytest.fail(f"{tool} was run")


def outputs(text):
    return [call.output for call in detach(text)[1]]


def asked(*calls):
    return [(tool, {"id": value}, "ok") for tool, value in calls]


def test_the_switch_is_read_on_every_turn(start, monkeypatch):
    follower = start(echo)
    for mode, made in (("off", []), ("on", CHAINED), (" Shadow", []), ("", CHAINED)):
        monkeypatch.setenv("TOKENTAX_RULES", mode)
        assert outputs(follower.after_tools([GET_USER])) == made


def test_switching_off_stops_a_chain_midway(start, monkeypatch):
    follower = start(lambda tool, args: monkeypatch.setenv("TOKENTAX_RULES", "off") or tool)
    assert outputs(follower.after_tools([GET_USER])) == ["get_plan"]


def test_what_the_model_did_while_rules_were_off_is_not_done_again(start, monkeypatch):
    follower = start(echo)
    monkeypatch.setenv("TOKENTAX_RULES", "off")
    follower.after_tools(asked(("get_order", "a")))
    monkeypatch.setenv("TOKENTAX_RULES", "on")
    assert outputs(follower.after_tools([LIST_ORDERS])) == ["get_order b"]


def test_an_unknown_value_is_off_with_one_warning(start, monkeypatch, caplog):
    monkeypatch.setenv("TOKENTAX_RULES", "false")
    assert start(never).after_tools([GET_USER]) == start(never).after_tools([GET_USER]) == ""
    [record] = caplog.records
    assert record.levelname == "WARNING" and "TOKENTAX_RULES is 'false'" in record.message


@pytest.mark.parametrize(
    ("turns", "agreed"),
    [
        ([asked(("get_bill", 7), ("get_plan", 7))], 1),
        ([asked(("get_plan", 7)), asked(("get_bill", 7))], 0),
        ([asked(("get_plan", 7))], 0),
        ([asked(("get_plan", 8), ("get_other", 7))], 0),
        ([asked(("get_other", 7)), asked(("get_plan", 7), ("get_bill", 7))], 0),
    ],
)
def test_shadow_mode_records_whether_the_next_calls_agreed(start, monkeypatch, caplog, turns, agreed):
    monkeypatch.setenv("TOKENTAX_RULES", "shadow")
    caplog.set_level(logging.INFO, "tokentax")
    follower = start(never)
    assert follower.after_tools([GET_USER]) == ""
    assert follower.stats() == {"chain": (1, 0)}
    assert not any(follower.after_tools(calls) for calls in turns)
    assert follower.stats()["chain"].agreed == caplog.messages.count("the model agreed with rule chain") == agreed
    assert caplog.messages[0] == "rule chain would have fired"


def test_in_shadow_mode_each_fetch_of_a_prefetch_counts_once_and_can_wait(start, monkeypatch):
    monkeypatch.setenv("TOKENTAX_RULES", "shadow")
    follower = start(never)
    follower.after_tools([LIST_ORDERS])
    follower.after_tools([LIST_ORDERS])
    follower.after_user("The second one, please.")
    follower.after_tools(asked(("get_order", "b")))
    assert follower.stats() == {"orders": (2, 1)}


class Toolbox:
    async def __call__(self, tool, args):
        return await slow_echo(tool, args)


async def forgets_to_await(tool, args):
    return slow_echo(tool, args)


ASYNC_TOOLS = {
    "function": slow_echo,
    "partial": partial(slow_echo),
    "object": Toolbox(),
    "partial of an object": partial(Toolbox()),
    "lambda": lambda tool, args: slow_echo(tool, args),
    "task": lambda tool, args: asyncio.create_task(slow_echo(tool, args)),
    "some tools": lambda tool, args: (slow_echo if tool == "get_bill" else echo)(tool, args),
    "coroutine in a coroutine": forgets_to_await,
    "sync": echo,
}


@pytest.mark.parametrize("kind", ASYNC_TOOLS)
def test_any_run_tool_can_be_awaited(start, kind):
    async def converse():
        follower = start(ASYNC_TOOLS[kind])
        return [
            await follower.after_user("Nothing is due."),
            await follower.after_tools([GET_USER]),
            await follower.after_user("Nor here."),
            await follower.after_tools([GET_USER]),
        ]

    text = start(echo).after_tools([GET_USER])
    assert type(text) is str and outputs(text) == CHAINED
    assert asyncio.run(converse()) == ["", text, "", text]


def test_a_sync_run_tool_needs_no_await_inside_an_event_loop(start):
    async def converse():
        return "ok" + start(echo).after_tools([GET_USER])

    assert outputs(asyncio.run(converse())) == CHAINED


@pytest.mark.parametrize("inside", [False, True])
def test_a_result_keeps_its_outcome_when_it_is_awaited_or_of_another_copy(start, inside):
    other = loaded(exported("python"), "tokentax_rules.py")

    async def refused(tool, args):
        return other.Result(echo(tool, args), exit_code=3)

    def refusing(tool, args):
        return other.Result(slow_echo(tool, args), exit_code=3)

    calls = detach(asyncio.run(start(refusing if inside else refused).after_tools([GET_USER])))[1]
    assert [(call.output, call.exit_code) for call in calls] == [("get_plan 7", 3), ("get_bill 7", 3)]


@pytest.mark.parametrize("wrap", [partial, lambda run: lambda *call: run(*call)], ids=["function", "lambda"])
def test_cancellation_reaches_the_tool_and_the_caller(start, wrap):
    async def converse():
        started, cancelled = asyncio.Event(), []

        async def hang(tool, args):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.append(tool)

        task = asyncio.create_task(start(wrap(hang)).after_tools([GET_USER]))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return cancelled

    assert asyncio.run(converse()) == ["get_plan"]


def test_calls_that_are_followed_up_at_once_keep_their_own_results(start):
    async def converse():
        follower = start(slow_echo)
        return await asyncio.gather(follower.after_tools([GET_USER]), follower.after_tools([LIST_ORDERS]))

    first, second = asyncio.run(converse())
    assert (outputs(first), outputs(second)) == (CHAINED, ["get_order a", "get_order b"])
    assert {call.rule for call in detach(first)[1]} == {"chain"}


@pytest.mark.parametrize("is_async", [False, True])
def test_a_prefetch_that_raises_is_a_failed_call(start, caplog, is_async):
    def run_tool(tool, args):
        return {"b": "fine"}[args["id"]]

    async def run_later(tool, args):
        return run_tool(tool, args)

    if is_async:
        text = asyncio.run(start(run_later).after_tools([LIST_ORDERS]))
    else:
        text = start(run_tool).after_tools([LIST_ORDERS])
    assert [(call.output, call.failed) for call in detach(text)[1]] == [("KeyError: 'a'", True), ("fine", False)]
    assert "A rule's call of get_order failed" in caplog.text


def test_a_turn_that_cannot_be_read_goes_to_the_model(start, caplog):
    follower = start(echo)
    assert follower.after_tools([("get_user", {}, {(1, 2): "no JSON has this key"})]) == ""
    assert "Checking the rules failed" in caplog.text
    assert outputs(follower.after_tools([GET_USER])) == CHAINED


def test_a_rule_that_raises_does_not_stop_the_others(caplog):
    module = loaded(exported("python", PREFETCH, CHAIN), "tokentax_rules.py")
    module.RULES["orders"] = lambda trigger, step, history: [step.data["no such key"]]
    assert outputs(module.start(echo).after_tools([GET_USER])) == CHAINED
    assert "The rule orders failed" in caplog.text


def test_a_composite_tool_awaits_the_models_call_and_the_programs_own_functions():
    source = (
        'get = tool("get")\n'
        "def twice(value):\n"
        '    get(id=f"{get(id=value).text}!")\n'
        "def follow(trigger):\n"
        '    if trigger.name == "find":\n'
        "        twice(trigger.text)\n"
    )
    programs = loaded(exported("program"), "run_programs.py").Programs(source, ASYNC_TOOLS["lambda"])
    text = asyncio.run(programs.call("find", {"id": 1}))
    assert [detach(text)[0], *outputs(text)] == ["find 1", "get find 1", "get get find 1!"]


def test_two_folders_stubs_keep_their_own_rules_and_naming():
    stubs = [
        loaded(exported("python", rule(after(name, do("get", id=name))), legacy_naming=legacy), "tokentax_rules.py")
        for name, legacy in (("$ make", True), ("$ make test", False), ("$ make", False))
    ]
    texts = [stub.start(echo).after_tools([("bash", {"command": "make V=1 test"}, "ok")]) for stub in stubs]
    assert list(map(outputs, texts)) == [["get $ make"], ["get $ make test"], []]
