"""The settings of each harness, and of the providers' APIs for an agent that calls one itself."""

from collections.abc import Sequence

from tokentax.harnesses.harness import Harness, Lever, Setting, Value
from tokentax.prices import Bill
from tokentax.table.records import Run

__all__ = ["Harness", "Lever", "Setting", "Value", "harness_of"]


def harness_of(runs: Sequence[Run], bill: Bill) -> Harness:
    """Return what can be set for the runs of one agent, or of all the agents of one harness."""
    return Harness()
