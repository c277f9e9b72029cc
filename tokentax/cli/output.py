"""Send results to stdout or a file, and everything else to stderr, with nothing that a CI runner would obey."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeGuard, TypeVar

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


class Screen(NamedTuple):
    """All that drawn text depends on. A terminal gets colour, and a pipe or a file plain text at a fixed width."""

    width: int
    is_terminal: bool = False
    colours: Any = None
    """The name of one of rich's colour systems."""
    no_colour: bool = False

    @classmethod
    def of(cls, output: Path | None) -> "Screen":
        if not goes_to_terminal(output):
            columns = os.environ.get("COLUMNS", "")
            return cls(max(_MIN_WIDTH, int(columns)) if columns.isdecimal() else _PIPE_WIDTH)
        from rich.console import Console

        terminal = Console()
        colours = None if terminal.legacy_windows else terminal.color_system  # That one takes no escape codes.
        return cls(min(terminal.width, _MAX_WIDTH), True, colours, terminal.no_color)

    def drawn(self, draw: Callable[["Console"], None]) -> str:
        from rich.console import Console

        page = StringIO()
        literal: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False, "_environ": {}}
        draw(Console(file=page, width=self.width, color_system=self.colours, no_color=self.no_colour, **literal))
        if self.is_terminal:
            return page.getvalue()
        return defuse("".join(f"{line.rstrip()}\n" for line in page.getvalue().splitlines()))


def emit_text(draw: Callable[["Console"], None], output: Path | None) -> None:
    emit_page(Screen.of(output).drawn(draw), output, is_drawn=True)


def emit_page(page: str, output: Path | None, is_drawn: bool) -> None:
    """Emit a result. Text that was drawn for people takes the encoding of a pipe."""
    is_piped = not (names_a_file(output) or goes_to_terminal(output))
    emit(encoded(page, sys.stdout.encoding) if is_drawn and is_piped else page, output)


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
