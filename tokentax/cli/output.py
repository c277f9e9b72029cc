"""Send results to stdout or a file, and everything else to stderr, with nothing that a CI runner would obey."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeGuard, TypeVar

from typer import Exit, Option

from tokentax.cli.streams import encoded
from tokentax.errors import TokentaxError
from tokentax.files import write_atomically
from tokentax.report.ci_logs import defuse

if TYPE_CHECKING:
    from rich.console import Console

    from tokentax.report.model import GateResult

_Result = TypeVar("_Result")
_MAX_WIDTH = 110
_MIN_WIDTH = 40
_PIPE_WIDTH = 80
_STDOUT_NAMES = ("-", "/dev/stdout", "/dev/fd/1")


class TextOrJson(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatOption = Annotated[TextOrJson, Option("--format", help="The output format.")]


def warn(message: str, label: str = "warning") -> None:
    """Print a masked message on stderr, with its later lines indented."""
    from tokentax.masking import printable

    first, *rest = message.split("\n")
    lines = [f"{label}: {printable(first)}"]
    lines += [f"  {printable(line.strip())}" for line in rest]
    print(defuse("\n".join(lines)), file=sys.stderr)


def names_a_file(output: Path | None) -> TypeGuard[Path]:
    return output is not None and str(output) not in _STDOUT_NAMES


def goes_to_terminal(output: Path | None) -> bool:
    return not names_a_file(output) and sys.stdout.isatty()


def refuse_to_overwrite(output: Path | None, inputs: Iterable[str | int | Path], what: str) -> None:
    """Raise TokentaxError if the output is, under any name, one of these files or descriptors."""
    if not names_a_file(output):
        return
    target = os.path.realpath(output)  # As it will be written: `missing/../file` is `file`.
    if not os.path.isfile(target):  # noqa: PTH113 - Path raises on a long name.
        return
    written = Path(target).stat()
    for file in inputs:
        with suppress(OSError):
            if os.path.samestat(written, os.stat(file)):  # noqa: PTH116 - a Path cannot be a descriptor.
                raise TokentaxError(f"{output} is {what}; choose another output file")


def emit(content: str | bytes, output: Path | None) -> None:
    """Write to the output file, or to stdout. Text is UTF-8, except on a terminal that has another encoding."""
    if names_a_file(output):
        write_atomically(output, content)
    elif isinstance(content, bytes):
        sys.stdout.buffer.write(content)
    elif goes_to_terminal(output):
        sys.stdout.write(content)
    else:
        sys.stdout.buffer.write(content.encode("utf-8", "replace"))


def emit_text(draw: Callable[["Console"], None], output: Path | None) -> None:
    """Draw in colour on a terminal, and plainly at a fixed width into a pipe or a file."""
    from rich.console import Console

    if goes_to_terminal(output):
        draw(Console(width=min(Console().width, _MAX_WIDTH), markup=False, highlight=False, emoji=False))
        return
    columns = os.environ.get("COLUMNS", "")
    width = max(_MIN_WIDTH, int(columns)) if columns.isdecimal() else _PIPE_WIDTH
    page = StringIO()
    draw(Console(file=page, width=width, color_system=None, markup=False, highlight=False, emoji=False))
    text = defuse("".join(f"{line.rstrip()}\n" for line in page.getvalue().splitlines()))
    emit(text if names_a_file(output) else encoded(text, sys.stdout.encoding), output)


def emit_result(
    result: _Result, render: Callable[[_Result, "Console"], None], form: TextOrJson, output: Path | None
) -> None:
    """Write a result as JSON, or as the text that `render` draws."""
    from tokentax.report.as_json import to_json

    if form is TextOrJson.JSON:
        emit(to_json(result), output)
    else:
        emit_text(lambda console: render(result, console), output)


def enforce_gates(gates: Sequence["GateResult"], already_shown: bool) -> None:
    """Exit 1 if a gate failed. Call this after the report is written.

    A verdict that went into a file or a pipe is repeated on stderr.
    """
    for gate in gates:
        if gate.status != "passed" and not already_shown:
            warn(f"{gate.name}: {gate.message}", f"gate {gate.status}")
    if any(gate.status == "failed" for gate in gates):
        raise Exit(1)
