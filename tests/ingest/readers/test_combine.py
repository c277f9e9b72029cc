"""Ingest calls `combine` again on the same parts when one file breaks the join."""

import pickle

import pytest

from tests.ingest.readers.harness_logs import FIXTURES
from tokentax.ingest.files import read_source
from tokentax.ingest.io.sources import find_sources


@pytest.mark.parametrize(
    "name", ["atif", "deepseek-harness", "messages", "opencode", "openhands-events", "openhands-sdk"]
)
def test_combining_changes_no_part_and_works_on_parts_from_a_worker(name):
    readings = [reading for source in find_sources([FIXTURES / name], []) for reading in read_source(source)]
    [reader] = {reader for reading in readings for reader in reading.parts}
    parts = [part for reading in readings for part in reading.parts.get(reader, [])]
    before, pickled = repr(parts), pickle.dumps(parts)
    runs = reader.combine(parts, [])
    assert runs and repr(parts) == before
    assert repr(reader.combine(pickle.loads(pickled), [])) == repr(runs)
