"""Word the report's figures, once for every format that people read. Code stands between backticks."""

from pathlib import PurePath
from typing import Protocol

from tokentax.analysis.totals import Totals
from tokentax.figures import counted, dollars, duration, first_few, location, share, tokens
from tokentax.replay import Savings
from tokentax.report.model import AnyReport, BillReport, Inputs, Report, RuleRow
from tokentax.table.records import Diagnostic

ASSUMPTION = "Replay assumes that the model otherwise behaves the same."
OUTCOMES = {True: "succeeded", False: "failed", None: ""}
"""By a run's `success`."""


class WithInputs(Protocol):
    """Any report that says what was read."""

    @property
    def inputs(self) -> Inputs: ...
    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]: ...


class CallCounts(Protocol):
    """The totals of a report, fresh or saved."""

    @property
    def calls(self) -> int: ...
    @property
    def unpriced_calls(self) -> int: ...
    @property
    def local_calls(self) -> int: ...


def is_priced(totals: CallCounts) -> bool:
    """Return whether any hosted call has a price. If none has, reports give tokens in place of dollars."""
    return totals.unpriced_calls + totals.local_calls < totals.calls


def dotted(*facts: str | None) -> str:
    """Join facts with middle dots, leaving out the empty ones."""
    return " · ".join(filter(None, facts))


def scope(report: BillReport) -> str:
    """Say how many runs and calls were read, and of which models."""
    models = f"priced as {report.repriced_as}" if report.repriced_as else first_few(report.models, 1)
    return dotted(counted(report.totals.runs, "run"), counted(report.totals.calls, "model call"), models)


def cost(report: BillReport) -> str:
    """Give the bill, what it leaves out, and what the logs themselves say."""
    totals = report.totals
    if not is_priced(totals):
        return no_cost(totals)
    text = dollars(totals.cost_usd)
    if totals.runs > 1:
        text += f", or {dollars(totals.cost_usd / totals.runs)} a run"
    if totals.unpriced_calls:
        text += f", without {counted(totals.unpriced_calls, 'unpriced call')}"
    if totals.logged_cost_usd is None:
        return text
    logged = dollars(totals.logged_cost_usd)
    covered = share(totals.calls_with_logged_cost, totals.calls, 0)
    if covered != "100%":
        logged += f" for {covered} of calls"
    return f"{text} (the logs say {logged})"


def no_cost(totals: Totals) -> str:
    """Say why a bill has no dollars."""
    if not totals.local_calls:
        return "no price is known"
    if totals.unpriced_calls:
        return f"no price is known, but for {counted(totals.local_calls, 'call')} served locally at no cost"
    return f"{dollars(0)}, served locally"


def bill_facts(report: BillReport) -> list[str]:
    """Give the sentences that stand under the bill."""
    cautions = misread(report), unlisted_tiers(report), omitted(report)
    return list(filter(None, (*cautions, volume(report), round_trip_tax(report))))


def misread(report: WithInputs) -> str:
    """Say that the total is wrong, and first where, if some input was only half understood. Otherwise it is empty."""
    first = next((each for each in report.diagnostics if each.kind == "misread"), None)
    if first is None:
        return ""
    others = report.inputs.misread - 1
    more = f" There is more like it in {counted(others, 'other place')}." if others > 0 else ""
    return f"Take this total as wrong: at {location(PurePath(first.path).name, first.line)}, {first.message}.{more}"


def unlisted_tiers(report: BillReport) -> str:
    """Warn of the calls whose tier or region has no price. It is empty if there are none."""
    totals = report.totals
    if not totals.unlisted_tier_calls:
        return ""
    terms = " or ".join(totals.unlisted_tiers[:3])
    return f"The total may be wrong: no price is known for {terms} ({counted(totals.unlisted_tier_calls, 'call')})."


def omitted(report: BillReport) -> str:
    """Say what was likely billed on top of the totals, and why. It is empty if the logs omit nothing."""
    missing = report.omitted
    if missing is None:
        return ""
    causes = []
    if missing.compactions:
        causes.append(f"omit {counted(missing.compactions, 'summary call')}")
    if missing.undercounted_calls:
        causes.append(f"undercount the output of {counted(missing.undercounted_calls, 'call')}")
    if not causes:
        return ""
    cause = " and ".join(causes)
    if not missing.usd:
        return f"The logs {cause}."
    return f"Likely {dollars(missing.usd)} ({share(missing.usd, report.totals.cost_usd)}) more: the logs {cause}."


def volume(report: BillReport) -> str:
    """Give the tokens in and out."""
    totals = report.totals
    cached = share(totals.cache_read_tokens, totals.input_tokens, 0)
    return f"{tokens(totals.input_tokens)} tokens in ({cached} from cache), {tokens(totals.output_tokens)} out."


