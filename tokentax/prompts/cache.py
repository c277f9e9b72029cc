"""The provider's cache: it serves the longest unchanged start of a prompt, within a lifetime and above a least size.

What the log shows it to have lost for any other reason is an outside event, and is lost in the edited run too.
"""

from collections.abc import Sequence
from math import inf
from sys import maxsize

from msgspec.structs import replace

from tokentax.prompts.prompt import Prompt
from tokentax.prompts.steady import SHORT_PAUSE_S
from tokentax.prompts.terms import (
    ASSUMED_LIFETIME_S,
    CacheTerms,
    TermsOf,
    extends,
    long_part,
    pause_s,
    resized,
    shifted,
    uncached,
)
from tokentax.table.records import Call, Run, Usage


class Cache:
    """What the cache holds of one edited run. Each call must `arrive`, and then be sent or `bypass` it."""

    def __init__(self, run: Run, terms_of: TermsOf) -> None:
        self._run = run
        self._terms_of = terms_of
        self._terms: CacheTerms | None = None
        self._asked_s: int | None = None
        self._arrived: Call | None = None
        self._writer: Usage | None = None
        """The latest logged usage with a write."""
        self._sent: Usage | None = None
        """The latest edited usage."""
        self._reach = maxsize
        """The least that the log lets the cache hold, over the calls that arrived since then."""
        self._idle_s = 0.0
        self._bypassed = False
        self._stores_all = False
        self._is_ever_read: bool | None = None
        self._others: dict[str, tuple[Call, int]] = {}
        """The last call that went to each other model, with the size of its prompt."""

    @property
    def is_as_logged(self) -> bool:
        return not (self._bypassed or self._others or self._asked_s)

    def ask_for(self, lifetime_s: int, idle_s: float) -> None:
        """Use this lifetime wherever the model offers it and the log shows writes.

        `idle_s` is the time before the run for which no call kept its prefix alive.
        """
        self._asked_s, self._idle_s = lifetime_s, idle_s

    def arrive(self, call: Call, prompt: Prompt, continues: bool = False) -> None:
        """Take in what the log says that this call found. With `continues`, no compaction came before it."""
        previous, self._arrived = self._arrived, call
        found = prompt.find(call.usage.cache_read_tokens)
        if call.reset and not continues:
            self._sent, self._reach, self._bypassed = None, maxsize, False
            self._others.clear()
        if previous is None or previous.model != call.model:
            self._terms = self._terms_of(call, None)
        elif (continues or self._asked_s) and self._still_holds(previous, call, continues):
            found = max(found, self._stored())
        if previous is not None:
            self._idle_s += pause_s(previous, call)
        if found < self._reach:
            self._reach = found
        if call.usage.cache_write_tokens:
            self._writer = call.usage

    def bypass(self) -> None:
        """The call that arrived is not sent to its model, so it neither stores its prompt nor keeps the cache alive."""
        self._bypassed = True
        if self._sent:
            self._reach = min(self._reach, self._sent.input_tokens)

    def store_all(self) -> None:
        """The call that arrived leaves all of its prompt in the cache, whatever the log shows."""
        self._stores_all = True

    def keep_alive(self) -> None:
        """The call that arrived finds all of the last prompt, whatever the log shows."""
        if self._sent:
            self._reach, self._idle_s = self._sent.input_tokens, 0.0

    def send(self, call: Call, prompt: Prompt) -> Usage:
        """Return the usage of the call that arrived, with this prompt."""
        read = self._reach if self._reach < prompt.size else prompt.size
        if prompt.unchanged < read:
            read = prompt.unchanged
        if (self._bypassed or self._asked_s) and self._has_lapsed():
            read = 0
        usage = self._usage(call.usage, prompt, read)
        if self._asked_s:
            usage = self._with_asked_lifetime(usage)
        self._sent, self._idle_s = usage, 0.0
        self._reach = prompt.unchanged = maxsize
        self._bypassed = self._stores_all = False
        return usage

    def is_settled(self, call: Call, prompt: Prompt) -> bool:
        """Return whether a steady call that came next would find all that the log shows, moved by the prompt's shift.

        So would the steady calls after it, since they read no less.
        """
        terms, read = self._terms, call.usage.cache_read_tokens
        if self._bypassed or (self._asked_s and terms and not terms.outlasts(SHORT_PAUSE_S)):
            return False
        least = terms.min_prefix_tokens if terms else 0
        return not read or (prompt.is_past_edits(read) and read + prompt.shift >= least)

    def send_steady(self, calls: Sequence[Call], shift: int) -> list[Usage]:
        """Have steady calls arrive at a settled cache, and return the usage with which each is sent."""
        usages = [call.usage for call in calls]
        if shift:
            usages = shifted(usages, shift)
        if self._asked_s:
            usages = list(map(self._with_asked_lifetime, usages))
        self._arrived, self._sent = calls[-1], usages[-1]
        for call in reversed(calls):
            if call.usage.cache_write_tokens:
                self._writer = call.usage
                break
        return usages

    def send_extra(self, call: Call, prompt: Prompt, output_tokens: int) -> Usage:
        """Return the usage of a call that the log does not have, made just before the one that arrived."""
        usage = replace(self.send(call, prompt), output_tokens=output_tokens, reasoning_tokens=0)
        self._reach = self._stored()
        return usage

    def send_elsewhere(self, call: Call, prompt: Prompt, model: str) -> Usage:
        """Return the usage of the call that arrived on another model, which has a cache of its own."""
        self.bypass()
        logged, terms = call.usage, self._terms_of(call, model)
        if terms is None or not logged.cache_read_tokens + logged.cache_write_tokens:
            return uncached(logged, prompt.size)
        last, read = self._others.get(model, (call, 0))
        lapsed = pause_s(last, call) > (terms.stated_lifetime_s(self._writer) or inf)
        if lapsed or not logged.cache_read_tokens or read < terms.min_prefix_tokens:
            read = 0
        self._others[model] = call, prompt.size
        return terms.storing(logged, prompt.size, min(read, prompt.size))

    def _usage(self, logged: Usage, prompt: Prompt, read: int) -> Usage:
        size, terms = prompt.size, self._terms
        if terms is None:
            if self._stores_all:
                return uncached(logged, size)
        elif self._stores_all:
            return terms.storing(logged, size, read if read >= terms.min_prefix_tokens else 0)
        elif read < terms.min_prefix_tokens:
            if size < terms.min_prefix_tokens <= logged.input_tokens:
                return uncached(logged, size)
            # Where the last prompt still has enough unchanged, a provider that reads in coarse steps finds it.
            on_offer = min(self._sent.input_tokens, prompt.unchanged) if self._sent else read
            if on_offer < terms.min_prefix_tokens <= logged.cache_read_tokens:
                read = 0
        if size == logged.input_tokens and read == logged.cache_read_tokens:
            return logged
        if logged.cache_write_tokens or not self._writer:
            return resized(logged, size, read)
        # It found all that it asks to have cached, so it writes whatever of that the edits took away.
        written = max(0, min(size, prompt.find(logged.cache_read_tokens)) - read)
        long = long_part(written, self._writer)
        return Usage(size, logged.output_tokens, read, written, long, logged.reasoning_tokens)

    def _stored(self) -> int:
        """Return how much of its prompt the last call that was sent left behind."""
        if self._sent is None:
            return 0
        if self._writer:
            return self._sent.cache_read_tokens + self._sent.cache_write_tokens
        if self._is_ever_read is None:
            self._is_ever_read = any(call.usage.cache_read_tokens for call in self._run.calls)
        return self._sent.input_tokens if self._is_ever_read else 0

    def _lifetimes_s(self) -> tuple[float, float]:
        """Return the lifetime in the logged run and in the edited one."""
        terms = self._terms
        if terms is None:
            return inf, inf
        logged = terms.stated_lifetime_s(self._writer) or inf
        if self._writer and self._asked_s and self._asked_s in (terms.lifetime_s, terms.long_lifetime_s):
            return logged, self._asked_s
        return logged, logged

    def _has_lapsed(self) -> bool:
        """Return whether the edits let the cache lapse. For a lapse that they did not cause, the log decides."""
        logged, edited = self._lifetimes_s()
        return self._idle_s > edited and (self._bypassed or edited < logged)

    def _still_holds(self, previous: Call, call: Call, continues: bool) -> bool:
        """Return whether the edits take away the cause of a logged miss: a compaction, or a pause."""
        logged, edited = self._lifetimes_s()
        pause = pause_s(previous, call)
        if continues:
            return pause <= (ASSUMED_LIFETIME_S if edited == inf else edited)
        return logged < pause <= edited and extends(previous, call)

    def _with_asked_lifetime(self, usage: Usage) -> Usage:
        terms, long = self._terms, usage.long_write_tokens
        if terms is None or not usage.cache_write_tokens:
            return usage
        if self._asked_s == terms.long_lifetime_s:
            long = usage.cache_write_tokens
        elif self._asked_s == terms.lifetime_s:
            long = 0
        return usage if long == usage.long_write_tokens else replace(usage, long_write_tokens=long)
