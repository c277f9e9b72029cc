"""Replies that only put a tool's result into other words, which a template could do."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokentax.advise.fixes import Fix, worded
from tokentax.advise.leak import Leak, Site, code
from tokentax.advise.signals import follows_results, results_of
from tokentax.engine.output import CUT_MARK
from tokentax.figures import counted
from tokentax.mine.agents import Agent
from tokentax.replay.edits import DropCall
from tokentax.table.records import Run

MIN_REPLIES = 3
"""Fewer are not worth a template."""
COPIED_WORDS = 4
COPIED_SHARE = 0.15
"""This many of a reply's words, and this share of them, must come from the result."""
EXPLAINED_SHARE = 0.85
"""This much must come from the result, or be in at least half of the replies to that tool."""

_FIX = Fix(
    "Fill a template from the result in code, and skip the model.",
    "{no_setting} for it: run this step from a script, with no model.",
)
_WORD = re.compile(r"[^\W_]{3,}")
_SHOWN_TOOLS = 2
_SAMPLED_REPLIES = 30
"""A tool with three times as many replies is passed over if an even sample of at least this many holds no copy."""


class _CopiedReply(NamedTuple):
    run: Run
    call: int
    words: int
    own_words: set[str]
    """Those that the result does not hold."""


def copying(agents: Sequence[Agent]) -> Iterator[Leak]:
    """Yield a leak for each of the tools whose results are copied most often."""
    by_tool: dict[str, list[Site]] = defaultdict(list)
    for agent in agents:
        for name, places in _replies_by_tool(agent.runs).items():
            if not _worth_reading(name, places):
                continue
            sites = _templated(name, places)
            if len(sites) >= MIN_REPLIES:
                by_tool[name] += sites
    for name, sites in sorted(by_tool.items(), key=lambda item: -len(item[1]))[:_SHOWN_TOOLS]:
        summary = f"{counted(len(sites), 'call')} did little but restate the result of {code(name)}."
        yield Leak("copying", summary, worded(_FIX, sites), sites)


def _replies_by_tool(runs: Sequence[Run]) -> dict[str, list[tuple[Run, int]]]:
    """Return the calls that answered a good result with text alone, all of which the call table holds."""
    places = defaultdict(list)
    for run in runs:
        for index, call in enumerate(run.calls):
            if call.actions or not index or not follows_results(call) or CUT_MARK in call.text:
                continue
            before = run.calls[index - 1].actions
            if before and all(action.result and not action.failed for action in before):
                places[before[-1].name].append((run, index))
    return places


def _worth_reading(name: str, places: Sequence[tuple[Run, int]]) -> bool:
    """Return whether to compare all replies. That is slow, so among many an even sample must show a copy first."""
    step = len(places) // _SAMPLED_REPLIES
    if step > 2:
        return bool(_templated(name, places[::step]))
    return len(places) >= MIN_REPLIES


def _templated(name: str, places: Sequence[tuple[Run, int]]) -> list[Site]:
    """Return the replies that the result and one template for this tool would all but make."""
    replies = []
    uses: Counter[str] = Counter()
    for run, index in places:
        reply = _mostly_copied(run, index)
        if reply:
            replies.append(reply)
            uses.update(reply.own_words)
    template = {word for word, count in uses.items() if count >= max(MIN_REPLIES, len(places) / 2)}
    sites = []
    for run, index, words, own_words in replies:
        copied = words - len(own_words)
        explained = words - len(own_words - template)
        if explained >= EXPLAINED_SHARE * words:
            note = f"{copied} of the reply's {words} distinct words are in the result of {code(name)}"
            size = run.calls[index].usage.input_tokens
            sites.append(Site(run, index, [DropCall(index, keep_reply=True)], size, note, name))
    return sites


def _mostly_copied(run: Run, index: int) -> _CopiedReply | None:
    source = " ".join(results_of([run.calls[index - 1]])).lower()
    words = set(_WORD.findall(run.calls[index].text.lower()))
    own_words = {word for word in words if word not in source}
    copied = len(words) - len(own_words)
    if copied < max(COPIED_WORDS, COPIED_SHARE * len(words)):
        return None
    return _CopiedReply(run, index, len(words), own_words)
