"""Taking a steady stretch in one step gives just what taking its calls singly does."""

from random import Random

import pytest

from tests.synthetic import PRICES
from tokentax.prices import load_prices, make_bill
from tokentax.prompts.cache import Cache
from tokentax.replay import edits, replay, saved_usd, savings, walk, worth
from tokentax.replay.policies import CapResults, ClearResults, Compact, CompactionCosts, Refetching
from tokentax.table.records import Action, Call, Run, Usage

BRIEF = """
  brief:
    input: 2
    output: 9
    cache_read: 0.2
    cache_write: 2.5
    cache_write_long: 4
    long_context: [{above: 20000, input: 4, cache_read: 0.4}]
    cache: {lifetime_s: 60, long_lifetime_s: 3600, min_prefix_tokens: 4000}
"""
MODELS = ["claude-sonnet-4-6", "claude-haiku-4-5", "gpt-5", "brief", "flat", "unlisted"]


def some_run(random, name):
    """Most of its calls extend the last and read it from the cache, and now and then anything else happens."""

    def seldom(usual, *others):
        return random.choice(others) if random.random() < 0.06 else usual

    model, cache = random.choice(MODELS), random.choice(["none", "automatic", "short", "long"])
    calls, time, before = [], 1.79e9, 0
    for step in range(random.randint(1, 40)):
        reset = seldom(None, "compaction", "compaction", "rewind", "gap")
        size = before + random.choice([0, 100, 900, 3000]) if before else random.randint(500, 9000)
        size = size // 3 if reset else seldom(size, size * 9 // 10, 0)
        read = 0 if cache == "none" else min(size, seldom(max(0, before - 3), 0, before // 2, 300))
        written = seldom(size - read, 0, (size - read) // 2) if cache in ("short", "long") else seldom(0, size - read)
        long = seldom(written if cache == "long" else 0, written // 2, written)
        time += seldom(5, 100, 300, 400, 4000)
        model = seldom(model, model, model, *MODELS[:2])
        call = Call(
            "log",
            step,
            model=model,
            usage=Usage(size, 80, read, written, long, random.choice([0, 70])),
            time=seldom(time, None),
            logged_cost_usd=random.choice([None, 0.01]),
            user_text=seldom(None, "Go on."),
            actions=(Action(str(step), "Bash", "$ job", {}, "read", "ok", random.choice([50, 20_000])),),
            reset=reset,
        )
        calls.append(call)
        before = size
    return Run(name, "test", "log", calls=tuple(calls))


def some_edits(random, run):
    def index():
        return random.randrange(len(run.calls))

    possible = [
        edits.DropCall(index(), random.random() < 0.5),
        edits.AddTokens(index(), random.randint(-6000, 3000)),
        edits.AddOutput(index(), 50),
        edits.ChangeModel(index(), "gpt-5"),
        edits.WarmCache(index(), 1),
        edits.FillCache(index()),
        edits.ResizePrefix(random.randint(-5000, 500)),
        edits.SetLifetime(random.choice([60, 300, 3600]), random.choice([0, 1000])),
        edits.Reprice("brief"),
    ]
    for position, call in enumerate(run.calls):
        if position and call.reset == "compaction" and call.usage.input_tokens:
            possible.append(edits.UndoCompaction(position, 500))
    return random.sample(possible, random.randint(0, 4))


def some_policies(random):
    refetching = Refetching(random.random(), 100)
    costs = CompactionCosts(100, 1.0, 1000, 3000, 1000, 0.1, 2000, 1000, random.randint(0, 2), 100)
    possible = [
        CapResults(random.choice([50, 1000]), refetching),
        ClearResults(random.randrange(3000, 20_000, 100), refetching),
        Compact(random.randrange(6000, 30_000, 100), costs, recounts_reasoning=random.random() < 0.5),
    ]
    return [policy for policy in possible if random.random() < 0.3]


def figures(seed, run, bill):
    made = some_edits(Random(f"edits {seed}"), run)
    saved = savings(run, made, bill, some_policies(Random(seed)))
    return replay(run, made, bill, some_policies(Random(seed))), saved, worth(run, made, bill)


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    path = tmp_path_factory.mktemp("prices") / "prices.yaml"
    path.write_text(PRICES + BRIEF)
    return load_prices(path)


@pytest.fixture(scope="module")
def bill(book):
    random = Random(0)
    return make_bill([some_run(random, str(number)) for number in range(500)], book)


def test_steady_stretches_change_no_figure(bill, monkeypatch):
    cases = list(enumerate(bill.runs * 4))
    in_stretches = [figures(seed, run, bill) for seed, run in cases]
    monkeypatch.setattr(walk, "steady_ends", lambda run: range(len(run.calls) + 1))
    for seed, run in cases:
        assert figures(seed, run, bill) == in_stretches[seed], seed


def test_a_run_that_only_grows_is_one_stretch(book, monkeypatch):
    usages = [Usage(size + 1000, 10, size, 1000) for size in range(5000, 25_000, 1000)]
    run = Run("run", "test", "log", calls=tuple(Call("log", 1, model="brief", usage=usage) for usage in usages))
    sent, send = [], Cache.send
    monkeypatch.setattr(Cache, "send", lambda cache, call, prompt: sent.append(call) or send(cache, call, prompt))
    assert savings(run, [edits.ResizePrefix(-500)], make_bill([run], book)).input_tokens == 20 * 500
    assert sent == [run.calls[0]]


def test_the_dollars_alone_are_those_of_the_savings(bill):
    for seed, run in enumerate(bill.runs[:50]):
        made = some_edits(Random(seed), run)
        assert saved_usd(run, made, bill) == savings(run, made, bill).usd
