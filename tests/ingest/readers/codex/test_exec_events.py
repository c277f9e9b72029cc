import pytest

from tests.ingest.readers.codex.logs import completed, counted, events, ran, rollout, said, tokens
from tests.ingest.readers.jsonl import read_logs, totals
from tokentax.ingest.building.estimates import FRAME_TOKENS
from tokentax.ingest.readers.codex.reader import CodexReader


def test_calls_are_inferred_and_add_up_to_the_turn(tmp_path):
    lines = events(
        "t",
        said("Checking"),
        ran("1", "ls", None, stage="started"),
        ran("2", "git status", None, stage="started"),
        ran("1", "ls", text="x" * 4000),
        ran("2", "git status"),
        ran("3", "make test", 2),
        said("It fails"),
        completed(tokens(30_000, 300, cached_input_tokens=29_999)),
    )
    table = read_logs(tmp_path, log=lines)
    calls = table.runs[0].calls
    assert totals(table) == (3, 30_000, 300)
    assert [[(action.name, action.failed) for action in call.actions] for call in calls] == [
        [("$ ls", False), ("$ git status", False)],
        [("$ make test", True)],
        [],
    ]
    assert sum(call.usage.cache_read_tokens for call in calls) == 29_999
    assert all(call.estimated and call.model is None for call in calls)
    growth = calls[1].usage.input_tokens - calls[0].usage.input_tokens
    assert growth == pytest.approx(1000 + 2 * FRAME_TOKENS + calls[0].usage.output_tokens, abs=1)


@pytest.mark.parametrize("apart", [False, True])
def test_a_resumed_turn_is_charged_only_its_own_tokens(tmp_path, apart):
    a, b, c = (events("t", said("ok"), completed(tokens(total))) for total in (16_504, 85_681, 103_779))
    [run] = read_logs(tmp_path, **({"z": a, "y": b, "x": c, "copy": b} if apart else {"log": a + b + c})).runs
    assert [call.usage.input_tokens for call in run.calls] == [16_504, 69_177, 18_098]


def test_a_rollout_of_the_same_thread_wins(tmp_path):
    printed = events("t", said("ok"), completed(tokens(250)))
    table = read_logs(tmp_path, printed=printed, saved=rollout("t", counted(100, 100), counted(250, 150)))
    assert (totals(table), [run.harness for run in table.runs]) == ((2, 250, 0), ["codex"])


def test_a_failed_turn_is_estimated(tmp_path):
    lines = events("t", said("ok"), completed(tokens(900, 5)), ran("1", "ls"), {"type": "turn.failed", "error": {}})
    last = read_logs(tmp_path, log=lines).runs[0].calls[-1]
    assert (last.usage.input_tokens, last.estimated, last.cache_logged) == (905, True, False)


def test_a_failed_turn_is_part_of_the_next_running_total(tmp_path):
    failed = ran("1", "ls"), {"type": "turn.failed", "error": {}}
    lines = events("t", said("ok"), completed(tokens(900, 5)), *failed, said("ok"), completed(tokens(3000, 50)))
    assert totals(read_logs(tmp_path, log=lines)) == (3, 3000, 50)


def test_combining_twice_gives_the_same_runs_and_needs_no_tokenizer(monkeypatch):
    monkeypatch.setattr("tokentax.ingest.building.estimates.count_tokens", None)
    printed = events("t", ran("1", "ls", text="x" * 5000), said("ok"), completed(tokens(9000, 50)))
    fork = rollout("c", counted(100, 100), counted(150, 50), forked_from_id="p")
    reader = CodexReader("log", [])
    for number, line in enumerate([*printed, *rollout("p", counted(100, 100)), *fork]):
        reader.feed(line, number)
    parts = reader.finish()
    first = repr(CodexReader.combine(parts, []))
    runs = CodexReader.combine(parts, [])
    assert [(run.id, len(run.calls)) for run in runs] == [("p", 1), ("c", 1), ("t", 2)]
    assert repr(runs) == first


def test_opening_a_page_has_no_search_fee(tmp_path):
    items = [{"type": "web_search", "action": action} for action in (None, {"type": "search"}, {"type": "open_page"})]
    lines = events("t", *({"type": "item.completed", "item": item} for item in items), completed(tokens(900, 5)))
    [call] = read_logs(tmp_path, log=lines).runs[0].calls
    assert call.web_searches == 2
