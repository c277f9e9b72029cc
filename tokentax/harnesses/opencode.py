"""The settings of OpenCode, from its source."""

import re
from collections.abc import Sequence

from tokentax.harnesses.files import SettingsFile
from tokentax.harnesses.harness import Harness, Lever, Setting, Value
from tokentax.harnesses.models import bare_name, largest_prompts, windows
from tokentax.table.records import Run
from tokentax.tokens import CHARS_PER_TOKEN

_FILE = SettingsFile("OpenCode", "opencode/opencode.json", "~/.config/opencode/opencode.json")
_INPUT_LIMIT = 272_000
_HAS_INPUT_LIMIT = re.compile(r"gpt-5(-[1-3])?(-codex|-mini|-nano|-max)*")
"""`compaction.reserved` is ignored for a model that has no limit on its input apart from its window."""
_RESERVED_TOKENS = 20_000
_RESULT_BYTES = 51_200


class OpenCode(Harness):
    title = _FILE.harness
    shares_settings = True
    has_subscription = True
    instructions_file = "AGENTS.md"
    caches_summary_call = False

    def __init__(self, runs: Sequence[Run] = ()) -> None:
        super().__init__(runs)
        models = map(bare_name, largest_prompts(runs))
        if windows(runs) == {_INPUT_LIMIT} and all(map(_HAS_INPUT_LIMIT.fullmatch, models)):
            self.thresholds = range(20_000, _INPUT_LIMIT - _RESERVED_TOKENS + 1)

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "compaction", int(tokens) if tokens in self.thresholds:
                caveat = f"It is counted back from the model's input limit, taken to be {_INPUT_LIMIT:,} tokens."
                return _FILE.setting({"compaction": {"reserved": _INPUT_LIMIT - tokens}}, caveat)
            case "result_cap", int(tokens) if 0 < tokens * CHARS_PER_TOKEN < _RESULT_BYTES:
                return _FILE.setting({"tool_output": {"max_bytes": tokens * CHARS_PER_TOKEN}})
            case "clearing", int():
                caveat = "Its sizes are fixed: it spares 40,000 tokens of results, and waits until 20,000 can go."
                return _FILE.setting({"compaction": {"prune": True}}, caveat)
        return None
