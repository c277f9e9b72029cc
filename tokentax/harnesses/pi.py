"""The settings of pi, from its source."""

from collections.abc import Sequence

from tokentax.harnesses.files import SettingsFile
from tokentax.harnesses.harness import Harness, Lever, Setting, Value
from tokentax.harnesses.models import is_claude, largest_prompts, windows
from tokentax.table.records import Run

_FILE = SettingsFile("pi", "pi/settings.json", "~/.pi/agent/settings.json")
_SHELL = SettingsFile("pi", "pi/env.sh", "your shell's profile")
_RESERVED_TOKENS = 16_384
_RETENTIONS = {"5m": "short", "1h": "long"}


class Pi(Harness):
    title = _FILE.harness
    shares_settings = True
    has_subscription = True
    instructions_file = "AGENTS.md"
    restart_tokens = 24_000
    """It keeps the newest 20,000 tokens beside the summary."""
    caches_summary_call = False

    def __init__(self, runs: Sequence[Run] = ()) -> None:
        super().__init__(runs)
        found = windows(runs)
        # One reserve gives one threshold only if every model has the same window.
        self._window = found.pop() if len(found) == 1 else None
        if self._window:
            self.thresholds = range(2 * self.restart_tokens, self._window - _RESERVED_TOKENS + 1)

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "compaction", int(tokens) if self._window and tokens in self.thresholds:
                caveat = (
                    f"It is counted back from the window, taken to be {self._window:,} tokens. "
                    "Check that with `pi --list-models`: with a smaller window, pi would compact far too often."
                )
                return _FILE.setting({"compaction": {"reserveTokens": self._window - tokens}}, caveat)
            case "cache_lifetime", str(lifetime) if lifetime in _RETENTIONS:
                if any(map(is_claude, largest_prompts(self.runs))):
                    return _SHELL.setting({"lines": [f"export PI_CACHE_RETENTION={_RETENTIONS[lifetime]}"]})
        return None
