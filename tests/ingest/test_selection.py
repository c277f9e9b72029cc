from datetime import UTC, datetime

import pytest

from tests.ingest.samples import inputs, jsonl, transcript
from tokentax.errors import TokentaxError
from tokentax.ingest import Selection, read_traces
from tokentax.ingest.selection import select
from tokentax.table.records import Call, Run, Usage

NOON = 1_772_366_400  # 2026-03-01T12:00Z
HOUR = 3600


def runs():
    def calls(*times):
        return [Call("f", 1, usage=Usage(100), time=time) for time in times]

    return [
        Run("a", "codex", "f", calls=calls(NOON, NOON + HOUR), project="/src/Shop", logged_cost_usd=4.0),
        Run("b", "codex", "f", calls=calls(NOON), parent_id="a"),
        Run("c", "claude-code", "g", calls=calls(None, None), project="/src/blog"),
    ]


@pytest.mark.parametrize(
    ("text", "since", "until"),
    [
        ("2026-03-01", NOON - 12 * HOUR, NOON + 12 * HOUR),
        ("20260301", NOON - 12 * HOUR, NOON + 12 * HOUR),
        ("2026-03-01 12:00", NOON, NOON),
        ("2026-03-01T12:00+01:00", NOON - HOUR, NOON - HOUR),
        ("12h", NOON - 12 * HOUR, NOON - 12 * HOUR),
        ("7d", NOON - 168 * HOUR, NOON - 168 * HOUR),
    ],
)
def test_times_are_parsed(text, since, until):
    now = datetime.fromtimestamp(NOON, UTC)
    assert (Selection.parse(since=text, now=now).since, Selection.parse(until=text, now=now).until) == (since, until)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "01/02/2026"}, "--since '01/02/2026' is not a date"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, "is not before --until"),
        ({"harness": "cursor"}, "Found: claude-code, codex"),
        ({"project": "wiki"}, "Found: /src/Shop, /src/blog"),
        ({"since": "2027-01-01"}, "The calls run from 2026-03-01 to 2026-03-01"),
        ({"since": "7d", "harness": "claude-code"}, "These logs have no times"),
    ],
)
def test_bad_options_and_empty_selections_say_why(options, message):
    with pytest.raises(TokentaxError, match=message):
        select(runs(), Selection.parse(**options), [])


def test_harness_and_project():
    assert [run.id for run in select(runs(), Selection(harness="Claude Code"), [])] == ["c"]
    assert [run.id for run in select(runs(), Selection(project="shop/"), [])] == ["a", "b"]


def test_a_format_selects_all_its_agents():
    found = [Run(name, name, "f") for name in ("atif:My_Agent", "atif:other", "atif-like")]
    assert len(select(found, Selection(harness="atif"), [])) == 2
    assert len(select(found, Selection(harness="atif:My_Agent"), [])) == 1


def test_a_period_cuts_runs_and_says_what_has_no_time():
    notes = []
    (run,) = select(runs(), Selection(since=NOON + 1), notes)
    assert ([call.time for call in run.calls], run.logged_cost_usd) == ([NOON + HOUR], 2.0)
    assert [(item.path, item.message) for item in notes] == [
        ("g", "left out of the chosen period: 2 calls have no time")
    ]


def test_a_copy_under_a_later_time_does_not_bring_a_call_into_the_period(tmp_path):
    (tmp_path / "parent").write_bytes(jsonl(transcript(calls=2)))
    (tmp_path / "fork").write_bytes(jsonl(transcript(calls=3)).replace(b"2026-03-01", b"2026-03-05"))
    assert inputs(read_traces([tmp_path], selection=Selection.parse(since="2026-03-02"))) == [3000]
