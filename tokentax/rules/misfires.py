"""Try the patterns that pick values out of a user's messages on messages where they should find nothing."""

import re
from functools import lru_cache
from typing import NamedTuple

from tokentax.engine.rules import Link
from tokentax.engine.steps import START, USER

DECOYS = (
    "Hi Support, can anybody help me?",
    "Good Morning! I moved to New York, and I can't wait. It's lovely.",
    "Thank You, that is all for now.",
    "Dear Customer Service, I'm Very Unhappy with the Black Friday sale.",
    "I paid 1299 dollars in 2024, 12999 the next year and 149999 in all.",
    "That is 1000000 times worse, and 10000000 or 100000000 would not be enough.",
    "I have 2 questions: the first is about the price, and the second can wait 15 minutes.",
    "URGENT: PLEASE ANSWER TODAY. NOTHING HAPPENED, AND I WANT MY MONEY ASAP.",
    "It has faded, like a decade-old facade.",
    "Send a refund and/or a new one. Your line isn't open 24/7.",
    "The promo code 20255 did nothing.",
    "Yes",
)
"""Synthetic everyday messages. None names a person, a record, an address or a file."""


class Misfire(NamedTuple):
    """A decoy, and the value that a pattern takes from it."""

    message: str
    value: str


@lru_cache(maxsize=4096)
def misfires_of_pattern(pattern: str) -> tuple[Misfire, ...]:
    """Return what a pattern with one group takes from the decoys."""
    found = []
    for message in DECOYS:
        match = re.search(pattern, message)
        if match and match[1]:
            found.append(Misfire(message, match[1]))
    return tuple(found)


def misfires_of(link: Link) -> list[Misfire]:
    """Return the misfires of all of a link's patterns that read a user's message."""
    after_message = not {START, USER}.isdisjoint(link.after)
    found: list[Misfire] = []
    for ref in link.refs():
        reads_trigger = ref.origin == "result" and ref.step is None and not ref.path
        if ref.pattern and (ref.origin == "user" or (after_message and reads_trigger)):
            found += misfires_of_pattern(ref.pattern)
    return list(dict.fromkeys(found))
