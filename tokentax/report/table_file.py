"""Encode the call table as Parquet, CSV or JSONL."""

from io import BytesIO

import polars as pl


def encode_table(frame: pl.DataFrame, kind: str) -> bytes:
    """Return the bytes of a `parquet`, `csv` or `jsonl` file."""
    buffer = BytesIO()
    if kind == "parquet":
        frame.write_parquet(buffer)
    elif kind == "csv":
        # A spreadsheet would run a cell that starts like a formula.
        frame.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")).write_csv(buffer)
    else:
        frame.write_ndjson(buffer)
    return buffer.getvalue()
