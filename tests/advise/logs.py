"""Synthetic runs with round figures. Per million tokens, `flat` costs $1 in and $10 out, and has no cache.

`cached` costs $10 in, $100 out, $1 to read the cache, $12.50 to write it for five minutes and $20 for an hour.
`automatic` is the same with no charge for writes, and `small` is a tenth of `cached`.
"""

from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

from tokentax.advise import advise
from tokentax.backtest.play import Fetch, Played
from tokentax.backtest.score import Outcome
from tokentax.ingest.building.calls import new_action
from tokentax.ingest.building.events import answered, tool_output
from tokentax.mine.agents import Agent
from tokentax.mine.findings import AgentFindings
from tokentax.prices import load_prices, make_bill
from tokentax.table.records import Call, Run, Usage


@cache
def book():
    return load_prices(Path(__file__).with_name("prices.yaml"))


def act(tool, result="ok", failed=False, **args):
    return answered(new_action("", tool, args), tool_output("", result, failed))


def call(prompt, *actions, out=0, read=0, write=0, long=0, model="flat", user=None, **fields):
    usage = Usage(prompt, out, read, write, long)
    return Call(
        "log", 1, model=model, usage=usage, actions=actions, user_text=user, user_chars=len(user or ""), **fields
    )


def run(*calls, harness="api-log", **fields):
    return Run("", harness, "log", calls=calls, **fields)


def advice_for(*runs, cheap_model=None, removed=(), tasks=None):
    """The advice for one agent's runs, named r0, r1 and so on. Rules remove the `removed` calls of the first."""
    runs = [replace(each, id=f"r{number}") for number, each in enumerate(runs)]
    fetches = [Fetch(None, "", index, 0, (index, 0), True, index) for index in removed]
    outcomes = [Outcome(Played(runs[0], fetches), "task", [], {}, None)] if removed else []
    found = AgentFindings(Agent("test", list(runs)), tasks or len(runs), "none", outcomes=outcomes)
    return advise([found], make_bill(list(runs), book()), cheap_model)


def of_kind(kind, *runs, **options):
    return [each for each in advice_for(*runs, **options) if each.kind == kind]


def micro(amount):
    """Millionths of a dollar: tokens times the price per million."""
    return pytest.approx(amount / 1e6)
