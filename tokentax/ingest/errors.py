"""Report what is wrong with the input, and read on past a malformed record."""

import errno
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tokentax.table.records import Diagnostic

LISTED_DIAGNOSTICS = 100
"""Of each kind, for each file. The rest are counted."""

MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
"""What a wrong shape makes a reader raise."""

_NO_MEMORY = "too large for the memory that is free"
_PASSING_CAUSES = (_NO_MEMORY, "SQLite", *(os.strerror(code).lower() for code in errno.errorcode))
"""SQLite's errors do not tell a damaged file from a full disk."""


class Overflow(Diagnostic, frozen=True, gc=False):
    """Stands for several diagnostics of one kind that are not listed."""

    count: int = 0


class BoundedDiagnostics(list[Diagnostic]):
    """Lists each file's first diagnostics of each kind, and only counts the rest."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: Counter[Diagnostic] = Counter()

    def append(self, diagnostic: Diagnostic) -> None:
        group = Diagnostic(diagnostic.path, None, "", diagnostic.kind)
        self._seen[group] += 1
        if self._seen[group] <= LISTED_DIAGNOSTICS:
            super().append(diagnostic)

    def summary(self) -> list[Diagnostic]:
        """Return the listed diagnostics, and one for each group of the others."""
        found = list(self)
        for group, seen in self._seen.items():
            more = seen - LISTED_DIAGNOSTICS
            if more > 0:
                what = "notes" if group.kind == "note" else "records were skipped"
                found.append(Overflow(group.path, None, f"{more:,} more {what}", group.kind, more))
        return found


def tally(diagnostics: Iterable[Diagnostic]) -> Counter[str]:
    """Count the diagnostics of each kind, including those that are not listed one by one."""
    counts: Counter[str] = Counter()
    for diagnostic in diagnostics:
        counts[diagnostic.kind] += diagnostic.count if isinstance(diagnostic, Overflow) else 1
    return counts


def is_skip(diagnostic: Diagnostic) -> bool:
    """Return whether input was lost, whole or in part, which fails `--strict`. Notes and unrelated files lose none."""
    return diagnostic.kind in ("skipped_record", "skipped_file", "misread")


def has_skips(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(map(is_skip, diagnostics))


def blames_machine(diagnostics: Iterable[Diagnostic]) -> bool:
    """Return whether input was lost for a cause that may pass although the file stays as it is."""
    messages = {each.message for each in diagnostics if is_skip(each)}
    return any(cause in message for message in messages for cause in _PASSING_CAUSES)


def cause_of(error: BaseException) -> str:
    """Describe an exception in a short phrase for a diagnostic."""
    if isinstance(error, RecursionError):
        return "nested too deeply"
    if isinstance(error, MemoryError):
        return _NO_MEMORY
    if isinstance(error, KeyError):
        return f"missing field {error}"[:200]
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    text = encodable(str(error)[:200]) or type(error).__name__
    if isinstance(error, TypeError | AttributeError | IndexError):
        return f"unexpected shape ({text})"
    return text


def encodable(text: str) -> str:
    """Return the text with U+FFFD for each lone surrogate, which no encoding can write."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@contextmanager
def skip_if_malformed(piece: str, path: str, line: int | None, diagnostics: list[Diagnostic]) -> Iterator[None]:
    """Report the errors that a wrong shape causes, and go on after the block."""
    try:
        yield
    except KeyError as error:
        diagnostics.append(Diagnostic(path, line, f"{piece} has no {error}"))
    except MALFORMED as error:
        diagnostics.append(Diagnostic(path, line, f"{piece} is malformed: {error}"))
