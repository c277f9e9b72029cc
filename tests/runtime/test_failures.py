"""A tool that raises in a rule's call, in each framework. The model never asks for the notes that the rule fetches."""

import asyncio

import pytest

from tests.runtime import harnesses
from tests.runtime.harnesses import bash
from tests.runtime.rule_files import BUILD_THEN_TEST, runtime_of

TASK, ANSWER = ["Check parser"], ["parser: all tests passed"]
STYLES = ("sync", "async", "stream")
NOTES = """
- id: notes
  kind: prefetch
  links:
    - {after: $ make build, do: [{tool: notes, args: {command: read}}], prefetch: true}
"""
AFTER_FAILURE = """
- id: recover
  links:
    - {after: notes, when: [failed], do: [{tool: bash, args: {command: make test}}]}
"""


def notes(command: str) -> str:
    """Read the notes."""
    raise KeyError("hunter2")


def raising(error, name="notes"):
    def tool(command: str) -> str:
        """Fail."""
        raise error

    tool.__name__ = name
    return tool


def run(framework, tmp_path, tools, style="async", rules=(NOTES, AFTER_FAILURE), **options):
    from tokentax.runtime.langchain import RulesMiddleware
    from tokentax.runtime.openai_agents import RulesProvider
    from tokentax.runtime.pydantic_ai import RulesCapability

    adapters = {"langchain": RulesMiddleware, "openai_agents": RulesProvider, "pydantic_ai": RulesCapability}
    adapter = adapters[framework](runtime_of(tmp_path, *rules))
    return getattr(harnesses, framework)(TASK, adapter, style, tools=tools, **options)


def results(server):
    """The tool results in the last request."""
    request = server.log[-1]["request"]
    items = request.get("messages") or request["input"]
    return [item.get("output") or item["content"] for item in items if "output" in item or item.get("role") == "tool"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("framework", ["langchain", "openai_agents", "pydantic_ai"])
def test_the_model_and_the_rules_see_a_failed_result(framework, style, server, tmp_path):
    assert run(framework, tmp_path, [bash, notes], style) == ANSWER
    _, failure, _ = results(server)
    assert "error" in failure.lower()
    assert "hunter2" not in failure
    assert len(server.log) == 2


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("framework", ["langchain", "pydantic_ai"])
def test_the_models_own_call_still_raises(framework, style, server, tmp_path):
    with pytest.raises(OSError, match="disk"):
        run(framework, tmp_path, [raising(OSError("disk"), "bash"), notes], style)


@pytest.mark.parametrize("style", ["sync", "async"])
def test_a_langgraph_interrupt_pauses_the_run(style, server, tmp_path):
    from langgraph.types import interrupt

    def notes(command: str) -> str:
        """Ask first."""
        return interrupt("May I?")

    assert run("langchain", tmp_path, [bash, notes], style) == [""]  # The last message is the rule's turn.
    assert len(server.log) == 1


def pydantic_tools():
    from pydantic_ai import ModelRetry, Tool

    async def hangs(command: str) -> str:
        return await asyncio.Future()

    def wants_a_number(command: int) -> str:
        return "read"

    return {
        "retry": Tool(raising(ModelRetry("Again.")), max_retries=0),
        "timeout": Tool(hangs, name="notes", timeout=0.001, max_retries=0),
        "arguments": Tool(wants_a_number, name="notes", max_retries=0),
        "validator": Tool(bash, name="notes", args_validator=lambda ctx, command: {}[command]),
    }


@pytest.mark.parametrize("kind", ["retry", "timeout", "arguments", "validator"])
def test_pydantic_ai_needs_no_retry_for_a_rules_call(kind, server, tmp_path, caplog):
    assert run("pydantic_ai", tmp_path, [bash, pydantic_tools()[kind]]) == ANSWER
    assert (len(server.log), caplog.text.count("notes raised in a call")) == (2, 1)


def test_pydantic_ai_counts_the_models_retries_alone(server, tmp_path):
    from pydantic_ai import ModelRetry, RunContext, Tool
    from pydantic_ai.exceptions import ToolRetriesExceeded

    retries = []

    def notes(ctx: RunContext, command: str) -> str:
        retries.append(ctx.retry)
        raise ModelRetry("Again.")

    again = AFTER_FAILURE.replace("bash, args: {command: make test}", "notes, args: {command: again}")
    run("pydantic_ai", tmp_path, [bash, notes], rules=(NOTES, again))
    assert retries == [0, 0]
    with pytest.raises(ToolRetriesExceeded):
        run("pydantic_ai", tmp_path, [Tool(notes, name="bash", max_retries=0)])


@pytest.mark.parametrize("in_validator", [False, True])
@pytest.mark.parametrize(("signal", "field"), [("ApprovalRequired", "approvals"), ("CallDeferred", "calls")])
def test_pydantic_ai_defers_a_rules_call(signal, field, in_validator, server, tmp_path):
    import pydantic_ai

    defer = raising(getattr(pydantic_ai, signal)())
    validator = (lambda ctx, command: defer(command)) if in_validator else None
    tools = [bash, pydantic_ai.Tool(defer, args_validator=validator)]
    (deferred,) = run("pydantic_ai", tmp_path, tools, output_type=[str, pydantic_ai.DeferredToolRequests])
    assert [call.tool_name for call in getattr(deferred, field)] == ["notes"]


def test_a_rules_call_can_cancel_a_pydantic_ai_run(server, tmp_path):
    from pydantic_ai import RunContext
    from pydantic_ai.exceptions import RunCancelled

    async def notes(ctx: RunContext, command: str) -> str:
        ctx.cancel()
        return await asyncio.Future()

    with pytest.raises(RunCancelled):
        run("pydantic_ai", tmp_path, [bash, notes])
    assert len(server.log) == 1


def agents_tools():
    from agents import FunctionTool, function_tool

    async def notes_later(command: str) -> str:
        return await asyncio.Future()

    async def invoke(context, arguments):
        return notes(arguments)

    def raise_again(context, error):
        raise error

    slow = {"name_override": "notes", "timeout": 0.001}
    return {
        "no handler": function_tool(notes, failure_error_function=None),
        "by hand": FunctionTool("notes", "Read the notes.", dict(harnesses.SCHEMA), invoke),
        "timeout": function_tool(notes_later, **slow, timeout_behavior="raise_exception"),
        "own handler": function_tool(notes, failure_error_function=raise_again),
        "own timeout handler": function_tool(notes_later, **slow, timeout_error_function=raise_again),
    }


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kind", ["no handler", "by hand", "timeout", "own handler", "own timeout handler"])
def test_the_agents_sdk_prefetches_nothing_that_could_end_the_run(kind, style, server, tmp_path, caplog):
    assert run("openai_agents", tmp_path, [bash, agents_tools()[kind]], style) == ANSWER
    assert (len(server.log), len(results(server))) == (3, 2)
    assert "rule notes prefetches 'notes', whose failure could end the run" in caplog.text


def test_the_agents_sdk_still_makes_a_call_that_the_model_would_make_next(server, tmp_path):
    from agents import function_tool

    tool = function_tool(bash, failure_error_function=None)
    assert run("openai_agents", tmp_path, [tool], rules=[BUILD_THEN_TEST]) == ANSWER
    assert len(server.log) == 2
