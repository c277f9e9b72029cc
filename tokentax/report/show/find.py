"""Find the run that a user means."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tokentax.analysis.traces import PricedTraces
from tokentax.errors import TokentaxError
from tokentax.figures import counted, dollars
from tokentax.prices import Bill
from tokentax.table.records import Run

_SHOWN_CANDIDATES = 8


def dearest_first(runs: Iterable[Run], bill: Bill) -> list[Run]:
    """Runs with no price go by their tokens."""
    return sorted(
        runs, key=lambda run: (-bill.run_usd(run), -sum(call.usage.input_tokens for call in run.calls), run.id)
    )


def find_run(traces: PricedTraces, wanted: str) -> Run:
    """`wanted` is a run's id, else its task, else its file's path or name, else the start of its id.

    A subagent gives way to the run that started it, if both match.
    """
    matches = next(filter(None, _readings(traces, wanted)), [])
    ids = {run.id for run in matches}
    own = [run for run in matches if run.parent_id not in ids]
    if len(own) == 1:
        return own[0]
    problem = f"{wanted!r} matches {len(matches):,} runs" if matches else f"no run matches {wanted!r}"
    candidates = dearest_first(matches or traces.runs, traces.bill)
    lines = [_candidate(run, traces) for run in candidates[:_SHOWN_CANDIDATES]]
    which = f"The dearest {len(lines)} of {len(candidates):,}" if len(lines) < len(candidates) else "Dearest first"
    raise TokentaxError("\n".join([f"{problem}; name one by its id. {which}:", *lines]))


def _readings(traces: PricedTraces, wanted: str) -> Iterator[list[Run]]:
    runs, file = traces.runs, Path(wanted)
    yield [run for run in runs if run.id == wanted]
    yield [run for run in runs if traces.tasks[run.id] == wanted]
    whole = file.absolute()
    paths = {path for path in {run.path for run in runs} if Path(path).absolute() == whole or _ends_in(path, file)}
    yield [run for run in runs if run.path in paths]
    yield [run for run in runs if run.id.startswith(wanted)]


def _ends_in(path: str, tail: Path) -> bool:
    whole = Path(path)
    return whole.parts[-len(tail.parts) :] == tail.parts or whole.stem == str(tail)


def _candidate(run: Run, traces: PricedTraces) -> str:
    price = dollars(traces.bill.run_usd(run)) if any(map(traces.bill.is_priced, run.billed_calls())) else "no price"
    calls = counted(len(run.calls) + len(run.side_calls), "call")
    return f"{run.id} · {price} · {calls} · task {traces.tasks[run.id]} · {Path(run.path).name}"
