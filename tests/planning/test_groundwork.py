"""Work that is done ahead of mining changes no plan."""

import pickle

from tests.sessions import analyzer_for, sessions
from tests.synthetic import analyzer_of, scripts_of, word
from tokentax.mine.agents import find_agents
from tokentax.planning.plans import groundwork_of, searched_plan
from tokentax.planning.request import Request


def plan_on_groundwork(analyzer):
    traces = analyzer.traces
    shared = traces.tasks, traces.bill, Request(), None
    groundwork = groundwork_of(find_agents(traces.runs, traces.tasks, traces.bill), *shared)
    return searched_plan(analyzer.agents, *shared, pickle.loads(pickle.dumps(groundwork)))


def build_and_read_much(script, rng, number):
    for _ in range(4):
        script.sh(f"make build TARGET={word(rng)}", "compiled").sh("make test", "all passed")
        script.call("read_file", {"path": word(rng)}, word(rng), tokens=30_000)


def test_without_rules_the_groundwork_is_the_plan():
    analyzer = analyzer_for(sessions(steps=150, result_tokens=1900))
    assert analyzer.plan.changes
    assert plan_on_groundwork(analyzer) == analyzer.plan


def test_with_rules_only_its_curve_and_other_models_are_kept(tmp_path):
    analyzer = analyzer_of(tmp_path, scripts_of(build_and_read_much, runs=12))
    assert analyzer.plan.curves
    assert "rules" in [change.kind for change in analyzer.plan.changes]
    assert plan_on_groundwork(analyzer) == analyzer.plan
