import inspect
from dataclasses import asdict

import pytest

import tokentax
from tests.synthetic import build_and_test, scripts_of, write
from tokentax.analysis.settings import Settings


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    runs, prices = write(tmp_path_factory.mktemp("api"), scripts_of(build_and_test, 30))
    return tokentax.analyze(str(runs / "*.jsonl"), prices=prices, runs_per_day=300)


def test_the_round_trip_tax(result):
    # A passing run re-reads 3,000 and 4,560 tokens, and a failing one 3,000 and 3,160, at $1 a million.
    assert result.totals.reread_tokens == 20 * 7560 + 10 * 6160
    assert result.totals.reread_usd == pytest.approx(result.totals.reread_tokens / 1e6)


def test_the_projection(result):
    ahead = result.to_dict()["projection"]
    assert ahead["daily_usd_before"] == pytest.approx(10 * result.totals.cost_usd)
    assert ahead["monthly_usd_after"] == pytest.approx(300 * (result.totals.cost_usd - 20 * 0.00522))


def test_the_frames_agree_with_the_totals(result):
    assert dict(result.calls["label"].value_counts().rows()) == {"decision": 40, "fixed": 20, "final": 30}
    assert set(result.calls["rule_id"].drop_nulls()) == {result.rules[0].id}
    assert result.calls["cost_usd"].sum() == pytest.approx(result.totals.cost_usd)
    assert result.runs["saved_usd"].sum() == pytest.approx(result.savings.usd)
    assert (result.actions.height, result.actions["failed"].sum()) == (60, 10)


def test_every_setting_is_an_argument_with_the_same_default():
    _, *options = inspect.signature(tokentax.analyze).parameters.values()
    assert {option.name: option.default for option in options} == asdict(Settings())


def test_bad_input_raises_the_one_error(tmp_path):
    with pytest.raises(tokentax.TokentaxError, match="absent"):
        tokentax.analyze(tmp_path / "absent")
    with pytest.raises(AttributeError):
        tokentax.analyse  # noqa: B018
