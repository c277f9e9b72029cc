"""Replies that only put a tool's result into other words, which a template could do."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokentax.advise.leak import Leak, Site
from tokentax.advise.wording import code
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

_WORD = re.compile(r"[^\W_]{3,}")
_SHOWN_TOOLS = 2
_SAMPLED_REPLIES = 30


class _Reply(NamedTuple):
    run: Run
    call: int
    words: int
    own_words: set[str]
    """Those that the result does not hold."""


def copying(agents: Sequence[Agent]) -> Iterator[Leak]:
    """One leak for each of the tools whose results are copied most often."""
    by_tool: dict[str, list[Site]] = defaultdict(list)
    for agent in agents:
        for name, places in _replies_by_tool(agent.runs).items():
            if _worth_reading(name, places) and len(sites := _templated(name, places)) >= MIN_REPLIES:
                by_tool[name] += sites
    for name, sites in sorted(by_tool.items(), key=lambda item: -len(item[1]))[:_SHOWN_TOOLS]:
        summary = f"{counted(len(sites), 'call')} did little but restate the result of {code(name)}."
        yield Leak("copying", summary, "Fill a template from the result in code, and skip the model.", sites)


def _replies_by_tool(runs: Sequence[Run]) -> dict[str, list[tuple[Run, int]]]:
    """The calls that answered a good result with text alone, all of which the table holds."""
    places = defaultdict(list)
    for run in runs:
        for index, call in enumerate(run.calls):
            if call.actions or not index or call.reset or call.user_text is not None or CUT_MARK in call.text:
                continue
            before = run.calls[index - 1].actions
            if before and not call.rule_turns and all(action.result and not action.failed for action in before):
                places[before[-1].name].append((run, index))
    return places


def _worth_reading(name: str, places: Sequence[tuple[Run, int]]) -> bool:
    """Comparing words is slow, so a tool with many replies must show a copy in an even sample of them."""
    step = len(places) // _SAMPLED_REPLIES
    return bool(_templated(name, places[::step])) if step > 2 else len(places) >= MIN_REPLIES


def _templated(name: str, places: Sequence[tuple[Run, int]]) -> list[Site]:
    replies = [reply for run, index in places if (reply := _mostly_copied(run, index))]
    uses = Counter(word for reply in replies for word in reply.own_words)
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


def _mostly_copied(run: Run, index: int) -> _Reply | None:
    source = " ".join([action.result or "" for action in run.calls[index - 1].actions]).lower()
    words = set(_WORD.findall(run.calls[index].text.lower()))
    own_words = {word for word in words if word not in source}
    copied = len(words) - len(own_words) >= max(COPIED_WORDS, COPIED_SHARE * len(words))
    return _Reply(run, index, len(words), own_words) if copied else None
