"""Whatever the runs, the tree and every grouping add up to the bill."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.planning.test_properties import any_run
from tests.sessions import analyzer_for
from tokentax.analysis.settings import Settings
from tokentax.analysis.totals import totals_of
from tokentax.analysis.traces import load_traces
from tokentax.ingest.building.calls import new_action
from tokentax.profile.groups import Groups
from tokentax.profile.keys import CALL_KEYS, RESULT_KEYS
from tokentax.profile.tree import pruned, tree_of
from tokentax.report.profile.folded import folded_stacks
from tokentax.report.quoting import label_text
from tokentax.table.records import Call, ToolDefinition, Usage

REQUESTS = [
    ("Read", {"file_path": "/app/a.py"}),
    ("Read", {}),
    ("Bash", {"command": "cat a.py"}),
    ("Bash", {"command": "make test"}),
    ("mcp__crm__find", {}),
]
TOOLS = [ToolDefinition("Read", 900), ToolDefinition("Bash"), ToolDefinition("mcp__crm__find", 70_000)]
sizes = st.integers(0, 90_000)


@st.composite
def any_call(draw, call):
    def actions():
        requests = draw(st.lists(st.sampled_from(REQUESTS), max_size=3))
        return tuple(replace(new_action("", *request), result="ok", result_chars=draw(sizes)) for request in requests)

    return replace(
        call,
        model=draw(st.sampled_from([call.model, "gpt-5", "unpriced", None])),
        usage=replace(call.usage, reasoning_tokens=draw(st.integers(0, call.usage.output_tokens))),
        logged_cost_usd=draw(st.sampled_from([None, 0.25])),
        web_searches=draw(st.integers(0, 1)),
        user_chars=draw(sizes),
        actions=actions(),
        rule_turns=(actions(),) * draw(st.integers(0, 1)),
        tags=draw(st.sampled_from([(), (("user", "ann"),), (("user", "bo"),)])),
    )


@st.composite
def any_runs(draw):
    runs = []
    for number, run in enumerate(draw(st.lists(any_run(), min_size=1, max_size=3))):
        side = Call("log", 1, model="gpt-5", usage=Usage(500, 50), purpose="compaction")
        fields = {
            "calls": tuple(draw(any_call(call)) for call in run.calls),
            "side_calls": (side,) * draw(st.integers(0, 1)),
            "parent_id": draw(st.sampled_from([None, "0"])) if number else None,
            "project": draw(st.sampled_from([None, "/app", "/other"])),
            "system_chars": draw(sizes),
            "tools": tuple(draw(st.sets(st.sampled_from(TOOLS)))),
            "carries_reasoning": draw(st.booleans()),
        }
        runs.append(replace(run, id=str(number), **fields))
    return runs


def check_node(node):
    assert min(node.first_usd, node.reread_usd) >= -1e-9
    assert node.first_usd + node.reread_usd == pytest.approx(node.usd)
    if node.children:
        assert sum(child.usd for child in node.children) == pytest.approx(node.usd)
        assert sum(child.reread_usd for child in node.children) == pytest.approx(node.reread_usd)
    for child in node.children:
        check_node(child)


def check_sums(traces):
    totals, groups = totals_of(traces), Groups(traces, label_text)
    tree = tree_of(groups.items, label_text)
    assert (tree.usd, tree.reread_usd) == pytest.approx((totals.cost_usd, totals.reread_usd), abs=1e-9)
    assert tree.tokens == totals.input_tokens + totals.output_tokens
    check_node(tree)
    check_node(pruned(tree, (2, 1, 1)))
    for key in (*CALL_KEYS, *RESULT_KEYS, "tag:user"):
        assert sum(group.usd for group in groups.by(key)) == pytest.approx(totals.cost_usd, abs=1e-9), key
    weights = [int(line.rpartition(" ")[2]) for line in folded_stacks(tree, priced=True).splitlines()]
    assert sum(weights) == pytest.approx(totals.cost_usd * 1e6, abs=1)


@given(any_runs())
def test_any_runs_add_up(runs):
    check_sums(analyzer_for(runs).traces)


@pytest.mark.parametrize("folder", ["long-codex", "claude-code", "api-logs", "spans", "gemini-cli", "swe-agent"])
def test_real_traces_add_up(corpus, folder):
    check_sums(load_traces([corpus / folder], Settings()))
