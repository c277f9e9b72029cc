"""`tokentax plan`."""

import re
import shlex
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import MINING, Paths, Sample, retyped, with_settings
from tokentax.cli.output import emit, emit_text, refuse_to_overwrite, warn
from tokentax.errors import TokentaxError
from tokentax.planning.request import ASSUMPTIONS, Request, parse_assumptions

if TYPE_CHECKING:
    from tokentax.analysis.analyzer import Analyzer
    from tokentax.planning.model import Plan
    from tokentax.report.model import PlanReport

_TOKENS = re.compile(r"([0-9]{1,3}(?:[,_][0-9]{3}){1,3}|[0-9]{1,12}|[0-9]{1,6}\.[0-9]{1,6}(?=[km]))([km]?)")
_UNITS = {"": 1, "k": 1000, "m": 1_000_000}


class PlanFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


class Lifetime(StrEnum):
    SHORT = "5m"
    LONG = "1h"


def _change(metavar: str | None, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Price these changes, and search for none")


@with_settings(*MINING, "Report")
def plan(
    paths: Paths = None,
    *,
    settings: Settings,
    cache: Cache,
    typed: list[str],
    option_files: list[Path],
    sample: Sample = False,
    form: Annotated[PlanFormat, Option("--format", help="The output format.")] = PlanFormat.TEXT,
    folder: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write the settings and rules to this folder.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Show every threshold, note and skipped line.")] = False,
    assume: Annotated[
        list[str] | None, Option(metavar="NAME=NUMBER", help=f"Set one of {', '.join(ASSUMPTIONS)}. Repeatable.")
    ] = None,
    compact_at: Annotated[str | None, _change("TOKENS", "Compact when a prompt reaches this, such as 120k.")] = None,
    cache_ttl: Annotated[Lifetime | None, _change(None, "Keep the cache for this long.")] = None,
    without_tool: Annotated[list[str] | None, _change("NAME", "Stop offering this tool. Repeatable.")] = None,
    cap_results: Annotated[str | None, _change("TOKENS", "Cut each tool result to this size.")] = None,
    clear_at: Annotated[str | None, _change("TOKENS", "Clear old tool results when a prompt reaches this.")] = None,
) -> None:
    """Find the changes that cut the bill most, and write the settings that make them."""
    from tokentax.cli.reading import Input
    from tokentax.report.build import build_plan_report

    if str(folder) == "-":
        raise TokentaxError("-o names the folder for the settings; the report goes to stdout without it")
    request = Request(
        compact_at=_tokens("--compact-at", compact_at),
        cache_ttl=cache_ttl.value if cache_ttl else None,
        without_tool=tuple(dict.fromkeys(without_tool or ())),
        cap_results=_tokens("--cap-results", cap_results),
        clear_at=_tokens("--clear-at", clear_at),
        assume=parse_assumptions(assume or ()),
    )
    given = Input(paths, settings, cache, sample, all_warnings=everything)

    def build() -> "PlanReport":
        analyzer = given.analyzer
        found = analyzer.plan_for(request)
        report = build_plan_report(analyzer, found)
        if folder:
            _write(analyzer, found, report, folder, [*option_files, *given.files()])
        return report

    report = build() if folder else given.answer(build, "plan", request)
    if form is PlanFormat.JSON:
        from tokentax.report.as_json import to_json

        emit(to_json(report), None)
    elif form is PlanFormat.MARKDOWN:
        from tokentax.report.as_markdown import plan_report_markdown

        emit(plan_report_markdown(report), None)
    else:
        from tokentax.report.text import render_plan

        if settings.cheap_model:
            typed = [*typed, "--cheap-model", settings.cheap_model]
        commands = _next_commands(retyped(paths, sample, [*typed, *_words(request)]), folder)
        emit_text(lambda console: render_plan(report, console, commands, everything), None)


def _tokens(flag: str, text: str | None) -> int | None:
    """Parse a number of tokens, such as 120000, 120,000, 120k or 0.5M."""
    if text is None:
        return None
    found = _TOKENS.fullmatch(text.strip().lower())
    count = Decimal(found[1].replace(",", "")) * _UNITS[found[2]] if found else Decimal(0)
    if count < 1 or count != int(count):
        raise TokentaxError(f"{flag} takes a whole number of tokens above 0, such as 120000 or 120k, not {text!r}")
    return int(count)


def _write(
    analyzer: "Analyzer", found: "Plan", report: "PlanReport", folder: Path, inputs: list[str | int | Path]
) -> None:
    from tokentax.export.plan import prepare_plan, write_plan

    prepared = prepare_plan(analyzer, found, report, folder)
    for part in prepared.parts:
        for name in part.files:
            refuse_to_overwrite(part.folder / name, inputs, "one of the inputs")
    for update in write_plan(prepared):
        for verb, names in (("wrote", update.changes.written), ("removed", update.changes.removed)):
            for name in names:
                warn(str(update.folder / name), verb)
    for note in prepared.notes:
        warn(note, "note")
    for warning in prepared.warnings:
        warn(warning)


def _words(request: Request) -> list[str]:
    """Return the flags that ask for the same plan."""
    words = []
    for name in ("compact_at", "cache_ttl", "cap_results", "clear_at"):
        if getattr(request, name):
            words += ["--" + name.replace("_", "-"), str(getattr(request, name))]
    for tool in request.without_tool:
        words += ["--without-tool", tool]
    for name, value in request.assume.items():
        words += ["--assume", f"{name}={value:.10g}"]
    return words


def _next_commands(arguments: str, folder: Path | None) -> list[str]:
    from tokentax.export.plan import PLAN_FILE, README

    if folder is None:
        return [f"tokentax plan {arguments} -o plan"]
    return [
        shlex.join(["cat", str(folder / README)]),
        f"tokentax diff BEFORE AFTER --plan {shlex.quote(str(folder / PLAN_FILE))}",
    ]
