import pytest

from tests.report.html.pages import analyzer_of_runs, call_of, fetch_ahead, run_of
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


def test_side_calls_come_last_and_an_unpriced_call_has_no_cost(tmp_path):
    run = run_of("a", [call_of(model="mystery")], side_calls=[call_of(purpose="compaction")])
    first, second = show_run(analyzer_of_runs(tmp_path, [run]), run).calls
    assert (first.usd, first.usd_after) == (None, None)
    assert (second.call, second.label, second.purpose, second.usd) == (2, "side", "compaction", pytest.approx(0.001))
