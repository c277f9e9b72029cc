import gzip
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

from tokentax.ingest import read_traces

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "sample_logs"


def logs_in(folder):
    logs = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.jsonl*")}
    return {path: gzip.decompress(log) if path.suffix == ".gz" else log for path, log in logs.items()}


def test_the_script_reproduces_the_committed_samples(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "make_samples.py", tmp_path], check=True)
    assert logs_in(tmp_path) == logs_in(SAMPLES) != {}


def test_the_samples_read_cleanly_with_logged_usage():
    table = read_traces([SAMPLES])
    calls = [call for run in table.runs for call in run.billed_calls()]
    assert [found for found in table.diagnostics if found.kind != "unrelated_file"] == []
    assert Counter(run.calls[0].model for run in table.runs) == {
        "claude-sonnet-4-5-20250929": 18,
        "claude-sonnet-4-6": 6,
        "gpt-5-2025-08-07": 28,
        "gpt-4.1-2025-04-14": 16,
    }
    assert all(call.time and not call.estimated for call in calls)
    assert {run.calls[0].model for run in table.runs if run.success is False} == {
        "gpt-5-2025-08-07",
        "gpt-4.1-2025-04-14",
    }


def test_no_call_reads_more_from_the_cache_than_the_last_one_sent():
    for run in read_traces([SAMPLES]).runs:
        for before, call in pairwise(run.calls):
            assert call.usage.cache_read_tokens <= before.usage.input_tokens < call.usage.input_tokens


def test_the_long_sessions_pass_250k_tokens_and_lose_the_cache_once():
    for run in read_traces([SAMPLES / "feature-agent"]).runs:
        assert 250_000 < run.calls[-1].usage.input_tokens < 350_000
        assert [call.usage.cache_read_tokens for call in run.calls[1:]].count(0) == 1
