"""Turn linked exchanges into runs."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.ingest.build import apply_labels
from tokentax.ingest.dialogue import Dialogue, Heard
from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.exchanges.exchange import Exchange
from tokentax.ingest.exchanges.link import Link, link
from tokentax.ingest.fields import Labels
from tokentax.ingest.responses import SHORTEST_RESPONSE_ID


class _Chain(NamedTuple):
    """One unbroken conversation."""

    first: Exchange
    run: Run


def runs_of(exchanges: list[Exchange], harness: str) -> list[Run]:
    """The runs that the exchanges of all files add up to."""
    exchanges, repeats = _without_repeats(exchanges)
    if all(exchange.call.time for exchange in exchanges):
        exchanges.sort(key=lambda exchange: exchange.call.time or 0)
    groups: defaultdict[Hashable, list[_Chain]] = defaultdict(list)
    for number, chain in enumerate(_Trees(exchanges).chains(harness)):
        run_id = chain.first.labels.run_id
        groups[(run_id, chain.run.path) if run_id else number].append(chain)
    runs = [run for chains in groups.values() for run in _joined(chains)]
    _name(runs)
    # Ingest counts the repeats and drops them, after taking whatever they know better than the first copy.
    return runs + [Run("", harness, call.path, call.line, side_calls=[call]) for call in repeats]


def _without_repeats(exchanges: list[Exchange]) -> tuple[list[Exchange], list[Call]]:
    """Set aside the later copies of each call. An id that different calls share is a placeholder, and is forgotten."""
    firsts: dict[str, Exchange] = {}
    placeholders, counting_files = set(), set()
    sizes = Counter(exchange.call.path for exchange in exchanges)
    # The copy in the longest file is kept, so that a cut copy does not take a call away from those that follow it.
    for exchange in sorted(exchanges, key=lambda exchange: -sizes[exchange.call.path]):
        if exchange.call.id and not _same_call(first := firsts.setdefault(exchange.call.id, exchange), exchange):
            placeholders.add(exchange.call.id)
            counting_files |= {first.call.path, exchange.call.path}
    kept, repeats = [], []
    for exchange in exchanges:
        name = exchange.call.id or ""
        # Where ids are counters, two runs that open alike share their first ids without being copies.
        if name in placeholders or (len(name) < SHORTEST_RESPONSE_ID and exchange.call.path in counting_files):
            for call in (exchange.call, *exchange.side_calls):
                call.id = None
        if exchange.call.id and firsts[exchange.call.id] is not exchange:
            repeats += [exchange.call, *exchange.side_calls]
        else:
            kept.append(exchange)
    return kept, repeats


def _same_call(one: Exchange, other: Exchange) -> bool:
    if one.labels.run_id and other.labels.run_id and one.labels.run_id != other.labels.run_id:
        return False
    if one.mark.position and other.mark.position:
        return one.mark == other.mark
    return one.call.usage.input_tokens == other.call.usage.input_tokens


class _Trees:
    """Where several exchanges follow one, the longest line goes on. The others are side calls or runs of their own."""

    def __init__(self, exchanges: list[Exchange]) -> None:
        self._exchanges = exchanges
        self._links = link(exchanges)
        self._children: dict[int, list[int]] = {}
        for child, (parent, _) in self._links.items():
            self._children.setdefault(parent, []).append(child)
        self._roots = [at for at in range(len(exchanges)) if at not in self._links]
        self._heights = [0] * len(exchanges)
        downward = list(self._roots)
        for at in downward:
            if at in self._links:
                _add_stored_history(exchanges[at], exchanges[self._links[at].parent])
            downward += self._children.get(at, ())
        for at in reversed(downward):
            self._heights[at] = 1 + max((self._heights[child] for child in self._children.get(at, ())), default=0)

    def chains(self, harness: str) -> list[_Chain]:
        starts = list(self._roots)
        chains = {}
        for start in starts:
            first = self._exchanges[start]
            run = Run(first.labels.run_id or "", harness, first.call.path, first.call.line)
            run.system, run.system_chars = first.setup.system, first.setup.system_chars
            starts += self._follow(start, run)
            chains[start] = _Chain(first, run)
        return [chains[start] for start in sorted(chains)]

    def _follow(self, at: int, run: Run) -> list[int]:
        """Fill the run with the line that starts here. Returns the starts of the branches that leave it."""
        dialogue = Dialogue(run)
        branches: list[int] = []
        _open(dialogue, self._exchanges[at])
        while True:
            exchange = self._exchanges[at]
            _record(run, dialogue, exchange)
            if at not in self._children:
                return branches
            *others, at = sorted(self._children[at], key=lambda child: (self._heights[child], child))
            _advance(dialogue, exchange, self._exchanges[at], self._links[at])
            for other in others:
                if other in self._children:
                    branches.append(other)
                else:
                    run.side_calls += _abandoned(self._exchanges[other], self._exchanges[at])


def _add_stored_history(exchange: Exchange, parent: Exchange) -> None:
    """An estimate made from a request alone lacks the history that the server kept."""
    call, before = exchange.call, parent.call.usage
    if call.estimated and (exchange.previous_id or exchange.conversation):
        call.usage = replace(
            call.usage, input_tokens=call.usage.input_tokens + before.input_tokens + before.output_tokens
        )


def _open(dialogue: Dialogue, exchange: Exchange) -> None:
    """Begin a run. Replies already in its history are examples or were not logged, so they are no calls."""
    start = max((index for index, turn in enumerate(exchange.turns) if turn.mark), default=0)
    opening = exchange.setup.opening
    if opening and all(turn.heard.user_text is None for turn in exchange.turns[start:]):
        dialogue.hear(Heard([], opening, len(opening)))
    _replay(dialogue, exchange, start)


def _advance(dialogue: Dialogue, parent: Exchange, child: Exchange, to: Link) -> None:
    _replay(dialogue, child, to.turn)
    mark = child.turns[to.turn].mark
    lost = parent.mark.position - mark.position if mark else 0
    # One message fewer is no trimming: some harnesses end each request with a note that they do not keep.
    trimmed = lost > 1 or (lost == 1 and child.call.usage.input_tokens < parent.call.usage.input_tokens)
    unlogged_replies = any(turn.mark for turn in child.turns[to.turn + 1 :])
    child.call.new_context = parent.compacts or trimmed or unlogged_replies


def _replay(dialogue: Dialogue, exchange: Exchange, start: int) -> None:
    for index, turn in enumerate(exchange.turns[start:]):
        if turn.rule_actions:
            dialogue.append(Call(exchange.call.path, exchange.call.line, actions=turn.rule_actions))
        dialogue.hear(turn.heard, by_position=index == 0)


def _record(run: Run, dialogue: Dialogue, exchange: Exchange) -> None:
    if exchange.call.purpose:
        run.side_calls.append(exchange.call)
    else:
        dialogue.append(exchange.call)
    run.side_calls += exchange.side_calls
    run.tools = max(run.tools, exchange.setup.tools, key=len)
    stored = bool(exchange.previous_id or exchange.conversation) and exchange.call.usage.reasoning_tokens > 0
    run.carries_reasoning |= stored or any(turn.reasoning for turn in exchange.turns)
    apply_labels(run, exchange.labels)


def _abandoned(exchange: Exchange, instead: Exchange) -> list[Call]:
    """The billed calls of an exchange whose reply the conversation did not keep."""
    call = exchange.call
    call.purpose = call.purpose or ("retry" if exchange.mark.context == instead.mark.context else "branch")
    return [call, *exchange.side_calls] if call.usage.input_tokens else []


def _joined(chains: list[_Chain]) -> list[Run]:
    """The runs of chains that share a run id. Those with the longest one's system prompt are its run, restarted."""
    main = max(reversed(chains), key=lambda chain: len(chain.run.calls))
    run = main.run
    calls: list[Call] = []
    subagents: list[Run] = []
    for chain in chains:
        other = chain.run
        if purpose := _side_purpose(chain, main):
            other.calls[0].purpose = purpose
            other.side_calls.append(other.calls.pop())
        elif other.system != run.system:
            other.id, other.parent_id = f"{run.id}/{len(subagents) + 1}", run.id
            subagents.append(other)
            continue
        if other is not run:
            run.side_calls += other.side_calls
            apply_labels(run, Labels(None, other.task, other.success, other.project))
        if calls and other.calls:
            other.calls[0].new_context = True
        calls += other.calls
    run.calls = calls
    return [run, *subagents]


def _side_purpose(chain: _Chain, main: _Chain) -> str | None:
    """What a lone call beside the main conversation was for, if it is no part of it."""
    if len(chain.run.calls) != 1:
        return None
    if chain.run.system != main.run.system:
        return None if chain.run.calls[0].actions else "side"
    return "retry" if len(main.run.calls) > 1 and chain.first.mark.context == main.first.mark.context else None


def _name(runs: Iterable[Run]) -> None:
    """Call a run that has no id after its file."""
    seen: Counter[str] = Counter()
    for run in runs:
        if not run.id:
            seen[run.path] += 1
            run.id = PurePath(run.path).stem + (f"#{seen[run.path]}" if seen[run.path] > 1 else "")
