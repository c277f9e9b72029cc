import pytest

from tests.report.html.pages import analyzer_of_runs, call_of, eventful_run, fetch_ahead, run_of
from tests.synthetic import analyzer_of, scripts_of
from tokentax.report.run_view import show_run


def test_a_fetch_shows_where_it_is_first_paid_for(tmp_path):
    analyzer = analyzer_of(tmp_path, scripts_of(fetch_ahead))
    used, wasted = (show_run(analyzer, analyzer.traces.runs[number]).calls for number in (0, 4))
    assert [call.label for call in used] == ["decision", "final", "fixed", "final"]
    assert [[made.stands_in_for for made in call.rule_actions] for call in used] == [[], [3], [], []]
    assert [[made.stands_in_for for made in call.rule_actions] for call in wasted] == [[], [None], []]
    assert (used[1].input_tokens, used[1].input_tokens_after) == (3160, 3260)
    assert used[2].user == "The last one."


def test_the_runs_differences_add_up_to_the_headline(tmp_path):
    analyzer = analyzer_of(tmp_path, scripts_of(fetch_ahead))
    runs = [show_run(analyzer, run).run for run in analyzer.traces.runs]
    assert sum(run.before.calls - run.after.calls for run in runs) == 16
    assert sum(run.before.usd - run.after.usd for run in runs) == pytest.approx(analyzer.savings.usd)


def test_a_miss_has_its_cause_and_a_large_result_its_cost(tmp_path):
    run = eventful_run()
    calls = show_run(analyzer_of_runs(tmp_path, [run]), run).calls
    missed = {call.call: (call.cache_miss.cause, call.cache_miss.tokens) for call in calls if call.cache_miss}
    assert missed == {20: ("idle", 31_700)}
    large = {call.call: call.actions[0].large_result_usd for call in calls if call.actions[0].large_result_usd}
    # Calls 6 and 20 write it at $3.75 a million, and the 22 others before the compaction read it at $0.30.
    assert large == {5: pytest.approx(0.02 * (2 * 3.75 + 22 * 0.30))}
    interrupted = {call.call: call.interruptions for call in calls if call.interruptions}
    assert interrupted == {20: ("a pause of 20 min",), 30: ("the history was compacted or cleared",)}


def test_side_calls_come_last_and_an_unpriced_call_has_no_cost(tmp_path):
    run = run_of("a", [call_of(model="mystery")], side_calls=[call_of(purpose="compaction")])
    first, second = show_run(analyzer_of_runs(tmp_path, [run]), run).calls
    assert (first.usd, first.usd_after) == (None, None)
    assert (second.call, second.label, second.purpose, second.usd) == (2, "side", "compaction", pytest.approx(0.001))
