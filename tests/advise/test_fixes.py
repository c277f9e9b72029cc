"""Each fix is one that the user of that harness can make."""

import re

import pytest
from msgspec.structs import replace

from tests.advise.logs import act, advice_for, call, of_kind, run
from tokentax.masking import printable
from tokentax.table.records import ToolDefinition

NEEDS_CODE = re.compile(
    "return a range|filter the output|cache key|offer (a|one) |refresh the cache|breakpoint|define the tools"
    "|allow parallel|in code|answer a repeat|make the error|append to the prompt|load tools on demand",
    re.IGNORECASE,
)


def oversized(harness, tool, **args):
    return run(call(1000, act(tool, "x" * 22_000, **args)), call(6500), harness=harness)


def missed(harness, *actions, time=10, long=0, model="cached", **fields):
    write = 10_000 if model == "cached" else 0
    first = call(10_000, *actions, write=write, long=long, model=model, time=0)
    return run(first, call(11_000, write=write, long=long, model=model, time=time), harness=harness, **fields)


def again(harness, *actions):
    return run(*(call(9000 + 100 * n, action) for n, action in enumerate(actions)), call(9900), harness=harness)


def leaky_runs(harness):
    """One run for each cause that has a fix in code."""
    return [
        oversized(harness, "search", query="a"),
        oversized(harness, "Bash", command="cat big.log"),
        missed(harness),
        missed(harness, time=960),
        missed(harness, model="automatic"),
        missed(harness, act("ToolSearch")),
        missed(harness, *[act("Read")] * 10),
        run(call(10_000, model="cached"), call(11_000, model="cached"), harness=harness),
        again(harness, act("Read", file_path="a"), act("Read", file_path="a")),
        again(harness, act("Edit", file_path="a"), act("Edit", file_path="b")),
        again(harness, *[act("Bash", command="sleep 5")] * 2),
        again(harness, *[act("Bash", "no", failed=True, command="make")] * 3),
    ]


@pytest.mark.parametrize("harness", ["claude-code", "codex-exec", "gemini-cli", "opencode", "pi", "openhands"])
def test_nobody_is_told_to_change_code_that_is_not_theirs(harness):
    for own, theirs in zip(leaky_runs("api-log"), leaky_runs(harness), strict=True):
        assert any(NEEDS_CODE.search(advice.fix) or "unchanged" in advice.fix for advice in advice_for(own))
        for advice in advice_for(theirs):
            assert not NEEDS_CODE.search(advice.fix)
            assert len(advice.fix) <= 95
            assert printable(advice.fix) == advice.fix


@pytest.mark.parametrize(
    ("leaky", "words"),
    [
        (oversized("claude-code", "Read"), "with CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS"),
        (oversized("claude-code", "mcp__db__dump"), "with MAX_MCP_OUTPUT_TOKENS"),
        (oversized("claude-code", "Bash", command="pytest"), "bashOutputMaxChars, but a longer output then loses"),
        (oversized("claude-code", "Grep"), "Claude Code has no known setting"),
        (oversized("codex", "exec"), "with tool_output_token_limit"),
        (oversized("gemini-cli", "run_shell_command", command="ls"), "with tools.truncateToolOutputThreshold"),
        (oversized("gemini-cli", "read_file"), "Gemini CLI has no known setting"),
    ],
)
def test_a_cap_names_the_key_for_that_tool(leaky, words):
    assert words in of_kind("oversized_results", leaky)[0].fix


@pytest.mark.parametrize(
    ("leaky", "opening"),
    [
        (missed("claude-code", time=960), "promptCacheTtl "),
        (missed("claude-code", time=960, parent_id="main"), "subagentPromptCacheTtl "),
        (missed("claude-code", time=5400, long=10_000), "Claude Code has no known setting"),
        (missed("codex", time=960), "Codex has no known setting"),
    ],
)
def test_a_pause_names_the_longer_lifetime_only_if_there_is_one_left(leaky, opening):
    assert of_kind("cache_misses", leaky)[0].fix.startswith(opening)


@pytest.mark.parametrize(
    ("harness", "tool", "fix"),
    [
        ("claude-code", "Workflow", "Remove `Workflow` with permissions.deny."),
        ("gemini-cli", "glob", "Gemini CLI has no known setting that safely removes `glob`."),
        ("codex", "mcp__db__dump", "Remove `dump` with mcp_servers.NAME.disabled_tools."),
    ],
)
def test_unused_tools_name_the_key_that_removes_them(harness, tool, fix):
    offered = run(call(1500), call(1600), harness=harness, tools=(ToolDefinition(tool, 4000),))
    assert [advice.fix for advice in of_kind("fixed_overhead", *[offered] * 3)] == [fix]


def test_a_mixed_bill_gives_each_harness_its_own_fix():
    claude, codex = oversized("claude-code", "Bash", command="ls"), oversized("codex", "exec_command", cmd="ls")
    [advice] = of_kind("oversized_results", claude, codex, codex)
    assert advice.fix.startswith("In Codex, cap `ls` with tool_output_token_limit. In Claude Code, cap commands with")
    [advice] = of_kind("oversized_results", claude, *[codex] * 6)
    assert advice.fix == "In Codex, cap `ls` with tool_output_token_limit."


def test_a_request_log_of_claude_code_gets_its_settings():
    logged = replace(oversized("api-log", "Read"), system="You are Claude Code, Anthropic's official CLI for Claude.")
    assert "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS" in of_kind("oversized_results", logged)[0].fix
