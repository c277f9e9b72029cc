"""A prefetch rule on single runs, with the tokens worked out on paper. A reply is 60 tokens."""

import pytest

from tests.synthetic import Script, analyzer_of, fetch_each
from tokentax.backtest.play import play
from tokentax.backtest.score import Charges, MedianSizes, Score, score_run
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Matcher
from tokentax.engine.steps import Request

PUPS = fetch_each("list_pups", "get_pup")


@pytest.fixture
def backtest(tmp_path):
    def run(script, *rules):
        traces = analyzer_of(tmp_path, [script]).traces
        timeline, matcher = Timeline(traces.runs[0]), Matcher(rules or [PUPS])
        return score_run(play(timeline, matcher), "task", Charges(matcher, MedianSizes([timeline])), traces.bill)

    return run


def listing(*pups):
    return Script("Go.").call("list_pups", {}, list(pups))


def test_an_early_result_is_charged_its_extra_reads(backtest):
    outcome = backtest(listing("a").reply().user("And?").call("get_pup", {"id": "a"}, tokens=500).reply())
    # The removed call read 3,320, its reply leaves the last prompt, and the first reply now reads 500 more.
    assert (outcome.savings.calls, outcome.savings.input_tokens) == (1, 3320 + 60 - 500)


def test_an_unused_fetch_is_charged_at_the_median_size(backtest):
    script = listing("a", "b", "c", "unused")
    for pup, tokens in (("a", 100), ("b", 200), ("c", 900)):
        script.call("get_pup", {"id": pup}, tokens=tokens)
    outcome = backtest(script.reply().user("Thanks.").reply())
    assert outcome.savings.input_tokens == 3160 + 3320 + 3580 + 2 * (3 * 60 - 200)
    assert (outcome.scores["get_pup"].fired, outcome.scores["get_pup"].hits) == (4, 3)


def test_a_repeated_request_stays_with_the_model(backtest):
    outcome = backtest(listing("a").call("get_pup", {"id": "a"}).call("get_pup", {"id": "a"}).reply())
    assert list(outcome.played.removed) == [1]


@pytest.mark.parametrize(("between", "removed"), [("get_weather", 1), ("update_den", 0), ("frobnicate", 0)])
def test_a_write_or_unknown_action_makes_a_fetch_stale(backtest, between, removed):
    assert backtest(listing("a").call(between, {}).call("get_pup", {"id": "a"}).reply()).savings.calls == removed


@pytest.mark.parametrize("wait", ["wait", "BashOutput", "TaskOutput", "write_stdin", "poll_job"])
def test_a_wait_makes_a_fetch_stale(backtest, wait):
    assert backtest(listing("a").call(wait, {}).call("get_pup", {"id": "a"}).reply()).savings.calls == 0


def test_a_second_poll_is_no_repeat_of_a_fresh_read(tmp_path):
    poll = "write_stdin", {"session_id": 7}
    [run] = analyzer_of(tmp_path, [Script("Go.").call(*poll).call(*poll).reply()]).traces.runs
    assert list(Timeline(run).find_while_fresh(Request(*poll), 0)) == [(0, 0)]


def test_a_call_with_an_uncovered_action_stays(backtest):
    outcome = backtest(listing("a").parallel(("get_pup", {"id": "a"}, "x"), ("get_weather", {}, "x")).reply())
    assert (outcome.savings.calls, outcome.savings.input_tokens) == (0, -100)


def test_the_last_call_of_a_run_stays(backtest):
    assert backtest(listing("a").call("get_pup", {"id": "a"})).savings.calls == 0


def test_two_rules_that_cover_one_call_save_it_once(backtest):
    script = listing("a").parallel(("get_pup", {"id": "a"}, "x"), ("get_toy", {"id": "a"}, "x")).reply()
    outcome = backtest(script, PUPS, fetch_each("list_pups", "get_toy"))
    assert (outcome.savings.calls, outcome.savings.input_tokens) == (1, 3160 + 60)


def test_an_unused_fetch_is_charged_for_the_fetches_that_it_would_set_off(backtest):
    script = listing("a", "unused").call("get_pup", {"id": "a"}, ["t1", "t2"], tokens=100)
    script.call("get_toy", {"id": "t1"}, tokens=300).call("get_toy", {"id": "t2"}, tokens=300).reply()
    outcome = backtest(script, PUPS, fetch_each("get_pup", "get_toy"))
    assert outcome.savings.input_tokens == 3160 + 3320 + 3680 + 3 * 60 - (100 + 2 * 300)


def test_the_matcher_is_never_shown_a_result_before_it_is_made(backtest, monkeypatch):
    seen = []
    match = Matcher.match

    def spy(self, history):
        seen.append([step.text for turn in history for step in turn.steps])
        return match(self, history)

    monkeypatch.setattr(Matcher, "match", spy)
    monkeypatch.setattr(Matcher, "awaits", lambda *_: True)  # So that it is asked after every turn.
    backtest(listing("a").call("get_fact", {}, "fact").call("get_pup", {"id": "a"}, "pup").reply())
    assert seen[:4] == [["Go."], ["Go.", '["a"]'], ["Go.", '["a"]', "pup"], ["Go.", '["a"]', "pup", "fact"]]


def test_the_lower_bound_counts_tasks_and_not_fires():
    assert Score(200, 200, tasks=set(range(20))).lower_bound == pytest.approx(20 / (20 + 1.645**2))
