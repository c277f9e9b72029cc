"""Write a profile's tree as folded stacks, which speedscope and flamegraph.pl read."""

from collections.abc import Iterator

from tokentax.profile.tree import Node
from tokentax.report.ci_logs import defuse

_PER_USD = 1_000_000
"""The format takes only whole numbers."""


def folded_stacks(tree: Node, priced: bool) -> str:
    """Return a line for each stack, in millionths of a dollar or, with no prices, in tokens."""
    lines = []
    total, written = 0.0, 0
    for stack, weight in _stacks(tree, (), priced):
        total += weight
        if round(total) > written:  # The running total is rounded, so that the lines add up to the bill.
            lines.append(f"{';'.join(stack)} {round(total) - written}\n")
            written = round(total)
    return defuse("".join(lines))


def _stacks(node: Node, above: tuple[str, ...], priced: bool) -> Iterator[tuple[tuple[str, ...], float]]:
    stack = (*above, node.name.replace(";", ","))
    for child in node.children:
        yield from _stacks(child, stack, priced)
    if node.children:
        return
    if priced:
        yield (*stack, "first"), node.first_usd * _PER_USD
        yield (*stack, "re-reads"), node.reread_usd * _PER_USD
    else:
        yield stack, node.tokens
