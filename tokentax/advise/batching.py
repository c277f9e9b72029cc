"""Steps that took a model call of their own, and could have shared one with a neighbour."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import Literal

from tokentax.advise.fixes import LOAD_UP_FRONT, Fix, Wording, key_of, no_setting, worded
from tokentax.advise.leak import Leak, Site, code, commonest
from tokentax.advise.signals import follows_results, is_poll, known_before, reworks
from tokentax.effects import is_bookkeeping, is_edit, loads_tools
from tokentax.figures import counted
from tokentax.harnesses import Harness
from tokentax.mine.agents import Agent
from tokentax.replay.edits import AddOutput, DropCall, Edit
from tokentax.table.growth import is_followed
from tokentax.table.records import Action, Call, Run

BatchShape = Literal["reads", "edits", "polls", "to-do", "loading"]
Pair = tuple[str, str]
"""The names of a step and of the one that came next."""

MAX_BATCH = 8
"""The most calls that are folded into one."""
MIN_PAIRS = 10
PREDICTABLE_SHARE = 0.8
"""One step predicts another if that follows it `MIN_PAIRS` times and this often, whatever the arguments."""
_SHOWN_PAIRS = 2


def _without_todo_calls(harness: Harness, sites: Sequence[Site]) -> str:
    if harness.owns_code:
        return "Ask for list updates in the same turn as the next action, or drop the tool."
    setting = harness.setting("todo_tools", (sites[0].name,))
    if setting:
        return f"Drop the to-do tools with {key_of(setting)}, if you can do without the list."
    return f"{no_setting(harness)} for it: ask in {harness.instructions_file} for fewer list updates."


_WORDING: dict[BatchShape, tuple[str, Wording]] = {
    "reads": (
        "{calls} to {names} needed nothing from the read just before.",
        Fix(
            "Allow parallel tool calls, and ask for independent reads in one turn.",
            "{no_setting} for it: ask in {instructions} for such reads in one turn.",
        ),
    ),
    "edits": (
        "{calls} to {names} only made one more edit, right after another.",
        Fix(
            "Ask for all the edits of a change in one turn, or offer a multi-edit tool.",
            "{no_setting} for it: ask in {instructions} for all edits in one turn.",
        ),
    ),
    "polls": (
        "{calls} to {names} only waited again, right after waiting.",
        Fix(
            "Wait longer each time, or offer a tool that blocks until the job is done.",
            "{no_setting} for it: ask in {instructions} for longer waits.",
        ),
    ),
    "to-do": ("{calls} to {names} did nothing but keep a to-do list.", _without_todo_calls),
    "loading": ("{calls} to {names} did nothing but load a tool.", LOAD_UP_FRONT),
}
_PAIR_FIX = Fix(
    "Offer one tool that does both, or ask for both in one turn.",
    "{no_setting} for it: ask in {instructions} for both in one turn.",
)


def batchable_steps(agents: Sequence[Agent], removed: Mapping[str, set[int]]) -> Iterator[Leak]:
    """Yield a leak for each shape of step and for the commonest pairs. `removed` holds the calls that rules remove."""
    by_shape: dict[BatchShape, list[Site]] = defaultdict(list)
    by_pair: dict[Pair, list[Site]] = defaultdict(list)
    for agent in agents:
        successions = list(map(_successions, agent.runs))
        predictable = _predictable_pairs(successions)
        for run, pairs in zip(agent.runs, successions, strict=True):
            by_rules = removed.get(run.id, set())
            taken = set(by_rules)
            for shape, site in foldable(run, by_rules):
                by_shape[shape].append(site)
                taken.add(site.index)
            expected = [index for index, pair in pairs.items() if pair in predictable]
            for site in _second_steps(run, expected, taken):
                by_pair[pairs[site.index]].append(site)
    for shape, sites in by_shape.items():
        summary, wording = _WORDING[shape]
        fix = worded(wording, sites)
        calls = counted(len(sites), "call")
        yield Leak("batchable_steps", summary.format(calls=calls, names=commonest(sites)), fix, sites)
    for (first, second), sites in sorted(by_pair.items(), key=lambda item: -len(item[1]))[:_SHOWN_PAIRS]:
        summary = f"{code(first)} is nearly always followed by {code(second)}: {counted(len(sites), 'extra call')}."
        yield Leak("batchable_steps", summary, worded(_PAIR_FIX, sites), sites)


def foldable(
    run: Run, removed: Container[int], shapes: Container[BatchShape] = _WORDING
) -> Iterator[tuple[BatchShape, Site]]:
    """Yield the calls that could fold into a neighbour: bookkeeping into the next, the rest into a batch's head."""
    head, head_shape = 0, None
    for index, call in enumerate(run.calls):
        shape = None
        if call.actions and index not in removed and is_followed(run, index):
            shape = _shape(call, shapes)
        if shape in ("to-do", "loading") and follows_results(run.calls[index + 1]):
            host = index + 1 if shape == "to-do" else None
            yield shape, _site(run, index, host)
        elif shape and shape == head_shape and index - head < MAX_BATCH and _joins(run.calls, head, index, shape):
            host = None if shape == "polls" else head
            yield shape, _site(run, index, host)
            continue
        head, head_shape = index, shape


