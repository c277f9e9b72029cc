"""Build the part of a page that shows where the bill went: the flame graph, the days and the tables of bars."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tokentax.figures import fraction
from tokentax.profile.groups import Group, Groups
from tokentax.profile.items import RESULTS
from tokentax.profile.tree import Node, pruned, tree_of
from tokentax.report import phrases
from tokentax.report.html.bars import ROWS, Split, SplitBar, largest
from tokentax.report.html.days import Days, days_of
from tokentax.report.model import ProfileReport, Report
from tokentax.report.profile.outline import figures_of, heading, shortened, size_of

_WIDTHS = (40, 40, 40, 40)
"""The most children that a node of the flame graph shows, at each level."""
_KEYS_WITHOUT_CONTENT = ("model", "day", "harness", "agent", "tool", "server")
_PARTS = {
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "fresh": "Uncached input",
    "output": "Output and reasoning",
    "fees": "Fees",
}


class BillSection(NamedTuple):
    """What `bill.html` draws."""

    total: float
    """The bill in dollars, or in tokens if no call has a price."""
    tree: Node
    flame: str
    """The tree as JSON, for the script."""
    days: Days | None
    timezone: str
    splits: list[Split]


def bill_section(
    groups: Groups, report: Report | ProfileReport, content: bool, more: Sequence[Split] = ()
) -> BillSection:
    """Build the section, with the splits in `more` among its own. Without `content`, it names only tools."""
    priced = phrases.is_priced(report.totals)
    tree = pruned(tree_of(groups.items, groups.shown, detailed=content), _WIDTHS)
    total = size_of(tree, priced)
    asked = [key for key in report.groups if content or key in _KEYS_WITHOUT_CONTENT]
    usual = [_split(key, groups.by(key), priced, ROWS) for key in ("model", "agent") if key not in asked]
    splits = [
        _by_token(groups, report),
        *_by_step(groups, content, priced),
        *(split for split in (*more, *usual) if len(split.bars) > 1),
        *(_split(key, report.groups[key], priced, 2 * ROWS, report.timezone) for key in asked),
    ]
    flame = json.dumps(_flame(tree, total, priced), ensure_ascii=False, separators=(",", ":"))
    return BillSection(total, tree, flame, days_of(groups.by("day"), priced), report.timezone, splits)


def _flame(node: Node, total: float, priced: bool) -> dict[str, Any]:
    """Return a node with its figures as the page words them."""
    return {
        "name": node.name,
        "size": round(size_of(node, priced), 9),
        "first": round(fraction(node.first_usd, node.usd), 3),
        "figures": figures_of(node, total, priced),
        "children": [_flame(child, total, priced) for child in node.children],
    }


def _split(key: str, groups: Sequence[Group], priced: bool, rows: int, timezone: str = "") -> Split:
    bars = []
    for group in shortened(key, groups, rows):
        bars.append(SplitBar(group.name, size_of(group, priced), "rest" if group.other else ""))
    return Split(f"By {heading(key, timezone)}", bars, wide=key in ("file", "task"))


def _by_step(groups: Groups, content: bool, priced: bool) -> Iterator[Split]:
    """Yield the dearest steps, if there are any. A shell step's own name quotes the command."""
    rows = groups.by_result(lambda item: (content and item.command) or item.tool)
    steps = [row for row in rows if not row.other]
    if steps:
        others = SplitBar("Everything else", sum(size_of(row, priced) for row in rows if row.other), "rest")
        note = f"A step costs what its results do, as under {RESULTS} above."
        yield Split("By step", [*_split("step", steps, priced, ROWS).bars, others], note)


def _by_token(groups: Groups, report: Report | ProfileReport) -> Split:
    amounts: dict[str, float] = defaultdict(float)
    totals = report.totals
    if phrases.is_priced(totals):
        for run in groups.traces.runs:
            for call in run.billed_calls():
                parts = groups.traces.bill.parts(call)
                for part, name in _PARTS.items():
                    amounts[name] += getattr(parts, part)
    else:
        amounts[_PARTS["cache_read"]] = totals.cache_read_tokens
        amounts[_PARTS["cache_write"]] = totals.cache_write_tokens
        amounts[_PARTS["fresh"]] = totals.input_tokens - totals.cache_read_tokens - totals.cache_write_tokens
        amounts[_PARTS["output"]] = totals.output_tokens
    return Split("By kind of token", largest(amounts))
