"""Synthetic analyses, and their HTML reports."""

import json
import re

from msgspec.structs import replace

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
    groups = Groups(analyzer.traces, label_text)
    report = build_report(analyzer, {key: groups.by(key) for key in by})
    return render_html(analyzer, groups, report, lambda rule: rule_functions([rule]), **options)


def _run_data(page):
    return json.loads(re.search(r'<script id="run-data"[^>]*>(.*?)</script>', page)[1])


def runs_in(page):
    """The viewer's data: by each run's number, its calls by theirs."""
    return {head["rank"]: {call["call"]: call for call in calls} for head, calls in _run_data(page)}


def heads_in(page):
    """The viewer's data on each run as a whole, by its number."""
    return {head["rank"]: head for head, _ in _run_data(page)}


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


def eventful_run(tool="Read"):
    """40 cached calls: a result of 20,000 tokens in call 5, a miss after a pause at 20, and a compaction at 30."""
    calls, size, cached, time = [], 10_000, 0, 0
    for number in range(1, 41):
        time += 1200 if number == 20 else 10
        if number == 30:
            size = 12_000
        if number in (20, 30):
            cached = 0
        call = call_of(tool, model="cached", time=time, reset="compaction" if number == 30 else None)
        growth = 20_000 if number == 5 else 100
        action = replace(call.actions[0], result_chars=4 * growth)
        calls.append(replace(call, usage=Usage(size, 0, cached, size - cached), actions=[action]))
        cached = size
        size += growth
    return run_of("eventful", calls)


def family_runs():
    """A cheap run whose subagents, and a subagent of theirs, make it dearer than the eight other runs."""
    others = [run_of(f"other-{size}", [call_of(tokens=size)]) for size in range(5000, 5800, 100)]
    return [
        *others,
        run_of("lead", [call_of(tokens=100, user_text="Delegate it.")]),
        run_of("small", [call_of(tokens=1000)], parent_id="lead"),
        run_of("middle", [call_of(tokens=900)], parent_id="lead"),
        run_of("deep", [call_of(tokens=4000)], parent_id="middle"),
    ]


def fetch_ahead(script, rng, number):
    """The model asks for a customer's order a turn after it could have, and in every fifth run never."""
    order = word(rng)
    script.call("get_customer", {"name": word(rng)}, {"order": order}).reply("Which one?").user("The last one.")
    if number % 5 != 4:
        script.call("get_order", {"order": order}, {"state": "sent"})
