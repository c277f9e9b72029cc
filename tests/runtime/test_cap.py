import asyncio

import pytest

from tests.runtime import harnesses
from tests.runtime.rule_files import BUILD_THEN_TEST, runtime_of
from tests.synthetic import PRICES
from tokentax import TokentaxError
from tokentax.runtime import SpendingCap, SpendingCapError
from tokentax.runtime._cap import CapCharge, charge_caps, check_caps
from tokentax.runtime._clients import response_charge
from tokentax.table.records import Usage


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
        charge_caps(lambda: response_charge({"model": "alias"}, Message.construct(model="cached", usage=split)))
        charge_caps(lambda: response_charge({"model": "cached"}, ChatCompletion.construct(model="alias", usage=whole)))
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
        charge_caps(lambda: response_charge({}, reply))
    assert cap.spent_usd == pytest.approx(microdollars / 1e6)


@pytest.mark.parametrize(
    ("charge", "reason"),
    [
        (lambda: CapCharge(("home-made",), Usage(10, 1)), "no price for the model 'home-made'"),
        (lambda: CapCharge(("flat",), Usage()), "did not report its usage"),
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
