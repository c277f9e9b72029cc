"""The profile of small synthetic runs, worked out on paper."""

import pytest
from msgspec.structs import replace

from tests.report.html.pages import analyzer_of_runs, run_of
from tokentax.profile.groups import Groups
from tokentax.profile.ledger import result_costs
from tokentax.profile.tree import pruned, tree_of
from tokentax.table.records import Action, Call, ToolDefinition, Usage


def read(path, chars=40_000):
    return Action("", "Read", "Read", {"file_path": path}, "read", "text", chars - 1)


def call(prompt, cached=0, *actions, output=100, reasoning=0, **fields):
    """At `cached` prices, a million tokens cost $3.75 to write, $0.30 to read and $15 as output."""
    usage = Usage(prompt, output, cached, prompt - cached, reasoning_tokens=reasoning)
    return Call("log", 1, model="cached", usage=usage, actions=actions, **fields)


def profile(folder, *calls, **fields):
    groups = Groups(analyzer_of_runs(folder, [run_of("a", calls, **fields)]).traces, str)
    return groups, tree_of(groups.items, str)


def at(node, *names):
    for name in names:
        [node] = [child for child in node.children if child.name == name]
    return node


def micros(node):
    return pytest.approx((node.first_usd * 1e6, node.reread_usd * 1e6))


def test_each_segment_pays_once_to_be_written_and_then_for_every_read(tmp_path):
    _, tree = profile(
        tmp_path,
        call(2100, 0, read("a.py"), user_text="Go.", user_chars=400),
        call(12_200, 2100, read("b.py", 4000)),
        call(13_300, 12_200),
    )
    assert micros(at(tree, "Fixed prefix")) == (2000 * 3.75, 2 * 2000 * 0.3)
    assert micros(at(tree, "User's messages")) == (100 * 3.75, 2 * 100 * 0.3)
    assert micros(at(tree, "Tool results", "Read", "a.py")) == (10_000 * 3.75, 10_000 * 0.3)
    assert micros(at(tree, "Tool results", "Read", "b.py")) == (1000 * 3.75, 0)
    assert micros(at(tree, "Model's output", "tool calls", "calling Read")) == (200 * (15 + 3.75), 100 * 0.3)
    assert micros(at(tree, "Model's output", "replies")) == (100 * 15, 0)
    assert at(tree, "Tool results", "Read", "a.py").tokens == 20_000
    assert "Unexplained" not in [child.name for child in tree.children]


def test_a_miss_is_charged_to_what_was_paid_for_again(tmp_path):
    _, tree = profile(tmp_path, call(2000, 0, read("a.py")), call(12_100, 2000), call(12_200, 7100))
    assert micros(at(tree, "Fixed prefix")) == (2000 * 3.75, 2 * 2000 * 0.3)
    assert micros(at(tree, "Tool results")) == (10_000 * 3.75, 5000 * 0.3 + 5000 * 3.75)


def test_a_result_stops_costing_at_a_compaction(tmp_path):
    calls = call(2000, 0, read("a.py")), call(12_100, 2000), call(3000, 2000, reset="compaction"), call(3100, 3000)
    _, tree = profile(tmp_path, *calls)
    assert micros(at(tree, "Tool results")) == (10_000 * 3.75, 0)
    assert micros(at(tree, "Summaries")) == (1000 * 3.75, 1000 * 0.3)


def test_a_result_that_was_cut_down_costs_what_is_left(tmp_path):
    _, tree = profile(tmp_path, call(2000, 0, read("a.py"), output=0), call(12_000, 2000, output=0), call(4000, 2000))
    assert micros(at(tree, "Tool results")) == (10_000 * 3.75, 2000 * 3.75)


def test_growth_that_no_text_explains_is_a_node_of_its_own(tmp_path):
    _, tree = profile(tmp_path, call(2000, 0, read("a.py", 401)), call(7100, 2000))
    assert (at(tree, "Tool results").tokens, at(tree, "Unexplained", "added between calls").tokens) == (100, 4900)


@pytest.mark.parametrize(("carried", "resent"), [(True, 60), (False, 0)])
def test_reasoning_is_read_again_only_where_it_is_sent_back(tmp_path, carried, resent):
    _, tree = profile(tmp_path, call(2000, reasoning=60), call(2040 + resent, 2000), carries_reasoning=carried)
    assert micros(at(tree, "Model's output", "reasoning")) == (60 * 15 + resent * 3.75, 0)


def test_the_prefix_splits_by_server_and_a_server_pays_for_its_definitions_and_results(tmp_path):
    tools = ToolDefinition("mcp__crm__find", 2000), ToolDefinition("mcp__crm__add", 1000), ToolDefinition("Read", 1000)
    found = replace(read("", 4000), tool="mcp__crm__find", name="mcp__crm__find")
    groups, tree = profile(tmp_path, call(2500, 0, found), call(3600, 2500), system_chars=4000, tools=tools)
    prefix = at(tree, "Fixed prefix")
    assert [(child.name, child.tokens) for child in prefix.children] == [
        ("system prompt", 2500),
        ("tool definitions", 2500),
    ]
    defining = at(prefix, "tool definitions", "MCP server crm")
    assert defining.usd == pytest.approx(prefix.usd * 3 / 8)
    server, *others = groups.by("server")
    assert (server.name, server.usd) == ("crm", pytest.approx(defining.usd + 1000 * 3.75e-6))
    assert all(group.other for group in others)


def test_the_part_of_a_prefix_that_the_log_does_not_hold_is_not_blamed_on_the_rest(tmp_path):
    _, tree = profile(tmp_path, call(10_000), system_chars=4000)
    sizes = {child.name: child.tokens for child in at(tree, "Fixed prefix").children}
    assert sizes == {"system prompt": 1000, "not itemised in the log": 9000}


def test_a_step_has_one_cost(tmp_path):
    groups, tree = profile(tmp_path, call(2000, 0, read("a.py")), call(12_100, 2000), call(12_200, 12_100))
    [run] = groups.traces.runs
    [cost] = result_costs(run, groups.traces.bill).values()
    assert cost.usd == at(tree, "Tool results", "Read").usd == groups.by("tool")[0].usd == groups.by("file")[0].usd


def test_pruning_keeps_the_sum(tmp_path):
    reads = [read(f"{number}.py", 400 * number) for number in range(1, 9)]
    _, tree = profile(tmp_path, call(2000, 0, *reads), call(5700, 2000))
    kept = at(pruned(tree, (9, 9, 2)), "Tool results", "Read")
    assert [(child.name, child.tokens) for child in kept.children] == [("8.py", 800), ("7.py", 700), ("6 more", 2100)]
