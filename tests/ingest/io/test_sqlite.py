import sqlite3
from contextlib import closing

import pytest

from tests.ingest.samples import jsonl, transcript
from tokentax.ingest import has_skips, read_traces
from tokentax.ingest.io.sqlite import open_database


def snapshot(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.mark.parametrize("live", [True, False])
def test_a_database_in_wal_mode_is_read_whole_and_left_untouched(tmp_path, live):
    path = tmp_path / "a #1?.db"
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (7)")
        if not live:
            writer.close()
        before = snapshot(tmp_path)
        with open_database(path) as connection:
            assert connection.execute("SELECT n FROM t").fetchall() == [(7,)]
            with pytest.raises(sqlite3.OperationalError):
                connection.execute("DELETE FROM t")
            assert snapshot(tmp_path) == before
        assert snapshot(tmp_path) == before


def test_other_databases_are_unrelated_and_damaged_ones_skipped(tmp_path):
    (tmp_path / "good").write_bytes(jsonl(transcript()))
    with closing(sqlite3.connect(tmp_path / "other.db")) as writer:
        writer.execute("CREATE TABLE t (n)")
    assert not has_skips(read_traces([tmp_path]).diagnostics)
    (tmp_path / "other.db").write_bytes(b"SQLite format 3\0" + b"\xff" * 500)
    assert read_traces([tmp_path]).diagnostics[0].message.startswith("damaged SQLite database")
