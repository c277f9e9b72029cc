"""What holds for all kinds together: ranking, trivia, overlaps and wording."""

import pytest

from tests.advise.logs import act, advice_for, call, run
from tokentax.advise import advise
from tokentax.advise.leak import code, listed
from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import load_traces
from tokentax.files import bundled
from tokentax.harnesses import harness_type
from tokentax.prices import load_prices, make_bill


def dump():
    return act("bash", "x" * 22_000, command="cat big.log")


def leaky(model="flat"):
    """A prefix worth 3 x 1,000, a result worth 2 x 4,000 and a to-do turn worth 9,500, in tokens."""
    return run(call(4000, dump(), model=model), call(9500, act("TodoWrite"), model=model), call(9500, model=model))


def overlaps(*runs, **options):
    return {each.kind: each.overlaps for each in advice_for(*runs, **options)}


def test_no_runs_give_no_advice():
    assert advise([], make_bill([], load_prices())) == []


def test_the_dearest_comes_first():
    found = [(each.kind, round(each.usd * 1e6)) for each in advice_for(leaky())]
    assert found == [("batchable_steps", 9500), ("oversized_results", 8000), ("fixed_overhead", 3000)]


def test_unpriced_calls_are_ranked_alike_and_show_no_dollars():
    found = advice_for(leaky("unheard-of"))
    assert [each.kind for each in found] == ["batchable_steps", "oversized_results", "fixed_overhead"]
    assert not any(each.usd or "$" in each.evidence[0].note for each in found)


def test_trivia_is_left_out():
    essay = run(call(100, out=170_000))  # Half a percent of the bill is now 8,615.
    assert [each.kind for each in advice_for(leaky(), essay, run(call(0)))] == ["batchable_steps"]


def test_a_dropped_call_overlaps_with_what_shrinks_its_prompt():
    assert overlaps(leaky()) == {
        "batchable_steps": ["fixed_overhead", "oversized_results"],
        "oversized_results": ["batchable_steps"],
        "fixed_overhead": ["batchable_steps"],
    }


@pytest.mark.parametrize(("removed", "expected"), [(0, []), (2, ["rules"]), (4, [])], ids=["before", "in", "after"])
def test_rules_overlap_only_where_they_remove_a_call_that_carries_the_tokens(removed, expected):
    calls = call(900), call(1000, dump()), call(6500), call(1000, reset="compaction"), call(1000)
    assert overlaps(run(*calls), removed=[removed]) == {"oversized_results": expected}


def test_evidence_is_the_twenty_dearest_calls():
    [advice] = advice_for(*(run(call(1000, dump()), *[call(6500) for _ in range(1 + n)]) for n in range(9)))
    assert [each.run_id for each in advice.evidence] == [f"r{n}" for n in range(8, -1, -1)]
    [advice] = advice_for(*(run(call(1000, dump()), call(6500)) for _ in range(25)))
    assert (advice.calls, len(advice.evidence)) == (25, 20)


def test_a_secret_is_masked_before_a_name_is_cut():
    assert "Ab3d" not in code("$ deploy-with sk-ant-api03-" + "Ab3dEf9h" * 8)


def test_names_are_short():
    assert code("mcp__tracker__list_issues") == "`list_issues`"
    assert listed(["$ cat", "Read", "Grep"]) == "`cat`, `Read` and others"


def check_sound(path):
    analyzers = [Analyzer(load_traces([path], Settings(cheap_model="gpt-5-nano"))) for _ in range(2)]
    assert analyzers[0].advice == analyzers[1].advice
    for advice in analyzers[0].advice:
        assert advice.usd < analyzers[0].totals.cost_usd
        assert len(advice.summary) <= 115
        harnesses = set(map(harness_type, analyzers[0].traces.runs))
        assert len(advice.fix) <= (95 if len(harnesses) == 1 else 220)
    return {advice.kind for advice in analyzers[0].advice if advice.usd > 0}


def test_the_samples_get_sound_advice():
    """Beside the long sessions' bill, the short runs' leaks are too small to show, so they are read apart too."""
    samples = bundled("sample_logs")
    kinds = set().union(*(check_sound(samples / name) for name in ("", "build-agent", "support-agent.jsonl")))
    assert kinds >= {"cache_misses", "fixed_overhead", "oversized_results", "copying"}


@pytest.mark.parametrize("folder", ["mini-swe-v2", "claude-code", "codex"])
def test_real_coding_agents_get_several_kinds(corpus, folder):
    assert len(check_sound(corpus / folder)) >= 3
