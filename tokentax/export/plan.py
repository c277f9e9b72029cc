"""The folder of `tokentax plan -o`: the settings, the rules, the plan as JSON, and a README on what to do with them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from tokentax.analysis.analyzer import Analyzer
from tokentax.errors import TokentaxError
from tokentax.export import load_target
from tokentax.export.evidence import collect_rules, discounted
from tokentax.export.folder import PLAN_MANIFEST, Changes, update_folder, with_manifest
from tokentax.figures import dollars
from tokentax.harnesses import Setting
from tokentax.harnesses.files import settings_files
from tokentax.planning.model import Change, Plan
from tokentax.report import phrases
from tokentax.report.as_json import to_json
from tokentax.report.markdown import code, prose
from tokentax.report.model import PlanReport
from tokentax.report.plan import phrases as words
from tokentax.report.plan import total
from tokentax.report.plan.quoting import rule_ids
from tokentax.rules.file import RULES_FILE, dump_rules, parse_rules

PLAN_FILE = "plan.json"
README = "README.md"


def plan_files(analyzer: Analyzer, plan: Plan, report: PlanReport, folder: Path) -> dict[str, str]:
    """Return each file's text by its path in the folder. `plan` has the true names, and `report` the masked ones."""
    settings = [change.setting for change in plan.changes if change.setting]
    _refuse_to_install(settings, folder)
    files = dict(settings_files(settings))
    steps = {}
    for target in dict.fromkeys(change.target for change in plan.changes if change.target):
        ids = rule_ids(change for change in plan.changes if change.target == target)
        written, steps[target] = _rule_files(analyzer, ids, target, folder / _rules_folder(target))
        for name, text in written.items():
            files[f"{_rules_folder(target)}/{name}"] = text
    files[PLAN_FILE] = to_json(report)
    files[README] = "\n\n".join(filter(None, _readme(report, steps))) + "\n"
    return files


def write_plan(folder: Path, files: Mapping[str, str]) -> Changes:
    """Make the folder hold these files, and nothing of an earlier plan."""
    changes = update_folder(folder, files, manifest=PLAN_MANIFEST)
    for name in changes.removed:
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # It still holds something.
                (folder / parent).rmdir()
    return changes


def _refuse_to_install(settings: Iterable[Setting], folder: Path) -> None:
    """Raise TokentaxError if a file would land where its harness reads it, as with `-o ~/.config`."""
    for setting in settings:
        path = folder / setting.file
        place = setting.where.split()[0].rstrip(",")
        if place.startswith("~/") and path.resolve() == Path(place).expanduser().resolve():
            raise TokentaxError(f"{path} is where the harness reads its settings; choose another folder")


def _rules_folder(target: str) -> str:
    return f"rules/{target}"


def _rule_files(analyzer: Analyzer, ids: set[str], name: str, folder: Path) -> tuple[dict[str, str], list[str]]:
    """Return what `tokentax rules` writes for these rules, and its next steps."""
    target = load_target(name)
    mined = collect_rules(analyzer, name)
    kept = tuple(stored for stored in mined.rules if stored.rule.id in ids)
    text = dump_rules(discounted(target, replace(mined, rules=kept), analyzer.traces))
    file = parse_rules(text)
    export = target.export(file, folder)
    files = {RULES_FILE: text, **export.files, **target.tests(file, analyzer.traces.runs, folder)}
    return with_manifest(files), list(export.next_steps)


def _readme(report: PlanReport, steps: Mapping[str, list[str]]) -> Iterator[str]:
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
        yield "No setting is known for this, so nothing was written for it."
