"""Find the run that a user means by `show`, and draw it call by call in the terminal."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tokentax.analysis.traces import PricedTraces
from tokentax.errors import TokentaxError
from tokentax.figures import counted, dollars, location, share, tokens
from tokentax.report import phrases
from tokentax.report.families import Families
from tokentax.report.run_view import RunSummary, ShownAction, ShownCall, ShownRun, Sums
from tokentax.report.terminal import hanging, say, show
from tokentax.table.records import Run

_COLUMNS = (("input", 8), ("cached", 7), ("output", 7), ("cost", 10), ("after", 10))
_NUMBER_WIDTH = 4
_INDENT = " " * (_NUMBER_WIDTH + 2)
_SPEECH_LINES = 2
_SHOWN_CANDIDATES = 8


def find_run(traces: PricedTraces, wanted: str) -> Run:
    """Return the one run that `wanted` names, or raise an error that lists the candidates.

    A subagent gives way to the run that started it, if both match.
    """
    matches = _matching_runs(traces, wanted)
    ids = {run.id for run in matches}
    outermost = [run for run in matches if run.parent_id not in ids]
    if len(outermost) == 1:
        return outermost[0]
    problem = f"no run matches {wanted!r}"
    if matches:
        problem = f"{wanted!r} matches {len(matches):,} runs"
    families = Families(traces)
    candidates = families.dearest_first(matches or traces.runs)
    lines = [_candidate(run, traces, families) for run in candidates[:_SHOWN_CANDIDATES]]
    which = "Dearest first"
    if len(lines) < len(candidates):
        which = f"The dearest {len(lines)} of {len(candidates):,}"
    raise TokentaxError("\n".join([f"{problem}; name one by its id. {which}:", *lines]))


def _matching_runs(traces: PricedTraces, wanted: str) -> list[Run]:
    """Take `wanted` as a run's id, else its task, else its file's path or name, else the start of its id."""
    file = Path(wanted)
    is_wanted_file = cache(lambda path: _names_file(file, Path(path)))
    tests: list[Callable[[Run], bool]] = [
        lambda run: run.id == wanted,
        lambda run: traces.tasks[run.id] == wanted,
        lambda run: is_wanted_file(run.path),
        lambda run: run.id.startswith(wanted),
    ]
    for test in tests:
        matches = list(filter(test, traces.runs))
        if matches:
            return matches
    return []


def _names_file(wanted: Path, file: Path) -> bool:
    is_tail = file.parts[-len(wanted.parts) :] == wanted.parts
    return is_tail or file.stem == str(wanted) or file.absolute() == wanted.absolute()


def _candidate(run: Run, traces: PricedTraces, families: Families) -> str:
    price = "no price"
    if families.usd[run] or any(map(traces.bill.is_priced, run.billed_calls())):
        price = dollars(families.usd[run])
    if families.subagents[run]:
        price += f" with {counted(families.subagents[run], 'subagent')}"
    calls = counted(len(run.calls) + len(run.side_calls), "call")
    return f"{run.id} · {price} · {calls} · task {traces.tasks[run.id]} · {Path(run.path).name}"


def render_run(shown: ShownRun, console: Console) -> None:
    """Draw a run call by call, then its totals before and after the rules."""
    run = shown.run
    changed = run.after != run.before
    headings = [name for name, _ in _COLUMNS]
    if not changed:
        headings.remove("after")
    _header(shown, console)
    console.print()
    show(console, [_row(console, "call", Text("label"), headings, "bold")])
    for call in shown.calls:
        show(console, [*_lead_up(console, call), _figures(console, call, changed), *_reply(console, call)])
    console.print()
    say(console, _sums(run.before, run), Text("Before  ", "bold"))
    if changed:
        say(console, _sums(run.after, run) + _difference(run), Text("After   ", "bold"))
        say(console, Text(f"With rules learned while this run was held out. {phrases.ASSUMPTION}", "dim"))
    else:
        say(console, "the same: no counted rule changes this run", Text("After   ", "bold"))
    if any(call.estimated for call in shown.calls):
        say(console, Text("~ marks estimated usage.", "dim"))


def _header(shown: ShownRun, console: Console) -> None:
    run = shown.run
    models = ", ".join(dict.fromkeys(call.model for call in shown.calls if call.model))
    parent = run.parent and f"started by {run.parent}"
    facts = phrases.dotted(run.harness, models, f"task {run.task}", phrases.OUTCOMES[run.success], parent)
    show(console, [Text(run.id, "bold")])
    say(console, Text(facts))
    show(console, [Text(location(run.path, run.line), "dim")])


def _row(console: Console, number: str, label: Text, figures: list[str], style: str = "") -> Text:
    cells = "".join(f" {figure:>{width - 1}}" for figure, (_, width) in zip(figures, _COLUMNS, strict=False))
    lead = Text.assemble(f"{number:>{_NUMBER_WIDTH}}  ", label)
    lead.truncate(max(16, console.width - len(cells)), overflow="ellipsis", pad=True)
    return Text.assemble(lead, cells, style=style)


def _figures(console: Console, call: ShownCall, changed: bool) -> Text:
    label = Text(" ".join(filter(None, (call.label, call.rule or call.purpose))), "bold")
    if call.rule:
        label.stylize("green" if call.removed else "yellow")
    prompt = tokens(call.input_tokens)
    if call.estimated:
        prompt = f"~{prompt}"
    cached = share(call.cache_read_tokens, call.input_tokens, 0)
    figures = [prompt, cached, tokens(call.output_tokens), _money(call.usd)]
    if changed:
        figures.append("gone" if call.removed else _money(call.usd_after))
    return _row(console, str(call.call), label, figures)


def _money(usd: float | None) -> str:
    return "-" if usd is None else dollars(usd)


def _lead_up(console: Console, call: ShownCall) -> Iterator[Text]:
    """Yield the lines for what happened between the previous call and this one."""
    for interruption in call.interruptions:
        yield Text(f"{_INDENT}({interruption})", "dim")
    if call.user is not None:
        yield from _clipped(console, "user: ", call.user, "magenta", _SPEECH_LINES)
    for action in call.deployed_actions:
        yield from _action(console, action, "deployed rule: ")
    for made in call.rule_actions:
        if made.stands_in_for is None:
            yield from _clipped(console, "rule, wasted: ", made.request, "yellow")
        else:
            yield from _clipped(console, f"rule, ahead of call {made.stands_in_for}: ", made.request, "green")


def _reply(console: Console, call: ShownCall) -> Iterator[Text]:
    if call.cache_miss:
        yield from hanging(console, Text(_INDENT), Text(call.cache_miss.label, "yellow"))
    if call.rule and not call.removed:
        yield Text(f"{_INDENT}(not counted: the rule needs review)", "yellow")
    if call.text:
        lines = 1 if call.actions else _SPEECH_LINES
        yield from _clipped(console, "model: ", call.text, "", lines)
    for action in call.actions:
        yield from _action(console, action)


def _action(console: Console, action: ShownAction, lead: str = "") -> Iterator[Text]:
    yield from _clipped(console, lead, action.request, "cyan")
    if action.result is None:
        return
    size, result = f"{tokens(action.result_tokens)} tokens", action.result or "(empty)"
    if action.large_result_usd:
        size += f", went on to cost {dollars(action.large_result_usd)}"
    if action.failed:
        yield from _clipped(console, f"  → failed, {size}: ", result, "red")
    else:
        yield from _clipped(console, f"  → {size}: ", result, "yellow" if action.large_result_usd else "dim")


def _clipped(console: Console, lead: str, text: str, style: str, lines: int = 1) -> list[Text]:
    """Return a text as at most `lines` indented lines, ending with an ellipsis if it is cut."""
    head = Text(_INDENT + lead, style)
    body = Text(" ".join(text.split()), style)
    wrapped = hanging(console, head, body) if lines > 1 else [head + body]
    if len(wrapped) > lines:
        wrapped[lines - 1].append("…")
    for line in wrapped[:lines]:
        line.truncate(console.width, overflow="ellipsis")
    return wrapped[:lines]


def _sums(sums: Sums, run: RunSummary) -> str:
    if run.unpriced_calls >= run.before.calls:
        price = "no price"
    elif run.unpriced_calls:
        price = f"{dollars(sums.usd)} without {counted(run.unpriced_calls, 'unpriced call')}"
    else:
        price = dollars(sums.usd)
    volume = f"{tokens(sums.input_tokens)} tokens in, {tokens(sums.output_tokens)} out"
    return f"{counted(sums.calls, 'call')}, {volume}, {price}"


def _difference(run: RunSummary) -> str:
    saved = run.before.usd - run.after.usd
    if not saved:
        return ""
    direction = "less" if saved > 0 else "more"
    return f" ({share(abs(saved), run.before.usd)} {direction})"
