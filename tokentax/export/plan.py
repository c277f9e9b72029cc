"""The folder of `tokentax plan -o`: the settings, the rules, the plan as JSON, and a README on what to do with them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.analysis.analyzer import Analyzer
from tokentax.errors import TokentaxError
from tokentax.export import TARGETS, load_target
from tokentax.export.evidence import collect_rules
from tokentax.export.folder import MANIFEST, PLAN_MANIFEST, PLAN_RULES, Update, prepare_update
from tokentax.export.lint import lint_rules
from tokentax.export.merge import merge_rules, read_existing
from tokentax.figures import counted, dollars
from tokentax.harnesses import Setting
from tokentax.harnesses.files import settings_files
from tokentax.planning.model import Change, Plan
from tokentax.report import phrases
from tokentax.report.as_json import to_json
from tokentax.report.markdown import bullets, code, prose
from tokentax.report.model import PlanReport
from tokentax.report.plan import phrases as words
from tokentax.report.plan import total
from tokentax.report.plan.quoting import rule_ids
from tokentax.rules.file import RULES_FILE

PLAN_FILE = "plan.json"
README = "README.md"


class Part(NamedTuple):
    """A folder with a manifest of its own, and the text of each of its files."""

    folder: Path
    files: Mapping[str, str]
    manifest: str
    keep: str | None = None


class PlanFolder(NamedTuple):
    """What a plan's folder is to hold."""

    parts: list[Part]
    """One for each target's rules, and last the plan's own files."""
    notes: list[str]
    """What became of the rules that the folder had."""
    warnings: list[str]


def prepare_plan(analyzer: Analyzer, plan: Plan, report: PlanReport, folder: Path) -> PlanFolder:
    """Work out the folder, and write nothing. `plan` has the true names, and `report` the masked ones."""
    settings = [change.setting for change in plan.changes if change.setting]
    _refuse_to_install(settings, folder)
    prepared = PlanFolder([], [], [])
    steps = {}
    for target in dict.fromkeys(change.target for change in plan.changes if change.target):
        ids = rule_ids(change for change in plan.changes if change.target == target)
        steps[target] = _prepare_rules(prepared, analyzer, ids, target, folder)
    for target in TARGETS:
        existing = None if target in steps else read_existing(folder / _rules_folder(target))
        if existing:
            kept = counted(len(existing.file.rules), "rule")
            prepared.notes.append(f"`{_rules_folder(target)}`: kept {kept}, which this plan does not count.")
            prepared.warnings.extend(lint_rules(existing.file))
    files = dict(settings_files(settings))
    files[PLAN_FILE] = to_json(report)
    files[README] = "\n\n".join(filter(None, _readme(report, steps, prepared.notes))) + "\n"
    prepared.parts.append(Part(folder, files, PLAN_MANIFEST))
    return prepared


def write_plan(prepared: PlanFolder) -> list[Update]:
    """Write the folder, after checking that no part loses work. Of an earlier plan, only its rules stay."""
    updates = [prepare_update(part.folder, part.files, False, part.keep, part.manifest) for part in prepared.parts]
    for update in updates:
        for name in update.apply().removed:
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # It still holds something.
                    (update.folder / parent).rmdir()
    return updates


def _refuse_to_install(settings: Iterable[Setting], folder: Path) -> None:
    """Raise TokentaxError if a file would land where its harness reads it, as with `-o ~/.config`."""
    for setting in settings:
        path = folder / setting.file
        place = setting.where.split()[0].rstrip(",")
        if place.startswith("~/") and path.resolve() == Path(place).expanduser().resolve():
            raise TokentaxError(f"{path} is where the harness reads its settings; choose another folder")


def _rules_folder(target: str) -> str:
    return f"{PLAN_RULES}/{target}"


def _prepare_rules(prepared: PlanFolder, analyzer: Analyzer, ids: set[str], name: str, plan_folder: Path) -> list[str]:
    """Add what `tokentax rules` writes for these rules, and return its next steps."""
    target, folder = load_target(name), plan_folder / _rules_folder(name)
    mined = collect_rules(analyzer, name)
    planned = tuple(stored for stored in mined.rules if stored.rule.id in ids)
    existing = read_existing(folder)
    merged = merge_rules(existing, replace(mined, rules=planned), target, analyzer.traces)
    export = target.export(merged.file, folder)
    files = {RULES_FILE: merged.text, **export.files, **target.tests(merged.file, analyzer.traces.runs, folder)}
    prepared.parts.append(Part(folder, files, MANIFEST, RULES_FILE if existing else None))
    if merged.kept:
        prepared.notes.extend([f"`{_rules_folder(name)}`: {merged.tally()}.", *merged.remarks])
        prepared.warnings.extend(lint_rules(merged.file))
        missing = sorted(ids - {stored.rule.id for stored in merged.file.enabled})
        if missing:
            prepared.notes.append(f"The plan counts {', '.join(missing)}, which is off here or has another form.")
    return list(export.next_steps)


def _readme(report: PlanReport, steps: Mapping[str, list[str]], notes: list[str]) -> Iterator[str]:
    """Yield the README's blocks. `steps` holds how to put each target's rules to work."""
    yield f"# The plan: {prose(total.verdict(report))}"
    yield f"{prose(phrases.scope(report))}. The bill: {prose(phrases.cost(report))}."
    yield "tokentax wrote this folder, and installed nothing."
    for number, change in enumerate(report.plan.changes, 1):
        yield f"## {number}. {change.kind.replace('_', ' ').capitalize()}: {prose(dollars(change.usd))}"
        yield prose(words.claim(change, report.plan))
        yield "\n".join(f"- {item}" for item in _instructions(change, report))
    for target, lines in steps.items():
        yield f"## Putting {code(_rules_folder(target))} to work"
        yield "\n".join(f"    {line}" for line in "\n".join(lines).splitlines())
    if notes:
        yield "## Rules that were here already"
        yield bullets(notes)
    if report.plan.changes:
        yield "## Afterwards"
        yield " ".join(map(prose, words.cautions(report)))
        yield f"    tokentax diff BEFORE AFTER --plan {PLAN_FILE}"


def _instructions(change: Change, report: PlanReport) -> Iterator[str]:
    setting = change.setting
    if change.target:
        for rule in words.rules_of(change, report.rules):
            yield prose(rule.summary)
        yield f"**Where:** the code is in {code(_rules_folder(change.target))}, and the steps are below."
        yield "**Undo:** take the code out again."
    elif setting:
        yield f"**Setting:** {code(setting.line)}"
        yield f"**Where:** merge {code(setting.file)} into {prose(setting.where)}"
        yield f"**Undo:** {prose(setting.undo)}"
        if setting.caveat:
            yield f"**Caveat:** {prose(setting.caveat)}"
        yield prose(words.tried_in(setting)) if setting.tried else f"**{words.UNTRIED}**"
    else:
        yield "Nothing was written for it."
