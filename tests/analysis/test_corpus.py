"""Known figures for real traces."""

import pytest

import tokentax
from tokentax.analysis.omitted import omitted_of
from tokentax.analysis.settings import Settings
from tokentax.analysis.totals import totals_of
from tokentax.analysis.traces import load_traces
from tokentax.mine.agents import find_agents
from tokentax.planning.pricer import Pricer
from tokentax.planning.setups import setups_of


def test_a_real_support_agent(corpus):
    result = tokentax.analyze(corpus / "tau2-retail")
    assert (result.totals.runs, result.totals.calls) == (40, 476)
    assert 0.17 < result.savings.calls / result.totals.calls < 0.36
    sure = [rule.held_out for rule in result.rules if rule.counted and rule.kind in ("fixed", "likely")]
    assert sum(each.hits for each in sure) >= 0.9 * sum(each.fired for each in sure) > 0


def test_real_counts_that_were_logged_too_early(corpus):
    traces = load_traces([corpus / "long-claude-200k"], Settings())
    assert 0.05 < omitted_of(traces).output_usd / totals_of(traces).cost_usd < 0.1


@pytest.mark.parametrize("folder", ["api-logs", "mini-swe-v1", "retail-gpt5mini"])
def test_real_counts_that_are_right(corpus, folder):
    assert omitted_of(load_traces([corpus / folder], Settings())).undercounted_calls == 0


def test_undoing_real_compactions_and_making_them_again_gives_the_logged_bill(corpus):
    """Codex compacts at 90% of a window of 272,000 tokens."""
    traces = load_traces([corpus / "long-codex"], Settings())
    [setup] = setups_of(find_agents(traces.runs, traces.tasks, traces.bill), traces.tasks, traces.bill)
    pricer = Pricer(setup, {}, {})
    logged = sum(map(len, pricer.compactions.values()))
    assert sum(len(pricer.undone(run, 244_800)) for run in setup.runs) > 0.7 * logged
    again = pricer.total(setup.runs, {"compaction": 244_800})
    assert again.compactions == pytest.approx(logged, rel=0.2)
    assert abs(again.usd) < 0.03 * setup.usd
