"""Telling agents apart where the log shows neither a system prompt nor tool definitions."""

from msgspec.structs import replace

from tests.synthetic import analyzer_of, scripts_of, word
from tokentax.mine.agents import find_agents
from tokentax.table.records import ToolDefinition


def sizes(folder, *groups):
    scripts = [script for seed, act in enumerate(groups) for script in scripts_of(act, 20 + seed, seed)]
    traces = analyzer_of(folder, scripts).traces
    return sorted(len(agent.runs) for agent in find_agents(traces.runs, traces.tasks, traces.bill))


def using(*tools, opening=3000):
    def act(run, rng, _):
        run.size = opening
        for tool in tools:
            run.call(tool, {"q": word(rng)})

    return act


def test_by_tools_that_never_meet(tmp_path):
    assert sizes(tmp_path, using("get_otter", "feed"), using("get_invoice", "refund")) == [20, 21]


def test_by_the_size_of_the_first_prompt(tmp_path):
    assert sizes(tmp_path, using("get_otter"), using("get_otter", opening=9000)) == [20, 21]


def test_by_a_tool_that_drives_the_run(tmp_path):
    assert sizes(tmp_path, using("get_otter", "feed"), using("step", "get_otter", "step", "feed", "step")) == [20, 21]


def test_two_ways_into_the_same_work_are_one_agent(tmp_path):
    assert sizes(tmp_path, using("find_by_tag", "get_otter"), using("find_by_name", "get_otter")) == [41]


def test_deferred_tools_do_not_set_runs_apart(tmp_path):
    traces = analyzer_of(tmp_path, scripts_of(using("get_otter"), 20, 0)).traces
    runs = [replace(run, tools=(ToolDefinition("feed", deferred=True),)) for run in traces.runs[:10]]
    assert len(find_agents(runs + traces.runs[10:], traces.tasks, traces.bill)) == 1
