"""Tell which files a command has read, so that its output replaces none of them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tokentax.cli.output import names_a_file, refuse_to_overwrite
from tokentax.errors import TokentaxError
from tokentax.ingest.io.sources import STDIN, find_sources
from tokentax.ingest.io.sqlite import LOG_SUFFIXES
from tokentax.table.records import Diagnostic

_STDIN_DESCRIPTOR = 0
_END_BYTES = 16_384
_OWN_OPENING = re.compile(
    r"""
      \{\n\ \ "schema_version":\ \d+,\n\ \ "(?:totals|explanations|run|target|base)":  # JSON
    | (?:\{"schema_version":\d+|schema_version),"?run_id"?[:,]  # calls
    | <!--\ tokentax:  # Markdown
    | \s*<!doctype\ html>\n(?:.*\n){0,12}<title>tokentax\ ·
    | tokentax(?:\ \w+)?\ ·  # analyze, profile and verify
    | The\ bill;  # folded stacks
    | \S+-[0-9a-f]{6}\ ·  # explain
    | (?:.+\n){1,3}[^·\n]+\ ·(?:[^·]+·)?\stask\s  # show
    | Cost\ per\ run:  # diff
    """,
    re.VERBOSE,
)


def trace_files(paths: Sequence[str | Path], diagnostics: Sequence[Diagnostic]) -> Iterator[str | int]:
    """Yield the path or descriptor of every file that was read, whether or not any of its calls was kept.

    A file that a folder or glob led to, and that is no trace, is left out.
    """
    unrelated = {each.path for each in diagnostics if each.kind == "unrelated_file"}
    for source in find_sources(paths, []):
        if source.path == STDIN:
            yield _STDIN_DESCRIPTOR
        elif source.path not in unrelated:
            yield source.path
            for suffix in (*LOG_SUFFIXES, "-shm"):
                yield os.path.realpath(source.path) + suffix


def protect_traces(output: Path | None, paths: Sequence[str | Path], diagnostics: Sequence[Diagnostic]) -> None:
    """Raise TokentaxError if the output is a trace, or any file among the traces but an earlier output."""
    if not names_a_file(output):
        return
    target = os.path.realpath(output)
    if not os.path.isfile(target):  # noqa: PTH113 - Path raises on a long name.
        return
    refuse_to_overwrite(output, trace_files(paths, diagnostics), "one of the traces")
    if _is_own_output(Path(target)):
        return
    searched = [source.path for source in find_sources(paths, [])]
    refuse_to_overwrite(output, searched, "among the traces, and no earlier output of tokentax")
    from tokentax.ingest.files import read_source

    # It may have come through a pipe, or be the first match in `-o logs/*.jsonl`.
    for source in find_sources([target], []):
        if any(reading.is_trace for reading in read_source(source._replace(named=False))):
            raise TokentaxError(f"{output} holds a trace; choose another output file")


def _is_own_output(path: Path) -> bool:
    """Return whether a file starts as a report or a call table does. Parquet names its columns at the end."""
    try:
        with path.open("rb") as file:
            head = file.read(_END_BYTES)
            file.seek(-len(head), os.SEEK_END)
            tail = file.read()
    except OSError:
        return False
    if head.startswith(b"PAR1"):
        return b"reread_tokens" in tail
    return _OWN_OPENING.match(head.decode(errors="replace").replace("\r\n", "\n")) is not None