def round_trip_tax(report: BillReport) -> str:
    """Give the share of the bill that went on re-reading."""
    totals = report.totals
    shares = f"{share(totals.reread_tokens, totals.input_tokens + totals.output_tokens, 0)} of tokens"
    if is_priced(totals):
        shares += f" and {share(totals.reread_usd, totals.cost_usd, 0)} of dollars"
    return f"Round-trip tax: {shares} went on re-reading."


def saving(report: Report) -> str:
    """Say what the counted rules remove."""
    saved, totals = report.savings, report.totals
    if not any(rule.counted for rule in report.rules):
        return "none to count"
    calls = f"{counted(saved.calls, 'call')} ({share(saved.calls, totals.calls)})"
    if not is_priced(totals):
        return f"remove {calls} and {tokens(saved.input_tokens)} input tokens"
    return f"remove {calls} and save {dollars(saved.usd)} ({share(saved.usd, totals.cost_usd)})"


def confidence(report: Report) -> str:
    """Say how sure the saving is, or why there is none."""
    interval, totals = report.savings_interval, report.totals
    if interval is None:
        return report.no_rules or "What the rules save does not hold up on held-out tasks."
    if is_priced(totals):
        ends, whole = interval.usd, totals.cost_usd
    else:
        ends, whole = interval.calls, totals.calls
    by_task = any(agent.validation == "task" for agent in report.agents)
    unit = "tasks" if by_task else "runs"
    return f"On held-out {unit}, net of misfires; 95% interval {share(ends[0], whole)} to {share(ends[1], whole)}."


def shares_of_bill(saved: Savings, totals: Totals) -> str:
    """Give a saving as a share of the calls and, if they have prices, of the dollars."""
    text = f"{share(saved.calls, totals.calls)} of calls"
    if is_priced(totals):
        text += f", {share(saved.usd, totals.cost_usd)} of dollars"
    return text


def ceiling(report: Report) -> str:
    """Give the most that any rules could remove."""
    return f"Ceiling (reads with known arguments): {shares_of_bill(report.ceiling, report.totals)}."


def projection(report: AnyReport) -> str | None:
    """Give the daily and monthly bill before and after the plan, if the user asked for it."""
    ahead = report.plan_projection
    if ahead is None or not is_priced(report.totals):
        return None
    daily = f"{dollars(ahead.daily_usd_before)} → {dollars(ahead.daily_usd_after)} a day"
    monthly = f"{dollars(ahead.monthly_usd_before)} → {dollars(ahead.monthly_usd_after)} a month"
    return f"At {ahead.runs_per_day:,.10g} runs a day: {daily}, {monthly}."


def record(rule: RuleRow) -> str:
    """Give a rule's held-out hits and fires."""
    if rule.kind == "remainder" and not rule.held_out.fired:
        return ""
    hit = "used" if rule.kind == "prefetch" else "right"
    return f"{rule.held_out.hits:,}/{rule.held_out.fired:,} {hit}"


def gain(rule: RuleRow) -> str:
    """Give the calls, tokens and time that a rule saves."""
    saved = rule.savings
    text = f"{counted(saved.calls, 'call')}, {tokens(saved.input_tokens + saved.output_tokens)} tokens"
    if rule.model_seconds:
        text += f", up to {duration(rule.model_seconds)} of model time"
    return text


def skipped(records: int, files: int) -> str:
    """Name what could not be read, as in "2 records and 1 file". It is empty if nothing was skipped."""
    parts = []
    if records:
        parts.append(counted(records, "record"))
    if files:
        parts.append(counted(files, "file"))
    return " and ".join(parts)


def input_summary(report: BillReport) -> str:
    """Say in one line what was read, skipped and estimated."""
    inputs = report.inputs
    left_out = skipped(inputs.skipped_records, inputs.skipped_files) or "nothing"
    parts = [f"Read {counted(inputs.files, 'file')}", f"skipped {left_out}"]
    if inputs.misread:
        parts.append(f"did not understand {counted(inputs.misread, 'place')}")
    if inputs.unrelated_files:
        parts.append(f"passed over {counted(inputs.unrelated_files, 'unrelated file')}")
    if inputs.duplicate_calls:
        parts.append(f"dropped {counted(inputs.duplicate_calls, 'duplicate call')}")
    estimates = []
    if report.totals.estimated_calls:
        estimates.append(f"usage for {counted(report.totals.estimated_calls, 'call')}")
    if omitted(report):
        estimates.append("what the logs omit")
    parts.append(f"estimated {' and '.join(estimates) or 'nothing'}")
    return "; ".join(parts) + "."
