"""`tokentax calls`."""

import json
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import MINING, Output, Paths, Sample, with_settings
from tokentax.cli.output import emit, goes_to_terminal, names_a_file, warn
from tokentax.errors import TokentaxError
from tokentax.report.ci_logs import defuse, defuse_json

_NOT_ASCII = re.compile(r"[^\x00-\x7e]+")


class TableFormat(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    JSONL = "jsonl"


@with_settings(*MINING)
def calls(
    paths: Paths = None,
    *,
    settings: Settings,
    cache: Cache,
    sample: Sample = False,
    form: Annotated[TableFormat | None, Option("--format", help="By default from the file's name, or CSV.")] = None,
    output: Output = None,
) -> None:
    """Export the labelled call table as Parquet, CSV or JSONL."""
    from tokentax.analysis.frames import calls_frame, encode_table, with_controls_escaped
    from tokentax.cli.reading import Input

    form = form or _format_of(output)
    if form is TableFormat.PARQUET and goes_to_terminal(output):
        raise TokentaxError("Parquet is not text; name a file with -o")
    frame = calls_frame(Input(paths, settings, cache, sample, output).analyzer)
    if names_a_file(output) or form is TableFormat.PARQUET:
        emit(encode_table(frame, form), output)
    elif form is TableFormat.CSV:
        emit(defuse(encode_table(with_controls_escaped(frame), form).decode()), output)
    else:
        emit(defuse_json(_NOT_ASCII.sub(_json_escapes, encode_table(frame, form).decode())), output)
    if output is not None:
        warn(f"{frame.height:,} calls to {output}", "wrote")


def _json_escapes(found: re.Match[str]) -> str:
    return json.dumps(found[0]).strip('"')


def _format_of(output: Path | None) -> TableFormat:
    """Return the format that a file's name asks for, or CSV for stdout."""
    if not names_a_file(output):
        return TableFormat.CSV
    try:
        return TableFormat(output.suffix.lower().lstrip(".").replace("ndjson", "jsonl"))
    except ValueError:
        raise TokentaxError(f"{output} does not end in .parquet, .csv or .jsonl; rename it or pass --format") from None
