"""What running an action does to the world: `read`, `safe`, `unknown` or `write`.

Rules made of reads and safe actions are run without asking the model, so whatever is unclear gets the stronger effect.
"""

from tokentax.effects.order import strongest
from tokentax.effects.overrides import Overrides
from tokentax.effects.placeholders import outline_effect
from tokentax.effects.tools import classify, is_bookkeeping, is_edit, is_guess, is_wait, loads_tools

__all__ = [
    "Overrides",
    "classify",
    "is_bookkeeping",
    "is_edit",
    "is_guess",
    "is_wait",
    "loads_tools",
    "outline_effect",
    "strongest",
]
