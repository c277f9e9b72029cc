import pytest

from tests.ingest.samples import billed, jsonl, problems, read_bytes
from tokentax.ingest import files, pipeline, read_traces
from tokentax.ingest.reader import Reader
from tokentax.table.records import Call, Run, Usage


class Fragile(Reader):
    """A toy format whose records say where its reader should break."""

    title = "toy"
    joins_files = True

    def __init__(self, path, diagnostics):
        super().__init__(path, diagnostics)
        self.calls = []

    @staticmethod
    def recognises(record):
        return record["toy"]

    def feed_raw(self, raw, line):
        if b"raw" in raw:
            raise RuntimeError
        if raw == b"fast\n":
            self.feed({"toy": "fast", "divisor": 1}, line)
        return raw == b"fast\n"

    def feed(self, record, line):
        self.calls.append(Call(self.path, line, record["toy"], usage=Usage(100 // record["divisor"])))

    def finish(self):
        assert all(call.id != "finish" for call in self.calls), "no way to finish"
        return [Run(self.path, "toy", self.path, calls=self.calls)]

    @classmethod
    def combine(cls, parts, diagnostics):
        assert all(run.calls[0].id != "combine" for run in parts), "no way to combine"
        return parts


@pytest.fixture(autouse=True)
def toy_format(monkeypatch):
    for module in (files, pipeline):
        monkeypatch.setattr(module, "readers", lambda: (Fragile,))


def test_a_record_that_breaks_its_reader_costs_only_itself(tmp_path):
    records = [{"toy": "a", "divisor": 1}, {"toy": "b"}, {"toy": "c", "divisor": 0}, {"toy": "raw", "divisor": 1}]
    table = read_bytes(tmp_path, b"{}\n" + jsonl(records) + b"fast\n")
    assert [call.id for call in billed(table)] == ["a", "raw", "fast"]
    assert [item.line for item in table.diagnostics] == [3, 4]
    assert table.diagnostics[0].message == "missing field 'divisor'"


@pytest.mark.parametrize("stage", ["finish", "combine"])
def test_a_file_that_breaks_its_reader_costs_only_itself(tmp_path, stage):
    for name in ("a", "b", stage, "y", "z"):
        (tmp_path / name).write_bytes(jsonl([{"toy": name, "divisor": 1}]))
    table = read_traces([tmp_path])
    assert [call.id for call in billed(table)] == ["a", "b", "y", "z"]
    ((_, kind, message),) = problems(table)
    assert kind == "skipped_file" and message.startswith(f"cannot be read as toy: no way to {stage}")
