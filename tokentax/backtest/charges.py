"""Turn what rules did in a run into edits: calls removed, results that came early, and results nobody wanted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from tokentax.backtest.play import Fetch, Played
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Link, Matcher, requests
from tokentax.engine.steps import MatchContext, triggers
from tokentax.replay.edits import AddTokens, DropCall, Edit
from tokentax.table.growth import resent_tokens, result_tokens_after

_FAN_OUT_SAMPLE = 200


class Typical:
    """What the log cannot show about a call that the model never made, taken from the calls that it did make."""

    def __init__(self, timelines: Sequence[Timeline]) -> None:
        self._timelines = timelines
        results: dict[str, list[int]] = defaultdict(list)
        replies = []
        for timeline in timelines:
            for index, call in enumerate(timeline.run.calls):
                if not call.actions:
                    continue
                replies.append(resent_tokens(timeline.run, index) // len(call.actions))
                tokens = result_tokens_after(timeline.run, index)
                for action in call.actions:
                    for key in {action.name, action.tool, ""}:
                        results[key].append(tokens[action])
        self._result_tokens = {key: round(median(sizes)) for key, sizes in results.items()}
        self._fan_out: dict[tuple[Link, str], float] = {}
        self.request_tokens = round(median(replies)) if replies else 0

    def result_tokens(self, name: str, tool: str) -> int:
        return next((self._result_tokens[key] for key in (name, tool, "") if key in self._result_tokens), 0)

    def fan_out(self, link: Link, name: str) -> float:
        """How many calls a link makes, on average, after a step of this name."""
        if (link, name) not in self._fan_out:
            counts = [
                sum(1 for _ in requests(link, scene))
                for _, scene in zip(range(_FAN_OUT_SAMPLE), self._scenes(name), strict=False)
            ]
            self._fan_out[link, name] = sum(counts) / len(counts) if counts else 0.0
        return self._fan_out[link, name]

    def _scenes(self, name: str) -> Iterator[MatchContext]:
        for timeline in self._timelines:
            for _, history in timeline.moments():
                yield from (MatchContext(history, step) for found, step in triggers(history) if found == name)


class Charges:
    """Edits for one set of rules. With `forged`, each rule-made call stays in the prompt as a turn of its own."""

    def __init__(self, matcher: Matcher, typical: Typical, forged: bool = False) -> None:
        self._matcher = matcher
        self._typical = typical
        self._forged = forged

    def edits(self, played: Played) -> Iterator[tuple[Fetch, Edit]]:
        """Each edit with the action that caused it, in firing order."""
        removed = played.removed
        calls = played.run.calls
        for fetch in played.fetches:
            if fetch.place is None:
                yield fetch, AddTokens(fetch.at, round(self._waste(fetch.name, fetch.match.request.tool, ())))
                continue
            index, position = fetch.place
            if any(between not in removed for between in range(fetch.at, index + 1)):
                tokens = result_tokens_after(played.run, index)[calls[index].actions[position]]
                tokens += self._typical.request_tokens if self._forged else 0
                yield fetch, AddTokens(fetch.at, tokens)
                if index + 1 < len(calls) and not calls[index + 1].reset:
                    yield fetch, AddTokens(index + 1, -tokens)
            if fetch.removes is not None:
                yield fetch, DropCall(fetch.removes, keep_reply=self._forged)

    def _waste(self, name: str, tool: str, above: tuple[str, ...]) -> float:
        """The tokens of an unwanted result, and of the further calls that it would set off once deployed."""
        tokens: float = self._typical.result_tokens(name, tool) + (self._typical.request_tokens if self._forged else 0)
        if name in above:
            return tokens
        for _, link in self._matcher.links_after(name):
            if not above and not _reads_result(link):
                continue  # It needed no result, so it was played like any other.
            share = self._typical.fan_out(link, name) / len(link.actions)
            tokens += sum(share * self._waste(do.name, do.tool, (*above, name)) for do in link.actions)
        return tokens


def _reads_result(link: Link) -> bool:
    if any("output" in guard.reads or guard.outcome is False for guard in link.guards):
        return True
    return any(ref.origin == "result" and ref.step in (None, *link.after) for ref in link.refs())
