"""Add items up into a tree, and cut it down to what can be shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tokentax.profile.items import Branch, Item
from tokentax.profile.ledger import Cost

ROOT = "The bill"
_OTHER = "(other)"


class Node(Struct, frozen=True):
    """A part of the bill. Its children, if it has any, add up to it."""

    name: str
    usd: float
    first_usd: float
    """Spent on writing it, and on the first call that read it."""
    reread_usd: float
    tokens: int
    """As billed: once for each call that wrote or read them."""
    children: tuple["Node", ...] = ()
    """Dearest first."""


def tree_of(items: Iterable[Item], shown: Callable[[str], str], detailed: bool = True) -> Node:
    """Return the tree, with each name as `shown` gives it. `detailed` splits a tool's results by command or file."""
    costs: dict[Branch, Cost] = defaultdict(Cost)
    for item in items:
        detail = detailed and item.action and (item.command or item.file)
        costs[(*item.branch, detail) if detail else item.branch].add(item.cost)
    named: dict[Branch, Cost] = defaultdict(Cost)
    for branch, cost in costs.items():
        if cost != Cost():
            named[tuple(map(shown, branch))].add(cost)
    return _node(ROOT, named)


def pruned(node: Node, widths: Sequence[int], opens: Callable[[Node], bool] = lambda _: True) -> Node:
    """Return the tree with as many levels as `widths`, and that many children at each. The rest share a node.

    A node keeps its children only if `opens` says so.
    """
    if not (widths and opens(node)):
        return replace(node, children=())
    kept, rest = node.children, node.children[widths[0] :]
    if len(rest) > 1:
        kept = (*kept[: widths[0]], _sum_of(f"{len(rest):,} more", rest))
    return replace(node, children=tuple(pruned(child, widths[1:], opens) for child in kept))


def _node(name: str, costs: Mapping[Branch, Cost]) -> Node:
    """Return a node, given the costs of the branches under it."""
    total = Cost()
    for cost in costs.values():
        total.add(cost)
    below: dict[str, dict[Branch, Cost]] = defaultdict(lambda: defaultdict(Cost))
    if any(costs):
        for branch, cost in costs.items():
            child, *rest = branch or (_OTHER,)
            below[child][tuple(rest)].add(cost)
    children = [_node(child, own) for child, own in below.items()]
    children.sort(key=lambda child: (-round(child.usd, 9), -child.tokens, child.name))
    tokens = round(total.input_tokens + total.output_tokens)
    return Node(name, total.usd, total.first_usd, total.reread_usd, tokens, tuple(children))


def _sum_of(name: str, nodes: Sequence[Node]) -> Node:
    first, reread = sum(node.first_usd for node in nodes), sum(node.reread_usd for node in nodes)
    return Node(name, first + reread, first, reread, sum(node.tokens for node in nodes))
