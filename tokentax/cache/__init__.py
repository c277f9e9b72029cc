"""Keep on disk what was read, mined and planned, so that the next command need not work it out again.

An entry has a *slot*, which says what it is, and a *stamp*, which changes whenever anything that it was made from does.
"""

from tokentax.cache.location import open_cache
from tokentax.cache.stamps import combined, digest, file_stamp
from tokentax.cache.store import ENTRIES, NO_CACHE, Cache

__all__ = ["ENTRIES", "NO_CACHE", "Cache", "combined", "digest", "file_stamp", "open_cache"]
