"""Write Markdown for a job summary or a pull-request comment, in which text from a trace stays text.

Backslashes do not stop GitHub or GitLab from turning a word into a mention, a reference or a link, but a code span
does. So a word is either plainly harmless or set as code.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from tokentax.analysis.totals import Slice
from tokentax.figures import dollars, location, tokens
from tokentax.masking import printable
from tokentax.report import phrases
from tokentax.report.ci_logs import defuse
from tokentax.report.model import GateResult, Report

MAX_BYTES = 30_000
"""Two documents fit in one pull-request comment, which holds 65,536 characters."""
_MAX_SENTENCE_CHARS = 600
_MAX_ROWS = 25
_CUT = "Some details were left out for size. `--format json` has them all."
_STATUS = {"passed": "✅ **Passed**", "failed": "❌ **Failed**", "undecided": "⚠️ **Undecided**"}

_WORD = re.compile(r"(?:`[^`]*`|\S)+")
_QUOTED = re.compile(r"\(?`[^`]+`[).,;:]*")
_HARMLESS = re.compile(
    r"(?!\(?[0-9a-fA-F]{7})"  # A commit's hash.
    r"\(?(?:[A-Za-z]+(?:['-][A-Za-z]+)*|--[a-z]+(?:-[a-z]+)*|[-+]?\$?[0-9][0-9,.]*[%kMB×]?|[·→])[).,;:]*"
)


def report_markdown(report: Report) -> str:
    """Return the report with the verdict first and the details folded."""
    return document("analyze", [*_summary(report), *_details(report)])


def _summary(report: Report) -> Iterator[str]:
    yield f"### Agent bill: {prose(phrases.cost(report))}"
    yield from verdicts(report.gates)
    yield prose(phrases.scope(report))
    saving = f"Rules: {phrases.saving(report)}. {phrases.confidence(report)}"
    lines = (phrases.volume(report), phrases.round_trip_tax(report), saving, phrases.projection(report))
    yield bullets(list(filter(None, lines)))
    notes = (phrases.input_summary(report), *report.notes[:1])
    yield " ".join(map(prose, notes))


def _details(report: Report) -> Iterator[str]:
    if report.rules:
        yield folded("Rules", _rule_table(report), f"{prose(phrases.ceiling(report))} {phrases.ASSUMPTION}")
    if report.advice:
        yield folded("Other leaks: upper bounds, not to be added up", _advice_table(report))
    for dimension, slices in report.breakdowns.items():
        yield folded(f"By {dimension}", _breakdown_table(dimension, slices, report))
    if len(report.notes) > 1:
        yield folded("More notes", bullets(report.notes[1:]))
    skips = []
    for diagnostic in report.diagnostics:
        if diagnostic.kind.startswith("skipped"):
            skips.append(f"`{location(diagnostic.path, diagnostic.line)}` {diagnostic.message}")
    if skips:
        yield folded("Skipped input", bullets(skips))


def _money(usd: float, report: Report) -> str:
    return prose(dollars(usd)) if phrases.is_priced(report.totals) else "-"


def _rule_table(report: Report) -> str:
    rows = []
    for rule in report.rules:
        sentences = [prose(rule.summary)]
        if not rule.counted:
            sentences.append(f"**Not counted:** its effect is {rule.effect}.")
        sentences += map(prose, rule.warnings)
        saves = _money(rule.savings.usd, report)
        rows.append([saves, f"{rule.savings.calls:,}", phrases.record(rule), " ".join(sentences), code(rule.id)])
    return table(("saves", "calls", "held out", "rule", "id"), rows, left=(3, 4))


def _advice_table(report: Report) -> str:
    rows = [[_money(advice.usd, report), prose(advice.summary), prose(advice.fix)] for advice in report.advice]
    return table(("up to", "leak", "fix"), rows, left=(1, 2))


def _breakdown_table(dimension: str, slices: Sequence[Slice], report: Report) -> str:
    rows = [
        (code(row.key), f"{row.runs:,}", f"{row.calls:,}", tokens(row.input_tokens), _money(row.cost_usd, report))
        for row in slices
    ]
    return table((dimension, "runs", "calls", "input", "cost"), rows)


def code(text: str) -> str:
    """Return any text as a code span."""
    line = printable(text.replace("`", "'"), _MAX_SENTENCE_CHARS)
    return f"`{line}`" if line else ""


def prose(sentence: str) -> str:
    """Escape a sentence that may hold anything. What stands between backticks stays code."""
    words = _WORD.findall(printable(sentence, _MAX_SENTENCE_CHARS))
    return " ".join(map(_escape_word, words))


def _escape_word(word: str) -> str:
    if _HARMLESS.fullmatch(word):
        return word.replace("$", r"\$")  # Two dollar signs make a formula.
    if _QUOTED.fullmatch(word):
        return word
    return code(word)


def table(columns: Sequence[str], rows: Sequence[Sequence[str]], left: tuple[int, ...] = (0,)) -> str:
    """Return a table of cells that are Markdown already. Only the columns in `left` are aligned left."""
    alignments = ["--:"] * len(columns)
    for number in left:
        alignments[number] = ":--"
    lines = map(_table_line, (columns, alignments, *rows[:_MAX_ROWS]))
    return "\n".join(lines) + _and_more(len(rows))


def _table_line(cells: Sequence[str]) -> str:
    # Parsers disagree on an escaped bar inside code, so a broken bar stands for it.
    line = " | ".join(cell.replace("|", "¦") for cell in cells)
    return f"| {line} |"


def bullets(sentences: Sequence[str]) -> str:
    """Return a list of sentences, each escaped."""
    return "\n".join(f"- {prose(sentence)}" for sentence in sentences[:_MAX_ROWS]) + _and_more(len(sentences))


def _and_more(count: int) -> str:
    return f"\n\nAnd {count - _MAX_ROWS:,} more." if count > _MAX_ROWS else ""


def verdicts(gates: Iterable[GateResult]) -> list[str]:
    """Return a paragraph for each gate."""
    return [f"{_STATUS[gate.status]} `{gate.name}`: {prose(gate.message)}" for gate in gates]


def folded(title: str, *blocks: str) -> str:
    """Fold blocks under a title. The title is HTML, so it must hold nothing from a trace."""
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def document(kind: str, blocks: Iterable[str]) -> str:
    """Join blocks under a hidden marker. One that does not fit is left out whole, so nothing is left open."""
    marker = f"<!-- tokentax:{kind} -->"
    kept = [marker]
    room = MAX_BYTES - len(f"{marker}\n\n{_CUT}\n")
    cut = False
    for block in map(defuse, filter(None, blocks)):
        size = len(block.encode()) + 2
        if size <= room:
            kept.append(block)
            room -= size
        else:
            cut = True
    if cut:
        kept.append(_CUT)
    return "\n\n".join(kept) + "\n"
