"""What each kind of advice hands over to be priced: places in runs, the edits that would mend them, and wording."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec import Struct

from tokentax.masking import printable
from tokentax.replay.edits import Edit
from tokentax.table.records import Run

_SHORT_NAME_CHARS = 28
"""Names in advice must leave room for a sentence on the first screen."""


class Site(Struct, gc=False):
    """One place where money leaks."""

    run: Run
    index: int
    """The call to cite, as a position in `Run.calls`."""
    edits: Sequence[Edit]
    size: int
    """Roughly the tokens at stake. It only chooses which sites are priced as evidence."""
    note: str
    name: str = ""
    """The tool or command at fault."""
    calls: int = 1
    whole: Sequence[Edit] = ()
    """Where `edits` take out a part of something, the edits that take out all of it. Evidence quotes their price."""


@dataclass
class Leak:
    """Sites with one cause, and the sentences that describe it and its fix."""

    kind: str
    summary: str
    fix: str
    sites: Sequence[Site]
    asked_for: bool = False
    """It is reported even if it is worth little, or would cost more."""
    fix_at_a_loss: str = ""
    """What to say in place of `fix` if it would cost more."""
    loses_work: bool = False
    """The fix gives up results as well as costs, so it ranks after those that do not."""


@lru_cache(maxsize=1024)
def code(name: str) -> str:
    """Shorten a tool or a command and put it between backticks. It is masked first: a cut could disguise a secret."""
    if name.startswith(("$ ", "mcp__")):
        name = name.removeprefix("$ ").split("__", 2)[-1]
    return f"`{printable(name.replace('`', ''), _SHORT_NAME_CHARS)}`"


def commonest(sites: Iterable[Site]) -> str:
    """Name the steps behind the sites in a few words: "`Read`", "`Read` and `cat`" or "`Read`, `cat` and others"."""
    return listed(ranked(Counter(site.name for site in sites)))


def ranked(amounts: Counter[str]) -> list[str]:
    """Return the names, largest amount first."""
    return [name for name, _ in amounts.most_common()]


def listed(names: Sequence[str]) -> str:
    """Give the first name, and the second if there is room for it."""
    shown = [code(name) for name in names[:2]]
    if sum(map(len, shown)) > _SHORT_NAME_CHARS:
        del shown[1:]
    if len(names) > len(shown):
        return f"{', '.join(shown)} and others"
    return " and ".join(shown)


def total_size(sites: Iterable[Site]) -> int:
    """Add up the tokens at stake."""
    return sum(site.size for site in sites)
