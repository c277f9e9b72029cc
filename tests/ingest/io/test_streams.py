import pytest

from tests.ingest.samples import content, jsonl, read_bytes, transcript

CLEAN = jsonl(transcript())


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["no BOM", "BOM"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_unicode_encoding_reads_like_utf8(tmp_path, encoding, mark):
    table = read_bytes(tmp_path, (mark + CLEAN.decode()).encode(encoding))
    assert content(table) == content(read_bytes(tmp_path, CLEAN))
    assert table.diagnostics == []


@pytest.mark.parametrize("zeros", range(1, 6))
def test_leading_zeros_are_not_taken_for_a_wide_encoding(tmp_path, zeros):
    assert content(read_bytes(tmp_path, bytes(zeros) + CLEAN)) == content(read_bytes(tmp_path, CLEAN))
