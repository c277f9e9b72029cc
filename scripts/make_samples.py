"""Write the synthetic logs in sample_logs/. The same seed always gives the same bytes.

Usage: python scripts/make_samples.py [FOLDER]
"""

import gzip
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from samples import build_agent, feature_agent, formats, release_agent, support_agent
from samples.conversation import Json

SEED = 7


def sample_files() -> Iterator[tuple[str, list[Json]]]:
    """Each file's name and records. Every agent has its own generator, so editing one leaves the others alone."""
    for run in build_agent.runs(random.Random(SEED)):
        yield f"build-agent/{run.task}.jsonl", formats.claude_code_transcript(run, build_agent.PROJECT)
    for run in feature_agent.runs(random.Random(SEED + 3)):
        yield f"feature-agent/{run.task}.jsonl.gz", formats.claude_code_transcript(run, feature_agent.PROJECT)
    yield "support-agent.jsonl", [formats.message_list(run) for run in support_agent.runs(random.Random(SEED + 1))]
    releases = release_agent.runs(random.Random(SEED + 2))
    yield "release-agent.jsonl", [line for run in releases for line in formats.request_log(run, release_agent.TOOLS)]


def main(folder: Path) -> None:
    for name, records in sample_files():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()
        path.write_bytes(gzip.compress(lines, mtime=0) if path.suffix == ".gz" else lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "sample_logs")
