"""Split the bill by what each call was for."""

from collections import defaultdict

from tokentax.report.html.bars import Split, largest
from tokentax.report.html.context import PageContext

_PURPOSES = {"decision": "Choosing a tool", "final": "Replying", "fixed": "Predictable, needs review"}
_REMOVABLE = "Removable by rules"


def by_purpose(context: PageContext) -> Split:
    """Return the split, in which the calls that counted rules remove stand out."""
    amounts: dict[str, float] = defaultdict(float)
    for run in context.runs:
        for call, label in zip(run.calls, context.analyzer.labels(run), strict=True):
            purpose = _REMOVABLE if label.counted else _PURPOSES[label.kind]
            amounts[purpose] += context.amount(call)
        amounts["Side calls"] += sum(map(context.amount, run.side_calls))
    bars = largest(amounts)
    for number, bar in enumerate(bars):
        if bar.name == _REMOVABLE:
            bars[number] = bar._replace(tone="removable")
    note = ""
    if _REMOVABLE in amounts:
        note = "What a call cost is not what removing it saves, since its results stay in later prompts."
    return Split("By what the call was for", bars, note)
