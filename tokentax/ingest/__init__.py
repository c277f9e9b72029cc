"""Read traces of any supported format into the call table."""

from typing import TYPE_CHECKING, Any

from tokentax.ingest.errors import has_skips, is_skip, tally
from tokentax.ingest.io.sources import Location, discover

if TYPE_CHECKING:
    from tokentax.ingest.pipeline import read_traces
    from tokentax.ingest.selection import Selection

__all__ = ["Location", "Selection", "discover", "has_skips", "is_skip", "read_traces", "tally"]


def __getattr__(name: str) -> Any:
    """Load the pipeline on first use, so that an answer from the cache never pays for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tokentax.ingest import pipeline

    return getattr(pipeline, name)
