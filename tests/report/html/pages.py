"""Synthetic analyses, and their HTML reports."""

import json
import re

from tests.synthetic import PRICES, word
from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import PricedTraces
from tokentax.effects import Overrides
from tokentax.export.python import rule_functions
from tokentax.mine.tasks import task_keys
from tokentax.prices import load_prices, make_bill
from tokentax.profile.groups import Groups
from tokentax.report.build import build_report
from tokentax.report.html.render import render_html
from tokentax.report.quoting import label_text
from tokentax.table.records import Action, Call, CallTable, Run, Usage


def html_of(analyzer, by=(), **options):
    groups = {key: Groups(analyzer.traces, label_text).by(key) for key in by}
    return render_html(analyzer, build_report(analyzer, groups), lambda rule: rule_functions([rule]), **options)


def runs_in(page):
    """The viewer's data: by each run's number, its calls by theirs."""
    data = json.loads(re.search(r'<script id="run-data"[^>]*>(.*?)</script>', page)[1])
    return {head["rank"]: {call["call"]: call for call in calls} for head, calls in data}


def call_of(tool=None, tokens=1000, effect="read", result="ok", model="flat", **fields):
    """At `flat` prices it costs a millionth of a dollar for each of its tokens."""
    actions = [Action("", tool, tool, {}, effect, result)] if tool else []
    return Call("log.jsonl", 1, model=model, usage=Usage(tokens), actions=actions, **fields)


def run_of(name, calls, harness="synthetic", **fields):
    return Run(name, harness, "log.jsonl", calls=list(calls), **fields)


def analyzer_of_runs(folder, runs):
    (folder / "prices.yaml").write_text(PRICES)
    bill = make_bill(runs, load_prices(folder / "prices.yaml"))
    return Analyzer(PricedTraces(CallTable(runs), bill, Settings(), Overrides((), (), ()), task_keys(runs), []))


def fetch_ahead(script, rng, number):
    """The model asks for a customer's order a turn after it could have, and in every fifth run never."""
    order = word(rng)
    script.call("get_customer", {"name": word(rng)}, {"order": order}).reply("Which one?").user("The last one.")
    if number % 5 != 4:
        script.call("get_order", {"order": order}, {"state": "sent"})
