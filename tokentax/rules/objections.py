"""Why a rule needs review: for its effect, for an identifier among its constants, or for a pattern that misfires."""

from collections.abc import Iterable

from tokentax.engine.rules import Link, Rule
from tokentax.masking import printable
from tokentax.rules.identifiers import identifiers_of
from tokentax.rules.misfires import misfires_of

_MAX_MISFIRES_SHOWN = 2


def why_review(rule: Rule) -> str:
    """Return, as a clause, why a mined rule is not counted."""
    objection = objection_to(rule.links)
    if objection:
        return objection
    flag = "--read" if rule.prefetches() else "--safe"
    return f"its effect is {rule.effect}. Review it, then use {flag}"


def objection_to(links: Iterable[Link]) -> str | None:
    """Return, as a clause, why these links would go wrong for other users than the logged ones. None if they won't."""
    for link in links:
        identifiers = identifiers_of(link)
        if identifiers:
            value = printable(identifiers[0])
            return f"`{value}` identifies one person or record, and would be used for everybody"
        misfires = misfires_of(link)[:_MAX_MISFIRES_SHOWN]
        if misfires:
            taken = " and ".join(f"`{each.value}` from `{each.message}`" for each in misfires)
            return f"its pattern misfires on everyday messages: it takes {taken}"
    return None
