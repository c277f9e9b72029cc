"""Turn what rules did in a run into edits: calls removed, results that came early, and results nobody wanted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median

from tokentax.backtest.play import Fetch, Played
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Link, Matcher, requests
from tokentax.engine.steps import MatchContext, triggers
from tokentax.replay.edits import AddTokens, DropCall, Edit
from tokentax.table.growth import resent_tokens, result_tokens_after

_FAN_OUT_SAMPLE = 200
_ANY_TOOL = ""


class MedianSizes:
    """What the log cannot show about a tool call that the model never made, taken from those that it did make."""

    def __init__(self, timelines: Sequence[Timeline]) -> None:
        results: dict[str, list[int]] = defaultdict(list)
        replies = []
        for timeline in timelines:
            for index, call in enumerate(timeline.run.calls):
                if not call.actions:
                    continue
                replies.append(resent_tokens(timeline.run, index) // len(call.actions))
                tokens = result_tokens_after(timeline.run, index)
                for action in call.actions:
                    for key in {action.name, action.tool, _ANY_TOOL}:
                        results[key].append(tokens[action])
        self.request_tokens = round(median(replies)) if replies else 0
        """What one tool call adds to later prompts, without its result."""
        self._result_tokens = {key: round(median(sizes)) for key, sizes in results.items()}
        self._timelines = timelines
        self._fan_outs: dict[tuple[Link, str], float] = {}

    def result_tokens(self, name: str, tool: str) -> int:
        """Return the median result of the actions with this name, else with this tool, else of all."""
        for key in (name, tool, _ANY_TOOL):
            if key in self._result_tokens:
                return self._result_tokens[key]
        return 0

    def fan_out(self, link: Link, name: str) -> float:
        """Return how many calls a link makes, on average, after a step of this name."""
        if (link, name) not in self._fan_outs:
            contexts = islice(self._contexts(name), _FAN_OUT_SAMPLE)
            counts = [len(list(requests(link, context))) for context in contexts]
            self._fan_outs[link, name] = sum(counts) / len(counts) if counts else 0.0
        return self._fan_outs[link, name]

    def _contexts(self, name: str) -> Iterator[MatchContext]:
        for timeline in self._timelines:
            for _, history in timeline.histories():
                for trigger_name, step in triggers(history):
                    if trigger_name == name:
                        yield MatchContext(history, step)


class Charges:
    """Makes the edits for one set of rules. With `forged`, each rule-made call stays in the prompt as a turn."""

    def __init__(self, matcher: Matcher, sizes: MedianSizes, forged: bool = False) -> None:
        self._matcher = matcher
        self._sizes = sizes
        self._forged = forged
        self._request_tokens = sizes.request_tokens if forged else 0

    def edits(self, played: Played) -> Iterator[tuple[Fetch, Edit]]:
        """Yield each edit with the fetch that caused it, in firing order."""
        removed = played.removed
        calls = played.run.calls
        for fetch in played.fetches:
            if fetch.place is None:
                wasted = self._wasted_tokens(fetch.name, fetch.match.request.tool, causes=())
                yield fetch, AddTokens(fetch.at, round(wasted))
                continue
            call, position = fetch.place
            read_early = any(between not in removed for between in range(fetch.at, call + 1))
            if read_early:
                action = calls[call].actions[position]
                tokens = result_tokens_after(played.run, call)[action] + self._request_tokens
                yield fetch, AddTokens(fetch.at, tokens)
                if call + 1 < len(calls) and not calls[call + 1].reset:
                    yield fetch, AddTokens(call + 1, -tokens)  # From here on, the logged prompts hold it.
            if fetch.removes is not None:
                yield fetch, DropCall(fetch.removes, keep_reply=self._forged)

    def _wasted_tokens(self, name: str, tool: str, causes: tuple[str, ...]) -> float:
        """Return the tokens of an unwanted result, and of the further calls that it would set off once deployed.

        `causes` names the unwanted steps that led to this one.
        """
        tokens: float = self._sizes.result_tokens(name, tool) + self._request_tokens
        if name in causes:
            return tokens
        for _, link in self._matcher.links_after(name):
            if not causes and not _reads_result(link):
                continue  # It needed no result, so it was played like any other.
            share = self._sizes.fan_out(link, name) / len(link.actions)
            tokens += sum(share * self._wasted_tokens(each.name, each.tool, (*causes, name)) for each in link.actions)
        return tokens


def _reads_result(link: Link) -> bool:
    """Return whether a link's guards or arguments need its trigger's result."""
    if any("output" in guard.reads or guard.outcome is False for guard in link.guards):
        return True
    return any(ref.origin == "result" and ref.step in (None, *link.after) for ref in link.refs())
