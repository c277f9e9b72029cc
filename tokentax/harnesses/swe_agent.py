"""The settings of SWE-agent and mini-swe-agent, from their source."""

from itertools import pairwise
from statistics import mean

from tokentax.harnesses.files import SettingsFile
from tokentax.harnesses.harness import Harness, Lever, Setting, Value
from tokentax.replay.policies import KEPT_RESULTS
from tokentax.tokens import CHARS_PER_TOKEN

_FILE = SettingsFile("SWE-agent", "swe-agent/config.yaml", "the file that you pass to --config")
_MINI_FILE = SettingsFile("mini-swe-agent", "mini-swe-agent/config.yaml", "the file that you pass to --config")
_RESULT_CHARS = 100_000
_MINI_RESULT_CHARS = 10_000
_MINI_TEMPLATE = (
    "{%% if output.exception_info %%}{{ output.exception_info }}\n{%% endif %%}Exit code {{ output.returncode }}\n"
    "{%% if output.output | length <= %(whole)d %%}{{ output.output }}{%% else %%}{{ output.output[:%(half)d] }}\n"
    "[{{ (output.output | length) - %(whole)d }} characters left out]\n{{ output.output[-%(half)d:] }}{%% endif %%}"
)


class SweAgent(Harness):
    title = _FILE.harness
    shares_settings = True
    owns_code = True
    rules_target = "python"

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "result_cap", int(tokens) if 0 < tokens * CHARS_PER_TOKEN < _RESULT_CHARS:
                return _FILE.setting({"agent": {"templates": {"max_observation_length": tokens * CHARS_PER_TOKEN}}})
            case "clearing", int(tokens):
                processor = {"type": "last_n_observations", "n": KEPT_RESULTS, "polling": self._steps_in(tokens)}
                caveat = "It clears every `polling` steps, not at a size. Put it before any `cache_control` processor."
                return _FILE.setting({"agent": {"history_processors": [processor]}}, caveat)
        return None

    def _steps_in(self, tokens: int) -> int:
        """Return how many steps grow a prompt by this much. Never 1, which would break the cache on every call."""
        growths = []
        for run in self.runs:
            for before, call in pairwise(run.calls):
                if call.usage.input_tokens > before.usage.input_tokens:
                    growths.append(call.usage.input_tokens - before.usage.input_tokens)
        return max(2, round(tokens / mean(growths or [tokens])))


class MiniSweAgent(Harness):
    title = _MINI_FILE.harness
    shares_settings = True
    owns_code = True
    rules_target = "python"

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "result_cap", int(tokens) if 0 < tokens * CHARS_PER_TOKEN < _MINI_RESULT_CHARS:
                chars = tokens * CHARS_PER_TOKEN
                template = _MINI_TEMPLATE % {"whole": chars, "half": chars // 2}
                caveat = "It replaces your template. Before version 2, the key is agent.action_observation_template."
                return _MINI_FILE.setting({"model": {"observation_template": template}}, caveat)
        return None
