"""The settings of Gemini CLI, from its source."""

from tokentax.harnesses.files import SettingsFile
from tokentax.harnesses.harness import Harness, Lever, Setting, Value
from tokentax.harnesses.models import GEMINI_WINDOW
from tokentax.tokens import CHARS_PER_TOKEN

_FILE = SettingsFile("Gemini CLI", "gemini-cli/settings.json", "~/.gemini/settings.json")
_RESULT_CHARS = 40_000


class GeminiCli(Harness):
    title = _FILE.harness
    shares_settings = True
    has_subscription = True
    instructions_file = "GEMINI.md"
    thresholds = range(20_000, GEMINI_WINDOW)
    kept_share = 0.3
    caches_summary_call = False

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "compaction", int(tokens) if tokens in self.thresholds:
                keys = {"model": {"compressionThreshold": round(tokens / GEMINI_WINDOW, 4)}}
                return _FILE.setting(keys, f"It is a share of the window, taken to be {GEMINI_WINDOW:,} tokens.")
            case "result_cap", int(tokens) if 0 < tokens * CHARS_PER_TOKEN < _RESULT_CHARS:
                cap = {"tools": {"truncateToolOutputThreshold": tokens * CHARS_PER_TOKEN}}
                return _FILE.setting(cap, "It cuts only shell and MCP results.")
            case "clearing", int(tokens):
                # In the proportion of the defaults, 50,000 and 30,000.
                kept = tokens * 5 // 8
                masking = {"protectionThresholdTokens": kept, "minPrunableThresholdTokens": tokens - kept}
                caveat = "It counts the tokens of results, not of the whole prompt, and already clears at 80,000."
                return _FILE.setting({"contextManagement": {"tools": {"outputMasking": masking}}}, caveat)
        return None

    def cap_on(self, tool: str, tokens: int) -> Setting | None:
        if tool == "run_shell_command" or tool.startswith("mcp_"):
            return super().cap_on(tool, tokens)
        return None
