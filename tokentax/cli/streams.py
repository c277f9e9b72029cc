"""Keep the standard streams from ending a command, whether they are closed, full or unable to show a character."""

import codecs
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import IO, Any

from tokentax.errors import TokentaxError, os_cause

_ASCII_SPELLINGS = str.maketrans({"·": "-", "×": "x", "–": "-", "…": "...", "→": "->", "─": "-", "█": "#", "¦": "|"})


def encoded(text: str, encoding: str) -> bytes:
    """Encode text for a person to read. Outside Unicode, our symbols become ASCII and what is lacking is escaped."""
    if not codecs.lookup(encoding).name.startswith("utf"):
        text = text.translate(_ASCII_SPELLINGS)
    return text.encode(encoding, "backslashreplace")


class _GuardedStream:
    """Stands in for a stream, and lists the errors of its writes instead of raising them.

    Typer and rich would turn a broken pipe into exit code 1, and the interpreter a failed last flush into 120.
    """

    def __init__(self, stream: IO[Any], errors: list[OSError]) -> None:
        self._stream = stream
        self._errors = errors

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> "_GuardedStream":
        return _GuardedStream(self.__getattr__("buffer"), self._errors)

    def write(self, content: str | bytes) -> int:
        try:
            if isinstance(content, str):
                encoding = self.encoding or "utf-8"
                self._stream.write(encoded(content, encoding).decode(encoding))
            else:
                written = self._stream.write(content)
                while written < len(content):  # An unbuffered stream may take only a part.
                    written += self._stream.write(content[written:])
            self._stream.flush()
        except OSError as error:
            self._errors.append(error)
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(content)


@contextmanager
def guarded_stderr() -> Iterator[None]:
    """Drop the messages that stderr cannot take. They are no part of the result."""
    with redirect_stderr(_GuardedStream(sys.stderr, [])):
        yield


@contextmanager
def guarded_stdout() -> Iterator[None]:
    """Raise TokentaxError at the end if output was lost, unless its reader had seen enough, as with `| head`."""
    errors: list[OSError] = []
    try:
        with redirect_stdout(_GuardedStream(sys.stdout, errors)):
            yield
    finally:
        if errors and not isinstance(errors[0], BrokenPipeError):
            raise TokentaxError(f"cannot write to standard output: {os_cause(errors[0])}")


def fill_closed_streams() -> None:
    """Give each closed stream a descriptor that is empty and refuses writes, so that no other file takes its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDONLY)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8"))
