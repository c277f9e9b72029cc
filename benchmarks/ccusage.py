"""The peer: ccusage, a Rust program that adds up the tokens and cost in the logs of Claude Code and Codex."""

import json
import shutil
import subprocess
from pathlib import Path

from benchmarks.measure import Command

VERSION = "20.0.24"
_FOLDER = Path(__file__).parent.parent / ".tools" / f"ccusage-{VERSION}"


def daily_report(home: Path, harness: str = "claude") -> Command:
    """The native binary is run directly, so that the time to start Node is not counted against it."""
    return Command([_binary(), harness, "daily", "--offline", "--json"], home)


def token_totals(output: bytes) -> dict[str, int]:
    """Under tokentax's names, where the input includes the cache."""
    totals = json.loads(output)["totals"]
    read, written = totals["cacheReadTokens"], totals["cacheCreationTokens"]
    return {
        "input_tokens": totals["inputTokens"] + read + written,
        "cache_read_tokens": read,
        "cache_write_tokens": written,
        "output_tokens": totals["outputTokens"],
    }


def _binary() -> Path:
    launcher = _FOLDER / "node_modules/.bin/ccusage"
    if not launcher.exists():
        if not shutil.which("npm"):
            raise SystemExit("This row needs npm, to install ccusage.")
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(_FOLDER), f"ccusage@{VERSION}"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    Command([launcher, "--version"], _FOLDER).run()  # The launcher makes the binary executable when first run.
    return next(_FOLDER.glob("node_modules/@ccusage/*/bin/ccusage"))
