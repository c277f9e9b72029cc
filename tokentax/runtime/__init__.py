"""Apply a rules file inside a running agent, so that the model is not asked what a rule already knows.

The public API is the names below, and the `__all__` of the adapters: `openai`, `anthropic`, `langchain`,
`openai_agents` and `pydantic_ai`. Modules whose names start with an underscore may change.
"""

from tokentax.providers.messages import ToolCall
from tokentax.runtime._cap import SpendingCap, SpendingCapError
from tokentax.runtime._core import Runtime
from tokentax.runtime._stats import RuleStats

__all__ = ["RuleStats", "Runtime", "SpendingCap", "SpendingCapError", "ToolCall"]
