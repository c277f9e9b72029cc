"""The meter is the yardstick for a plan, so its cache and its bill are held to figures worked out on paper."""

import pytest

from benchmarks.metered import clients
from benchmarks.metered.apis import Messages, Responses
from benchmarks.metered.cache import FIVE_MINUTES, ONE_HOUR, Block, PrefixCache, Tokens
from benchmarks.metered.meter import Meter
from benchmarks.metered.script import REORIENTATION_CALLS, ScriptedModel
from benchmarks.rows import Bench, plan_against_meter


def prompt(letters, lifetime_s=FIVE_MINUTES):
    """Return a block of 2,000 tokens for each letter. A capital has a marker."""
    return [Block(letter.lower() * 8000, lifetime_s if letter.isupper() else None) for letter in letters]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("AbC", "AbcdE", Tokens(read=6000, written_5m=4000)),
        ("AbC", "AxcdE", Tokens(read=2000, written_5m=8000)),
        ("abC", "abX", Tokens(written_5m=6000)),
        ("AbC", "ABcd", Tokens(uncached=4000, read=2000, written_5m=2000)),
        ("AbC", "abc", Tokens(uncached=6000)),
        ("A", "a" + "b" * 20 + "C", Tokens(written_5m=44_000)),
    ],
    ids=["extended", "changed", "never stored", "past the last marker", "no marker", "too far back"],
)
def test_the_cache_serves_the_longest_stored_prefix(first, second, expected):
    cache = PrefixCache()
    cache.serve("model", prompt(first), 0)
    assert cache.serve("model", prompt(second), 1) == expected


@pytest.mark.parametrize(
    ("lifetime_s", "times", "reads"),
    [(FIVE_MINUTES, (0, 299, 598, 899), [0, 2000, 2000, 0]), (ONE_HOUR, (0, 3599, 7200), [0, 2000, 0])],
)
def test_an_entry_lives_for_its_markers_lifetime_from_its_last_use(lifetime_s, times, reads):
    cache = PrefixCache()
    assert [cache.serve("model", prompt("A", lifetime_s), now).read for now in times] == reads


def test_each_marker_writes_at_its_own_lifetime():
    blocks = prompt("A", ONE_HOUR) + prompt("bCd")
    assert PrefixCache().serve("model", blocks, 0) == Tokens(uncached=2000, written_5m=4000, written_1h=2000)


def test_short_prompts_and_other_scopes_are_not_served():
    cache = PrefixCache()
    cache.serve("model", prompt("A"), 0)
    assert cache.serve("other", prompt("A"), 1).read == 0
    assert cache.serve("model", [Block("a" * 4000, FIVE_MINUTES)], 1) == Tokens(uncached=1000)


def text(tokens, **more):
    return {"type": "text", "text": "a" * (4 * tokens - len('{"text":"","type":"text"}')), **more}


def test_a_messages_call_is_billed_from_its_body():
    marker = {"type": "ephemeral", "ttl": "1h"}
    meter = Meter(Messages())
    meter.start("task")
    for now, content in enumerate([[text(2000, cache_control=marker)], [text(2000), text(500, cache_control=marker)]]):
        system = [{"type": "text", "text": f"x-anthropic-billing-header: {now}"}, text(1000)]
        request = {"model": "claude-opus-4-6", "tools": [], "system": system, "messages": [{"content": content}]}
        meter.answer(request, now)
    charge = meter.charges[1]
    assert charge.tokens[:4] == (0, 3000, 0, 500)
    assert charge.usd == pytest.approx((3000 * 0.5 + 500 * 10 + charge.tokens.output * 25) / 1e6)
    assert len(meter.missing) == 1, "the second request lacks the file that the first reply asked for"


def test_responses_are_cached_unasked_in_steps_of_128():
    api, cache = Responses(), PrefixCache()
    request = {"model": "gpt-5.5", "prompt_cache_key": "thread", "tools": []}
    api.prompt_tokens(request | {"input": [text(2000, id="one"), text(300)]}, cache, 0)
    tokens = api.prompt_tokens(request | {"input": [text(2000, id="two"), text(500)]}, cache, 1)
    assert tokens == Tokens(uncached=580, read=1920)


def test_a_summary_adds_reads_and_leaves_the_task_as_it_was():
    plain, compacted = ScriptedModel("task"), ScriptedModel("task")
    compacted.summary()
    notes = [compacted.reply() for _ in range(REORIENTATION_CALLS)]
    while not plain.finished:
        step = plain.reply()
        assert step == compacted.reply()
        assert step not in notes


def test_the_row_is_skipped_without_the_clients(tmp_path, monkeypatch):
    monkeypatch.setattr(clients, "FOLDER", tmp_path)
    [result] = plan_against_meter(Bench(tmp_path, 1))
    assert result.verdict == "skipped"
    assert "npm install" in result.measured or "unshare" in result.measured
