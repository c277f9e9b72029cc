"""The call table of a synthetic request log."""

import json
from io import BytesIO

import polars as pl
import pytest

import tokentax
from tests.ingest.api_logs import session, write
from tokentax.analysis.frames import encode_table

READERS = {"parquet": pl.read_parquet, "csv": pl.read_csv, "jsonl": pl.read_ndjson}


@pytest.mark.parametrize("kind", READERS)
def test_tags_and_projects_are_in_every_file_format(tmp_path, kind):
    tags = {"tenant": 'Zoë, "Z"', "user": "ann"}
    tagged = session("a", steps=0, tags=tags, project="/src/shop/.claude/worktrees/a")
    calls = tokentax.analyze([write(tmp_path / "log.jsonl", tagged + session("b", steps=0))]).calls
    table = READERS[kind](BytesIO(encode_table(calls, kind)))
    assert table.columns[-3:] == ["line", "project", "tags"]
    assert table.select("project", "tags").rows() == [("/src/shop", json.dumps(tags, ensure_ascii=False)), (None, None)]
    assert table["tags"].str.json_path_match("$.user").to_list() == ["ann", None]