def _shape(call: Call, shapes: Container[BatchShape]) -> BatchShape | None:
    """Return the shape that all of a call's actions share, if it is one of these."""
    shape = _action_shape(call.actions[0])
    if shape not in shapes:
        return None
    for action in call.actions[1:]:
        if _action_shape(action) != shape:
            return None
    return shape


def _action_shape(action: Action) -> BatchShape | None:
    if action.failed or action.effect == "unknown":
        return None
    if action.effect == "write":
        return "edits" if is_edit(action.tool, action.args) else None
    bookkeeping = _bookkeeping_shape(action.tool)
    if bookkeeping or action.effect == "safe":
        return bookkeeping
    return "polls" if is_poll(action) else "reads"


@lru_cache(maxsize=1024)
def _bookkeeping_shape(tool: str) -> BatchShape | None:
    if not is_bookkeeping(tool):
        return None
    return "loading" if loads_tools(tool) else "to-do"


def _joins(calls: Sequence[Call], head: int, index: int, shape: BatchShape) -> bool:
    """Return whether a call could have been part of the call at `head`, with all those in between."""
    call, previous = calls[index], calls[index - 1]
    if not follows_results(call):
        return False
    if shape == "reads":
        return known_before(calls, head, index)
    if shape == "edits":
        return not any(reworks(action, earlier) for action, earlier in product(call.actions, previous.actions))
    return shape == "polls" and call.actions[0].name == previous.actions[0].name


def _site(run: Run, index: int, host: int | None) -> Site:
    """Drop a call. If its actions are still wanted, the `host` call writes them and they stay in the prompt."""
    call = run.calls[index]
    name = call.actions[0].name
    edits: list[Edit] = [DropCall(index, keep_reply=host is not None)]
    if host is not None:
        edits.append(AddOutput(host, call.usage.output_tokens - call.usage.reasoning_tokens))
    note = f"{code(name)} took a call of its own, with a prompt of {call.usage.input_tokens:,} tokens"
    return Site(run, index, edits, call.usage.input_tokens, note, name)


def _successions(run: Run) -> dict[int, Pair]:
    """Return, by call, the step whose result it answers and its own action, or "" unless it has just one."""
    pairs = {}
    for index, (before, call) in enumerate(pairwise(run.calls), 1):
        if before.actions and follows_results(call):
            own = call.actions[0].name if len(call.actions) == 1 else ""
            pairs[index] = before.actions[-1].name, own
    return pairs


def _predictable_pairs(successions: Iterable[dict[int, Pair]]) -> set[Pair]:
    """Pair each step with the other one that nearly always comes next."""
    counts: Counter[Pair] = Counter()
    for pairs in successions:
        counts.update(pairs.values())
    totals: Counter[str] = Counter()
    for (first, _), count in counts.items():
        totals[first] += count
    predictable = set()
    for (first, second), count in counts.items():
        if second and second != first and count >= max(MIN_PAIRS, PREDICTABLE_SHARE * totals[first]):
            predictable.add((first, second))
    return predictable


def _second_steps(run: Run, expected: Iterable[int], taken: Container[int]) -> Iterator[Site]:
    """Yield the expected calls that can fold into the call before them.

    A write is left out: whether to make it is the decision, however often the answer is yes.
    """
    last = None
    for index in expected:
        free = index not in taken and index - 1 not in taken and index - 1 != last
        if free and is_followed(run, index) and run.calls[index].actions[0].effect != "write":
            last = index
            yield _site(run, index, index - 1)
