from itertools import permutations

import pytest
from msgspec.structs import replace

from tokentax.ingest.dedupe import count_once, unique_id
from tokentax.table.records import Action, Call, Run, Usage

UUID = "0a1b2c3d-0000-4000-8000-00000000abcd"


def call(n, output=10, **fields):
    """Call n is made at time n, with 100 n tokens in."""
    return Call("f", n, **{"id": f"c{n}", "time": float(n), "usage": Usage(100 * n, output), **fields})


def run(name, *calls, path=None, **fields):
    made = [call(item) if isinstance(item, int) else item for item in calls]
    return Run(name, fields.pop("harness", "h"), path or f"{name}.jsonl", calls=tuple(made), **fields)


def anonymous(name, *numbers, **fields):
    return run(name, *(call(n, id=None) for n in numbers), **fields)


def shape(*runs):
    return {kept.id: [item.line for item in kept.calls] for kept in count_once(list(runs), [])[0]}


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_forks_subagents_and_cut_copies_in_any_order(order):
    runs = [run("main", 1, 2, 3), run("fork", 1, 2, 7), run("cut", 1), run("aside", 2, 4, parent_id="cut")]
    kept, dropped = count_once([runs[index] for index in order], [])
    assert [(item.id, item.parent_id, [c.line for c in item.calls]) for item in kept] == [
        ("main", None, [1, 2, 3]),
        ("aside", "main", [4]),
        ("fork", None, [7]),
    ]
    assert dropped == 4


def test_the_copy_with_most_output_wins_unless_it_is_an_estimate():
    copies = [call(1, 9), call(1, 159), call(1, 500, estimated=True)]
    kept, _ = count_once([run(name, copy) for name, copy in zip("abc", copies, strict=True)], [])
    assert [(item.usage.output_tokens, item.estimated) for item in kept[0].calls] == [(159, False)]


def test_a_copy_supplies_the_result_that_the_kept_call_lacks():
    asked, answered = Action("t", "x", "x", {}, "read"), Action("t", "x", "x", {}, "read", "ok")
    kept, _ = count_once([run("a", call(1, actions=(asked,)), 2), run("b", call(1, actions=(answered,)), 3)], [])
    assert kept[0].calls[0].actions[0].result == "ok"


def test_a_call_after_removed_copies_follows_a_gap():
    kept, _ = count_once([run("a", 1, 5, 6), run("b", 2, 5, 6, 7, 8)], [])
    assert [(item.line, item.reset) for item in kept[1].calls] == [(2, None), (7, "gap"), (8, None)]


def test_a_session_continued_in_a_second_file_is_one_run():
    assert shape(run("s", 1, 2, 3), run("s", 3, 4, path="second")) == {"s": [1, 2, 3, 4]}
    assert shape(run(UUID, 3, 4, path="a"), run(UUID, 1, 2, path="b")) == {UUID: [1, 2, 3, 4]}


def test_a_short_id_in_two_files_is_two_runs_and_subagents_follow_their_own():
    runs = [run("0", 1, path="x/0"), run("0", 2, path="y/0"), run("0~2", 3), run("kid", 4, path="y/k", parent_id="0")]
    assert shape(*runs) == {"0": [1], "0~3": [2], "0~2": [3], "kid": [4]}
    assert count_once(runs, [])[0][-1].parent_id == "0~3"


def test_a_logged_total_is_not_doubled():
    copies = [run("a", 1, 2, logged_cost_usd=3.2), run("a", 1, 2, logged_cost_usd=3.2, path="copy")]
    notes = []
    kept, _ = count_once([*copies, run("fork", 1, 4, logged_cost_usd=5.2)], notes)
    assert [item.logged_cost_usd for item in kept] == pytest.approx([3.2, 4.1])
    assert len(notes) == 1


def test_the_same_run_in_a_second_format_adds_what_only_it_knows():
    stream = run("b", call(1, time=None), harness="stream", logged_cost_usd=2.0, success=True)
    stream = replace(stream, side_calls=(call(9, purpose="unlogged"),))
    (kept,), _ = count_once([stream, run("a", 1)], [])
    assert (kept.harness, kept.logged_cost_usd, kept.success, len(kept.side_calls)) == ("h", 2.0, True, 1)


def test_calls_with_no_id_among_calls_with_one():
    def mixed(path):
        return run("a", call(1, id=None), call(1, id=None), 2, path=path)

    assert shape(mixed("x"), mixed("y")) == {"a": [1, 1, 2]}


def test_runs_with_no_ids_are_dropped_when_they_copy_another_or_its_beginning():
    assert shape(anonymous("log", 1, 2), anonymous("log copy", 1, 2), anonymous("part", 1)) == {"log": [1, 2]}


def test_runs_with_no_ids_that_only_look_alike_are_kept():
    assert len(shape(anonymous("try-1", 1, 2, path="a.x"), anonymous("try-2", 1, 2, path="b.x"))) == 2
    assert len(shape(anonymous("a", 1, 2), anonymous("b", 1, 3), anonymous("c", 1, success=False))) == 3


@pytest.mark.parametrize("unfinished", [{"id": None}, {"id": "guess", "usage": Usage(7), "estimated": True}])
def test_a_copy_cut_before_the_id_or_usage_of_its_last_call(unfinished):
    last = replace(call(2, **unfinished), path="cut")
    assert shape(run("s", 1, 2, 3), run("s", 1, last, path="cut")) == {"s": [1, 2, 3]}


def test_a_run_joined_from_two_copies_of_a_file_with_no_ids():
    calls = [replace(call(n, id=None), path=path) for n in (1, 2) for path in ("f", "copy")]
    assert shape(run("s", *calls)) == {"s": [1, 2]}


@pytest.mark.parametrize("logged", [None, 7, "chatcmpl-123", "{{message:123456789}}"])
def test_ids_that_may_repeat_are_not_trusted(logged):
    assert unique_id(logged) is None
