"""Find the exchange that each exchange follows."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from tokentax.ingest.linking.exchange import MAX_REPLIES_BACK, Exchange, Prompt
from tokentax.ingest.linking.fingerprints import PromptPrint, ReplyPrint

_UNLOGGED_REPLY = ReplyPrint(-1, -1, False)


class Predecessor(NamedTuple):
    """The exchange that another follows."""

    exchange: int
    """Its index."""
    stretch: int
    """Which stretch of the follower's prompt opens with its reply."""


class _Evidence(NamedTuple):
    """One way to tell that a reply in a history is the reply of a logged exchange."""

    key: Callable[[PromptPrint, ReplyPrint, Prompt], Hashable | None]
    """What the two must share, given the reply's fingerprints and the request that shows them."""
    conclusive: bool = False
    """Enough to link to an exchange that already has a successor, as a retry or a branch does."""
    across_sources: bool = True
    across_traces: bool = True
    """A conversation goes on in another file more often than in another trace, so that takes more evidence."""


_EVIDENCE = (  # Strongest first.
    _Evidence(lambda asked, reply, request: (asked.whole, reply, request.system), conclusive=True),
    _Evidence(lambda asked, reply, request: reply if reply.has_random_ids else None, conclusive=True),
    # The harness made up the ids.
    _Evidence(lambda asked, reply, request: (asked.whole, reply.content)),
    # It rewrote the arguments.
    _Evidence(lambda asked, reply, request: reply.ids if reply.has_random_ids else None),
    # It trimmed the history.
    _Evidence(lambda asked, reply, request: (asked.last_message, reply.content), across_traces=False),
    # It blanked old results.
    _Evidence(lambda asked, reply, request: (asked.length, reply, request.opening), across_sources=False),
    # It rewrote the reply, or the reply is not logged. Calls in several roles may have been given one history.
    _Evidence(lambda asked, reply, request: (asked.whole, request.system), across_sources=False),
    _Evidence(lambda asked, reply, request: asked.whole, across_sources=False),
)


class Linker:
    """Links exchanges, which are given in order of time and known by index, into trees.

    Pass `traced` if their sources are traces. `may_follow` takes a predecessor and its follower, and can forbid a link.
    """

    def __init__(
        self,
        exchanges: list[Exchange],
        traced: bool = False,
        may_follow: Callable[[int, int], bool] = lambda earlier, later: True,
    ) -> None:
        self.predecessors: dict[int, Predecessor] = {}
        self.followed: set[int] = set()
        self._exchanges = exchanges
        self._traced = traced
        self._may_follow = may_follow
        self._ancestors = list(range(len(exchanges)))

    def link_by_messages(self) -> None:
        """Link each exchange whose request names an earlier response, or holds its reply."""
        self._link_stored_histories()
        for replies_back in range(MAX_REPLIES_BACK):
            waiting = self._unlinked_stretches(replies_back)
            for evidence in _EVIDENCE:
                waiting = {index: stretch for index, stretch in waiting.items() if index not in self.predecessors}
                if waiting:
                    self._link_by(evidence, waiting)

    def link(self, follower: int, predecessor: Predecessor) -> bool:
        """Link two exchanges, unless that is forbidden or would make a cycle. Return whether they were linked."""
        if not self._may_follow(predecessor.exchange, follower):
            return False
        root = predecessor.exchange
        while self._ancestors[root] != root:
            above = self._ancestors[root]
            self._ancestors[root] = self._ancestors[above]
            root = above
        if root == follower:
            return False
        self.predecessors[follower] = predecessor
        self._ancestors[follower] = root
        self.followed.add(predecessor.exchange)
        return True

    def _link_stored_histories(self) -> None:
        """Link by `previous_response_id` or conversation. An id means the latest such response in the same file."""
        anywhere = {exchange.response_id: index for index, exchange in enumerate(self._exchanges)}
        in_source: dict[tuple[str, str], int] = {}
        conversations: dict[str, int] = {}
        for index, exchange in enumerate(self._exchanges):
            earlier = None
            if exchange.previous_id:
                earlier = in_source.get((exchange.source, exchange.previous_id), anywhere.get(exchange.previous_id))
            elif exchange.conversation:
                earlier = conversations.get(exchange.conversation)
            if earlier is not None and self._exchanges[earlier].labels.run_id == exchange.labels.run_id:
                self.link(index, Predecessor(earlier, 0))
            if exchange.response_id:
                in_source[exchange.source, exchange.response_id] = index
            if exchange.conversation:
                conversations[exchange.conversation] = index

    def _unlinked_stretches(self, replies_back: int) -> dict[int, int]:
        """Return, for each exchange with no predecessor, its stretch that is so many replies before its last."""
        stretches = {}
        for index, exchange in enumerate(self._exchanges):
            if index not in self.predecessors:
                linkable = exchange.prompt.linkable()
                if replies_back < len(linkable):
                    stretches[index] = linkable[-1 - replies_back]
        return stretches

    def _link_by(self, evidence: _Evidence, waiting: dict[int, int]) -> None:
        """Link the waiting stretches to exchanges with the same key.

        One of the same source comes before any other, and one with no successor before one that has.
        """
        sought = {}
        for index, stretch in waiting.items():
            exchange = self._exchanges[index]
            prints = exchange.prompt.stretches[stretch].prints
            key = prints and _key(evidence, exchange, *prints)
            if key:
                sought[index] = key
        offered = self._offered(evidence, set(sought.values()))
        crosses = evidence.across_sources and (evidence.across_traces or not self._traced)
        for same_source in (True, False) if crosses else (True,):
            for exclusive in (True, False) if evidence.conclusive else (True,):
                candidates = self._candidates(offered, same_source, exclusive)
                for index, key in sought.items():
                    found = candidates.get((key, same_source and self._exchanges[index].source))
                    if found and index not in self.predecessors:
                        self._link_nearest(index, waiting[index], found, exclusive)
                if sought.keys() <= self.predecessors.keys():
                    return

    def _offered(self, evidence: _Evidence, sought: set[Hashable]) -> dict[int, Hashable]:
        """Return the key of each exchange's own reply, if it is among the sought ones."""
        offered = {}
        for index, exchange in enumerate(self._exchanges):
            key = _key(evidence, exchange, exchange.prompt.fingerprint, exchange.reply or _UNLOGGED_REPLY)
            if key in sought:
                offered[index] = key
        return offered

    def _candidates(
        self, offered: dict[int, Hashable], same_source: bool, exclusive: bool
    ) -> dict[Hashable, list[int]]:
        candidates: dict[Hashable, list[int]] = defaultdict(list)
        for index, key in offered.items():
            if not (exclusive and index in self.followed):
                candidates[key, same_source and self._exchanges[index].source].append(index)
        return candidates

    def _link_nearest(self, follower: int, stretch: int, candidates: list[int], exclusive: bool) -> None:
        """Link to the last candidate before the follower. A later one serves in a log that is out of order."""
        after = bisect_left(candidates, follower)
        for place in range(max(0, after - 1), min(len(candidates), after + 2)):
            if self.link(follower, Predecessor(candidates[place], stretch)):
                if exclusive:
                    del candidates[place]
                return


def _key(evidence: _Evidence, exchange: Exchange, asked: PromptPrint, reply: ReplyPrint) -> Hashable | None:
    key = evidence.key(asked, reply, exchange.prompt)
    if key is None:
        return None
    return key, exchange.labels.run_id, exchange.agent
