import asyncio
from contextvars import Context, copy_context

import pytest

from tests.runtime import harnesses
from tests.runtime.rule_files import BUILD_THEN_TEST, runtime_of
from tests.synthetic import PRICES
from tokentax import TokentaxError
from tokentax.runtime import SpendingCap, SpendingCapError
from tokentax.runtime._cap import charge_caps, check_caps, open_caps
from tokentax.runtime._charges import charge_for

USAGE = {"prompt_tokens": 1000, "completion_tokens": 0}


@pytest.fixture
def prices(tmp_path):
    (tmp_path / "prices.yaml").write_text(PRICES)
    return tmp_path / "prices.yaml"


def test_runs_that_share_a_client_have_their_own_caps(server, tmp_path, prices):
    from openai import AsyncOpenAI

    from tokentax.runtime.openai import with_rules

    create = with_rules(AsyncOpenAI(), runtime_of(tmp_path, BUILD_THEN_TEST)).chat.completions.create

    async def run(usd):
        with SpendingCap(usd, prices=prices):
            return await harnesses.drive_async(harnesses.chat_loop("Check ui", "flat"), create)

    async def runs():
        return await asyncio.gather(run(0.001), run(0.003), run(0.003), return_exceptions=True)

    with SpendingCap(1, prices=prices) as overall:
        stopped, *answers = asyncio.run(runs())
    assert isinstance(stopped, SpendingCapError)
    assert (answers, len(server.billed)) == (["ui: all tests passed"] * 2, 5)
    assert overall.spent_usd == pytest.approx(sum(prompt + 10 * output for prompt, output in server.billed) / 1e6)


def spend():
    """Make a request that costs $0.001."""
    check_caps()
    charge_caps(lambda: charge_for({"usage": USAGE}, "flat"))


def spender(cap):
    with cap:
        while True:
            yield spend()


async def async_spender(cap):
    with cap:
        while True:
            yield spend()


@pytest.mark.parametrize("closed", [0, 1])
def test_closing_a_generator_leaves_the_others_cap_open(closed, prices):
    caps = [SpendingCap(0.0045, prices=prices) for _ in range(2)]
    runs = [spender(cap) for cap in caps]
    for run in runs:
        next(run)
    runs.pop(closed).close()
    spent = caps[closed].spent_usd
    with pytest.raises(SpendingCapError):
        for _ in range(40):
            next(runs[0])
    assert (caps[closed].spent_usd, caps[1 - closed].spent_usd) == (spent, pytest.approx(0.005))
    assert not open_caps()


def test_closing_an_async_generator_leaves_the_others_cap_open(prices):
    caps = [SpendingCap(1, prices=prices) for _ in range(3)]

    async def main():
        runs = [async_spender(cap) for cap in caps]
        for run in runs:
            await anext(run)
        await runs[0].aclose()
        await asyncio.ensure_future(runs[1].aclose())  # As the event loop finalises a generator that was dropped.
        return open_caps()

    assert asyncio.run(main()) == {caps[2]}


def test_generators_in_contexts_of_their_own_are_charged_apart(prices):
    caps = [SpendingCap(1, prices=prices) for _ in range(2)]
    runs = [(copy_context(), spender(cap)) for cap in caps]
    for context, run in [*runs, runs[0]]:
        context.run(next, run)
    assert [cap.spent_usd for cap in caps] == pytest.approx([0.002, 0.001])


@pytest.mark.parametrize("elsewhere", [Context, copy_context])
def test_a_block_that_ends_elsewhere_closes_its_cap(elsewhere, prices):
    cap = SpendingCap(1, prices=prices)
    run = spender(cap)
    next(run)
    elsewhere().run(run.close)
    assert not open_caps()
    Context().run(cap.__enter__)
    assert not open_caps()


def test_a_cap_stays_open_until_its_last_block_ends(prices):
    cap = SpendingCap(1, prices=prices)
    with cap:
        run = spender(cap)
        next(run)
        Context().run(run.close)
        with cap:
            spend()
        spend()
    assert (cap.spent_usd, open_caps()) == (pytest.approx(0.003), set())


def test_a_task_that_outlives_the_block_keeps_its_cap(prices):
    with SpendingCap(1, prices=prices) as cap:
        task = copy_context()
    assert (task.run(open_caps), open_caps()) == ({cap}, set())


def test_cache_reads_and_writes_have_their_own_rates(prices):
    from anthropic.types import Message
    from openai.types.chat import ChatCompletion

    split = {
        "input_tokens": 100,
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 200,
        "output_tokens": 10,
    }
    details = {"cached_tokens": 1000, "cache_write_tokens": 200}
    whole = {"prompt_tokens": 1300, "completion_tokens": 10, "prompt_tokens_details": details}
    with SpendingCap(1, prices=prices) as cap:
        charge_caps(lambda: charge_for(vars(Message.construct(model="cached", usage=split)), "alias"))
        charge_caps(lambda: charge_for(vars(ChatCompletion.construct(model="alias", usage=whole)), "cached"))
    assert cap.spent_usd == pytest.approx(2 * (100 * 3 + 1000 * 0.3 + 200 * 3.75 + 10 * 15) / 1e6)


@pytest.mark.parametrize(
    ("usage", "microdollars"),
    [
        (
            {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200},
            100 * 3 + 1000 * 0.3 + 200 * 3.75 + 150,
        ),
        ({"total_tokens": 1350}, 1300 * 3 + 50 * 15),
    ],
    ids=["cache counts at the top level", "reasoning only in the total"],
)
def test_a_compatible_servers_usage_is_priced(usage, microdollars, prices):
    from openai.types.chat import ChatCompletion

    reply = ChatCompletion.construct(model="cached", usage={"prompt_tokens": 1300, "completion_tokens": 10, **usage})
    with SpendingCap(1, prices=prices) as cap:
        charge_caps(lambda: charge_for(vars(reply), None))
    assert cap.spent_usd == pytest.approx(microdollars / 1e6)


@pytest.mark.parametrize(
    ("charge", "reason"),
    [
        (lambda: charge_for({"usage": USAGE}, "home-made"), "no price for the model 'home-made'"),
        (lambda: charge_for({}, "flat"), "did not report its usage"),
        (lambda: charge_for({"usage": {"prompt_tokens": 0, "completion_tokens": 5}}, "flat"), "did not report"),
        (lambda: 1 / 0, "could not be read"),
    ],
)
def test_what_cannot_be_priced_is_never_free(charge, reason, prices, caplog):
    with SpendingCap(1, prices=prices):
        charge_caps(charge)
        assert reason in caplog.text
        with pytest.raises(SpendingCapError, match=reason):
            check_caps()
    check_caps()


@pytest.mark.parametrize("usd", [0, -1, float("nan"), float("inf")])
def test_a_cap_is_a_positive_number(usd):
    with pytest.raises(TokentaxError, match="positive"):
        SpendingCap(usd)
