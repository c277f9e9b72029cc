"""Write Markdown for a job summary or a pull-request comment, in which text from a trace stays text.

Backslashes do not stop GitHub or GitLab from turning a word into a mention, a reference or a link, but a code span
does. So a word is either plainly harmless or set as code.
"""

import re
from collections.abc import Iterable, Sequence

from tokentax.masking import printable
from tokentax.report.ci_logs import defuse
from tokentax.report.model import GateResult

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
    stem = word.rstrip(".,;:") or word
    return code(stem) + word[len(stem) :]


def table(
    columns: Sequence[str], rows: Sequence[Sequence[str]], left: tuple[int, ...] = (0,), max_rows: int = _MAX_ROWS
) -> str:
    """Return a table of cells that are Markdown already. Only the columns in `left` are aligned left."""
    alignments = ["--:"] * len(columns)
    for number in left:
        alignments[number] = ":--"
    lines = map(_table_line, (columns, alignments, *rows[:max_rows]))
    return "\n".join(lines) + _and_more(len(rows) - max_rows)


def _table_line(cells: Sequence[str]) -> str:
    # Parsers disagree on an escaped bar inside code, so a broken bar stands for it.
    line = " | ".join(cell.replace("|", "¦") for cell in cells)
    return f"| {line} |"


def bullets(sentences: Sequence[str]) -> str:
    """Return a list of sentences, each escaped."""
    lines = [f"- {prose(sentence)}" for sentence in sentences[:_MAX_ROWS]]
    return "\n".join(lines) + _and_more(len(sentences) - _MAX_ROWS)


def _and_more(count: int) -> str:
    return f"\n\nAnd {count:,} more." if count > 0 else ""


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
