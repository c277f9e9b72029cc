"""A comparison as Markdown for a job summary or a pull-request comment."""

from collections.abc import Iterator

from tokentax.compare import phrases
from tokentax.compare.causes import largest
from tokentax.compare.model import Cause, Diff
from tokentax.figures import dollars
from tokentax.report.markdown import bullets, code, document, folded, prose, table, verdicts

_SHOWN_CAUSES = 12


def diff_markdown(diff: Diff) -> str:
    return document("diff", _blocks(diff))


def _blocks(diff: Diff) -> Iterator[str]:
    yield f"### Agent cost per run: {prose(phrases.headline(diff))}"
    yield from verdicts(diff.gates)
    yield from (f"⚠️ **Pricing:** {prose(warning)}" for warning in diff.warnings)
    yield prose(phrases.evidence(diff))
    yield table(phrases.FIGURE_COLUMNS, [list(map(_figure, row)) for row in phrases.figure_rows(diff)])
    yield bullets(diff.notes)
    if diff.rules:
        rows = [
            (
                rule.status,
                _figure(phrases.ABSENT if diff.warnings else dollars(rule.usd_per_run)),
                prose(rule.summary),
                code(rule.id),
            )
            for rule in diff.rules
        ]
        rules = table(("status", "per run", "rule", "id"), rows, left=(0, 2, 3))
        yield folded(f"Rules: {phrases.rule_counts(diff)}", phrases.RULES_MEANING, rules)
    if diff.causes and not diff.warnings:
        causes = table(phrases.CAUSE_COLUMNS, list(map(_cause, largest(diff.causes, _SHOWN_CAUSES))))
        yield folded(f"What explains the change: {phrases.total_change(diff)}", causes)


def _figure(text: str) -> str:
    """For cells that hold nothing from a trace."""
    return text.replace("$", r"\$")


def _cause(cause: Cause) -> list[str]:
    return [code(cause.name) if cause.kind == "step" else cause.name, *map(_figure, phrases.cause_cells(cause))]
