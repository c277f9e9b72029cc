"""Read traces of any supported format into the call table."""

from tokentax.ingest.errors import has_skips, is_skip, tally
from tokentax.ingest.io.sources import Location, discover
from tokentax.ingest.pipeline import read_traces
from tokentax.ingest.selection import Selection

__all__ = ["Location", "Selection", "discover", "has_skips", "is_skip", "read_traces", "tally"]
