"""Blame a run's cost on its opening prompt and its steps, for `diff` to tell why it changed.

A step is also blamed for the calls that chose it, so this is more than its cost in the profile. Saved reports hold
these figures and are compared with new ones, so the method must stay as it is.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from tokentax.prices import Bill, CostParts
from tokentax.prompts.segments import Segment, extensions
from tokentax.prompts.terms import reread_tokens
from tokentax.table.growth import rule_call_tokens
from tokentax.table.records import Call, Run

REPLY = "(reply)"
SIDE_CALL = "(side call)"


@dataclass
class Spending:
    """Dollars by the step that is blamed for them. With the opening's, they add up to the bill."""

    opening_usd: float = 0.0
    opening_reread_usd: float = 0.0
    step_usd: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    step_calls: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, run: Run, bill: Bill) -> None:
        """Add the cost of each of a run's calls."""
        opening = 0
        held: dict[str, float] = defaultdict(float)
        for call, extension, reread in zip(run.calls, extensions(run), reread_tokens(run.calls), strict=True):
            fresh = self._results_by_name(extension.segments)
            if not reread:
                opening = call.usage.input_tokens
                held.clear()
            if call is run.calls[0]:  # What rules fetched at the start is in the first prompt, and is theirs.
                for action, fetched in rule_call_tokens(run, 0).items():
                    fresh[action.name] += fetched
                    opening = max(0, opening - fetched)
            for_input = self._charge_prompt(call, bill.parts(call), opening, reread, held, fresh)
            self._charge_call([action.name for action in call.actions] or [REPLY], bill.usd(call) - for_input)
            for name, size in fresh.items():
                held[name] += size
        for call in run.side_calls:
            self._charge_call([SIDE_CALL], bill.usd(call))

    def _charge_prompt(
        self, call: Call, parts: CostParts, opening: int, reread: int, held: dict[str, float], fresh: dict[str, float]
    ) -> float:
        """Charge a prompt's opening, then the history that was read before, then what is new. Return the sum."""
        usage = call.usage
        opening_end = min(opening, usage.input_tokens)
        history_end = max(opening_end, reread)
        usd_to_opening_end = parts.up_to(opening_end, usage)
        usd_to_history_end = parts.up_to(history_end, usage)
        usd_to_end = parts.up_to(usage.input_tokens, usage)
        self.opening_usd += usd_to_opening_end
        if reread:
            self.opening_reread_usd += usd_to_opening_end
        for_held = self._charge_results(held, history_end - opening_end, usd_to_history_end - usd_to_opening_end)
        for_fresh = self._charge_results(fresh, usage.input_tokens - history_end, usd_to_end - usd_to_history_end)
        return usd_to_opening_end + for_held + for_fresh

    def _charge_results(self, results: dict[str, float], stretch: int, usd: float) -> float:
        """Charge results for their part of a stretch of the prompt."""
        total = sum(results.values())
        rate = usd / max(stretch, total, 1)
        for name, size in results.items():
            self.step_usd[name] += size * rate
        return total * rate

    def _charge_call(self, steps: list[str], usd: float) -> None:
        for name in steps:
            self.step_usd[name] += usd / len(steps)
            self.step_calls[name] += 1 / len(steps)

    def _results_by_name(self, segments: tuple[Segment, ...]) -> dict[str, float]:
        sizes: dict[str, float] = defaultdict(float)
        for segment in segments:
            if segment.action:
                sizes[segment.action.name] += segment.tokens
        return sizes
