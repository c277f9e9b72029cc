"""Describe a change: its kind, a sentence, and the setting that makes it.

Sentences quote traces only between backticks. Mask them for output.
"""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median_low

from tokentax.advise.leak import listed
from tokentax.figures import counted, tokens
from tokentax.harnesses import Lever
from tokentax.planning.lifetimes import pauses_at_stake
from tokentax.planning.model import NO_SETTING, Change, Kind
from tokentax.planning.pricer import CUTS, Choice, Pricer, Scenario, without
from tokentax.planning.setups import Setup
from tokentax.planning.tools import is_among
from tokentax.table.records import Run
from tokentax.tokens import CHARS_PER_TOKEN

_KINDS: dict[Lever, Kind] = {
    "rules": "rules",
    "tools": "tools",
    "compaction": "compaction",
    "cache_lifetime": "cache_lifetime",
    "subagent_cache_lifetime": "cache_lifetime",
    "result_cap": "result_cap",
    "clearing": "clearing",
    "todo_tools": "tools",
    "polls": "tools",
    "subagent_model": "model",
}


def describe_change(pricer: Pricer, lever: Lever, choice: Choice, usd: float, runs: Sequence[Run]) -> Change:
    """Describe one lever of a choice. Its counts are taken on `runs`, which may be a sample."""
    setup, value = pricer.setup, choice[lever]
    agent = setup.name
    if lever.startswith("subagent") and not all(run.parent_id for run in setup.runs):
        agent += " subagent"
    more = _more_compactions(pricer, choice, runs) if lever == "compaction" else None
    return Change(
        kind=_KINDS[lever],
        agent=agent,
        value=value,
        summary=_summary(pricer, lever, choice, runs),
        usd=usd,
        setting=setup.harness.setting(lever, value),
        target=setup.harness.rules_target if lever == "rules" else None,
        break_even=_break_even(pricer, lever, choice, runs) if lever in CUTS else None,
        more_compactions=None if more is None else round(sum(more) * len(setup.runs) / len(runs)),
    )


def _summary(pricer: Pricer, lever: Lever, choice: Choice, runs: Sequence[Run]) -> str:
    value = choice[lever]
    match lever:
        case "rules":
            how = "in your agent" if pricer.setup.harness.rules_target == "python" else "as a hook"
            return f"Run {counted(len(value), 'rule')} {how}."
        case "tools":
            return _tools_summary(pricer, value)
        case "compaction":
            more = _compactions_summary(_more_compactions(pricer, choice, runs))
            return f"Compact at {tokens(value)} tokens: {more}."
        case "cache_lifetime" | "subagent_cache_lifetime":
            return _lifetime_summary(pricer, value, subagents=lever == "subagent_cache_lifetime")
        case "result_cap":
            return _cap_summary(pricer, value)
        case "clearing":
            return f"Clear old tool results in batches once a prompt is past {tokens(value)} tokens."
        case "todo_tools":
            return f"Drop {listed(value)}, and with that the calls that only keep a to-do list."
        case "polls":
            return "Wait longer in each poll, so that one takes the place of several."
        case _:
            return f"Run subagents on {value}."


def no_setting(setup: Setup) -> str:
    return f"{NO_SETTING} in {setup.harness.title}."


def _tools_summary(pricer: Pricer, names: tuple[str, ...]) -> str:
    tools, runs = pricer.tools, pricer.setup.runs
    sizes = [size for size in (tools.tokens(run, names) for run in runs) if size]
    size = "its definition is deferred, or the log does not give its size"
    if sizes:
        size = f"{tokens(median_low(sizes))} tokens of every prompt"
    if tools.assumed.intersection(names):
        size += f" (as measured in a recent {pricer.setup.harness.title})"
    if any(is_among(tool, names) for tool in tools.used):
        return f"Stop offering {listed(names)}: {size}. The runs did call it, and doing without is not charged."
    return f"Stop offering {listed(names)}, never called in {counted(len(runs), 'run')}: {size}."


def _cap_summary(pricer: Pricer, cap: int) -> str:
    summary = f"Cap tool results at {tokens(cap)} tokens."
    if not pricer.exact:
        return summary
    cut_sizes = pricer.tools.cut_sizes(cap)
    missed = set()
    for run in pricer.setup.runs:
        for action in (action for call in run.calls for action in call.actions):
            if action.result_chars > cap * CHARS_PER_TOKEN and cut_sizes.get(action.tool, cap) is None:
                missed.add(action.tool)
    if missed:
        return f"{summary} That includes {listed(sorted(missed))}, which the setting does not cut."
    return summary


def _more_compactions(pricer: Pricer, choice: Choice, runs: Sequence[Run]) -> list[int]:
    """Return a count for each run. A subagent counts with the run that started it."""
    more: Counter[str] = Counter()
    for run in runs:
        more[run.parent_id or run.id] += pricer.price(run, choice).compactions - len(pricer.compactions[run])
    return list(more.values())


def _compactions_summary(more: list[int]) -> str:
    if not any(more):
        return "no run sees more or fewer compactions"
    mean = fmean(more)
    if mean < 0:
        return f"{-mean:.1f} fewer compactions a run"
    return f"{mean:.1f} more compactions a run, and {max(more):,} at most"


def _lifetime_summary(pricer: Pricer, lifetime: str, subagents: bool) -> str:
    runs = [run for run in pricer.setup.runs if bool(run.parent_id) == subagents]
    whose = "subagents" if subagents else "the main conversation"
    pauses = pauses_at_stake(runs, pricer.setup.bill, lifetime)
    if pauses is None:
        return f"Use the {lifetime} cache for {whose}: no logged cache write could have had that lifetime."
    if any(call.time is None for run in runs for call in run.calls):
        return f"Use the {lifetime} cache for {whose}. Some calls have no time, and are taken to follow no pause."
    calls = counted(sum(len(run.calls) for run in runs), "call")
    return f"Use the {lifetime} cache for {whose}: {counted(pauses, 'pause')} in {calls} would outlast the shorter one."


def _break_even(pricer: Pricer, lever: Lever, choice: Choice, runs: Sequence[Run]) -> float | None:
    """Return the re-fetch rate at which a cut gains nothing, on the line from no re-fetching to all.

    It is 0 for one that never pays, and None for one that cuts nothing or always pays.
    """
    gains = []
    for rate in (0.0, 1.0):
        scenario = Scenario(refetch_rate=rate)
        with_it, as_is = pricer.total(runs, choice, scenario), pricer.total(runs, without(choice, lever), scenario)
        gains.append(with_it.usd - as_is.usd)
    never, always = gains
    if never < 0:
        return 0.0
    if always >= 0:
        return None
    return never / (never - always)
