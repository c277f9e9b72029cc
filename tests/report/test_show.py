import pytest
from rich.console import Console

from tests.report.html.pages import analyzer_of_runs, call_of, eventful_run, family_runs
from tokentax.errors import TokentaxError
from tokentax.report.run_view import show_run
from tokentax.report.show import find_run, render_run
from tokentax.table.records import Run


@pytest.fixture
def traces(tmp_path):
    runs = [
        Run("abc", "synthetic", "logs/monday/one.jsonl", calls=[call_of(tokens=1000)], task="refund"),
        Run("abcd", "synthetic", "logs/tuesday/one.jsonl", calls=[call_of(tokens=3000)], task="refund"),
        Run("xyz", "synthetic", "logs/two.jsonl", calls=[call_of(tokens=2000)], task="exchange"),
        Run("xyz/child", "synthetic", "logs/two.jsonl", calls=[call_of(tokens=500)], parent_id="xyz"),
    ]
    return analyzer_of_runs(tmp_path, runs).traces


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("abc", "abc"),
        ("x", "xyz"),
        ("xyz/c", "xyz/child"),
        ("exchange", "xyz"),
        ("two", "xyz"),
        ("two.jsonl", "xyz"),
        ("tuesday/one.jsonl", "abcd"),
        ("./logs/monday/one.jsonl", "abc"),
    ],
)
def test_ways_to_name_a_run(traces, wanted, found):
    assert find_run(traces, wanted).id == found


@pytest.mark.parametrize("wanted", ["ab", "refund", "one.jsonl"])
def test_an_ambiguity_lists_its_candidates_dearest_first(traces, wanted):
    with pytest.raises(TokentaxError) as caught:
        find_run(traces, wanted)
    assert str(caught.value).splitlines() == [
        f"{wanted!r} matches 2 runs; name one by its id. Dearest first:",
        "abcd · $0.00300 · 1 call · task refund · one.jsonl",
        "abc · $0.00100 · 1 call · task refund · one.jsonl",
    ]


def test_candidates_are_ranked_with_their_subagents(tmp_path):
    with pytest.raises(TokentaxError) as caught:
        find_run(analyzer_of_runs(tmp_path, family_runs()).traces, "nope")
    assert str(caught.value).splitlines()[1].startswith("lead · $0.00600 with 3 subagents · 1 call")


def test_a_cache_miss_and_a_large_result_are_labelled(tmp_path, capsys):
    run = eventful_run()
    render_run(show_run(analyzer_of_runs(tmp_path, [run]), run), Console(width=80))
    text = " ".join(capsys.readouterr().out.split())
    assert "cache miss: paid again for 31.7k tokens after a pause that outlasted the cache" in text
    assert "→ 20k tokens, went on to cost $0.282: ok" in text
    assert "(a pause of 20 min) 20 decision" in text


def test_a_miss_lists_the_dearest_runs(traces):
    with pytest.raises(TokentaxError, match="no run matches 'nope'") as caught:
        find_run(traces, "nope")
    assert [line.split()[0] for line in str(caught.value).splitlines()[1:]] == ["abcd", "xyz", "abc", "xyz/child"]
