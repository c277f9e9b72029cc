"""What a kind of advice hands over to be priced: places in runs, each with the edits that would mend it."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from tokentax.replay.edits import Edit
from tokentax.table.records import Run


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


def is_followed(run: Run, index: int) -> bool:
    """Whether the next call's prompt holds this call's results."""
    return index + 1 < len(run.calls) and not run.calls[index + 1].reset
