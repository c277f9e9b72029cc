"""Figures worked out on paper. Rates per million: 3 in, 15 out, 0.30 to read the cache and 3.75 to write it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.synthetic import PRICES
from tokentax.prices import load_prices, make_bill
from tokentax.replay import replay, savings
from tokentax.replay.edits import AddTokens, ChangeModel, DropCall, ResizePrefix, WarmCache
from tokentax.table.records import Call, Run, Usage

LOOP = [(3000, 60, 0, 3000), (4560, 60, 3000, 1560), (6620, 300, 4560, 2060)]


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    path = tmp_path_factory.mktemp("prices") / "prices.yaml"
    path.write_text(PRICES + "  small: {input: 1, output: 5, cache_read: 0.10, cache_write: 1.25}\n")
    book = load_prices(path)

    def make(usages, model="cached", times=None, compacted=(), **fields):
        resets = dict.fromkeys(compacted, "compaction")
        calls = [
            Call("x", None, model=model, usage=Usage(*usage), time=times and times[n], reset=resets.get(n))
            for n, usage in enumerate(usages)
        ]
        run = Run("r", "test", "x", calls=calls, **fields)
        return run, make_bill([run], book)

    return make


def prompts(run, edits, bill):
    """(input, read, written) of each call that is left."""
    usages = [each.usage for each in replay(run, edits, bill) if each.usage]
    return [(usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens) for usage in usages]


def test_the_three_step_loop_with_a_cache(priced):
    run, bill = priced(LOOP)
    assert prompts(run, [DropCall(1)], bill) == [(3000, 0, 3000), (6560, 3000, 3560)]
    assert sum(bill.usd(call) for call in run.calls) == pytest.approx(0.033393)
    assert sum(each.cost_usd for each in replay(run, [DropCall(1)], bill)) == pytest.approx(0.030900)


def test_the_three_step_loop_without_one(priced):
    run, bill = priced([usage[:2] for usage in LOOP], "flat")
    saved = savings(run, [DropCall(1)], bill)
    assert (saved.calls, saved.input_tokens, saved.output_tokens) == (1, 14_180 - 9560, 60)
    assert saved.usd == pytest.approx((4620 + 60 * 10) / 1e6)


def test_a_forged_turn_stays_in_the_prompt(priced):
    run, bill = priced(LOOP)
    assert prompts(run, [DropCall(1, keep_reply=True)], bill)[-1] == (6620, 3000, 3620)


def test_later_calls_read_the_shorter_prompt(priced):
    run, bill = priced([*LOOP, (7000, 10, 6620, 380)])
    assert prompts(run, [DropCall(1)], bill)[-1] == (6940, 6560, 380)


@pytest.mark.parametrize("missed", [1, 2], ids=["by the removed call", "by the next"])
def test_a_logged_miss_stays_a_miss(priced, missed):
    usages = [
        (size, out, 0, size) if n == missed else (size, out, *cache) for n, (size, out, *cache) in enumerate(LOOP)
    ]
    run, bill = priced(usages)
    assert prompts(run, [DropCall(1)], bill)[-1] == (6560, 0, 6560)


def test_a_removed_call_may_have_been_keeping_the_cache_alive(priced):
    run, bill = priced(LOOP, times=[1e9, 1e9 + 200, 1e9 + 400])
    assert prompts(run, [DropCall(1)], bill)[-1] == (6560, 0, 6560)
    assert savings(run, [DropCall(1)], bill).usd < 0


def test_removing_the_first_call_leaves_only_the_shared_prefix(priced):
    run, bill = priced([(3000, 60, 2000, 1000), *LOOP[1:]])
    assert prompts(run, [DropCall(0)], bill) == [(4500, 2000, 2500), (6560, 4500, 2060)]


@pytest.mark.parametrize(("resent", "size"), [(False, 6620 - 20), (True, 6620 - 60)])
def test_reasoning_leaves_later_prompts_only_if_it_was_in_them(priced, resent, size):
    run, bill = priced([(3000, 60), (4560, 60, 0, 0, 0, 40), (6620, 300)], carries_reasoning=resent)
    assert prompts(run, [DropCall(1)], bill)[-1][0] == size


def test_no_more_leaves_than_the_prompt_grew(priced):
    run, bill = priced([(3000, 60), (4560, 900), (4660, 300)])
    assert prompts(run, [DropCall(1)], bill)[-1][0] == 4560


def test_added_tokens_are_written_once_then_read_until_a_compaction(priced):
    run, bill = priced([*LOOP, (2000, 10, 0, 2000)], compacted={3})
    assert prompts(run, [AddTokens(1, 500)], bill)[1:] == [(5060, 3000, 2060), (7120, 5060, 2060), (2000, 0, 2000)]


@pytest.mark.parametrize("later_edits", [[], [AddTokens(2, 100)]], ids=["alone", "with an edit after it"])
@pytest.mark.parametrize(
    ("logged_read", "read"),
    [(2400, 2900), (2304, 2804), (2272, 2772), (2271, 2271)],
    ids=["all", "rounded down to 18 blocks", "one block short", "over one block short"],
)
def test_a_cache_read_within_128_tokens_of_an_edit_has_reached_it(priced, later_edits, logged_read, read):
    """500 tokens go at the end of a prompt of 2,400. The next call reads them too if it read to 2,400 - 128 = 2,272."""
    run, bill = priced([(2000, 50, 0, 2000), (2400, 40, 2000, 400), (4000, 80, logged_read, 4000 - logged_read)])
    size = 4600 if later_edits else 4500
    assert prompts(run, [AddTokens(1, 500), *later_edits], bill)[-1] == (size, read, size - read)


def test_a_smaller_prefix_outlives_a_compaction(priced):
    run, bill = priced([*LOOP[:2], (2500, 10, 2000, 500)], compacted={2})
    assert prompts(run, [ResizePrefix(-1000)], bill) == [(2000, 0, 2000), (3560, 2000, 1560), (1500, 1000, 500)]


def test_a_warm_cache_turns_a_miss_into_a_read(priced):
    run, bill = priced([*LOOP[:2], (6620, 300, 0, 6620)])
    assert savings(run, [WarmCache(2)], bill).usd == pytest.approx(4560 * (3.75 - 0.30) / 1e6)


def test_another_model_starts_cold_and_leaves_nothing_for_the_first(priced):
    run, bill = priced(LOOP)
    assert prompts(run, [ChangeModel(1, "small")], bill)[1:] == [(4560, 0, 4560), (6620, 3000, 3620)]


def test_a_removal_can_bring_a_call_back_under_the_long_context_cliff(priced):
    run, bill = priced([(150_000, 10), (190_000, 9000), (205_000, 1000)], "claude-sonnet-4-5")
    assert replay(run, [DropCall(1)], bill)[-1].cost_usd == pytest.approx((196_000 * 3 + 1000 * 15) / 1e6)


@st.composite
def usages(draw):
    size = draw(st.integers(0, 300_000))
    read = draw(st.integers(0, size))
    written = draw(st.integers(0, size - read))
    return size, draw(st.integers(0, 5000)), read, written, draw(st.integers(0, written))


@given(st.lists(usages(), min_size=1, max_size=12), st.sampled_from(["flat", "cached", "claude-sonnet-4-5"]))
def test_replay_with_no_edits_gives_the_bill(priced, rows, model):
    run, bill = priced(rows, model)
    assert replay(run, [], bill) == [(call.usage, bill.usd(call)) for call in run.calls]
    # Edits that cancel out take the long way round, and arrive at the same place.
    undone = replay(run, [AddTokens(0, 500), AddTokens(0, -500)], bill)
    assert [each.cost_usd for each in undone] == [bill.usd(call) for call in run.calls]


@given(st.lists(usages(), min_size=2, max_size=12), st.data())
def test_any_edits_leave_possible_usage(priced, rows, data):
    run, bill = priced(rows)
    index = st.integers(0, len(rows) - 1)
    tokens = st.integers(-9000, 9000)
    edit = st.builds(DropCall, index) | st.builds(AddTokens, index, tokens) | st.builds(WarmCache, index)
    for usage, cost in replay(run, data.draw(st.lists(edit | st.builds(ResizePrefix, tokens), max_size=8)), bill):
        assert cost >= 0
        if usage:
            assert min(usage.fresh_tokens, usage.cache_read_tokens, usage.long_write_tokens) >= 0
            assert usage.long_write_tokens <= usage.cache_write_tokens
