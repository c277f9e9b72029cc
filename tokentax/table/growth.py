"""Work out what each reply and result added to the context, from the growth between one prompt and the next.

Logged usage gives the total that was added. The reply's share is logged too, and the rest is split between the results
and the user's message by their sizes. Where no prompt follows, sizes alone give an estimate.

A rule's call adds more than its result: a forged request, or the mark around an attached result. No usage counts
those, so they are estimated, and are no part of any result.
"""

import json
from collections import defaultdict
from itertools import islice

from tokentax.table.records import Action, Call, Run
from tokentax.table.rule_calls import is_forged, output_chars
from tokentax.tokens import CHARS_PER_TOKEN

SUMMARY_TOKENS = 4000
"""The usual output of the call that summarises a history, for logs that do not show it."""
_SUMMARISED_SHARE = 0.6
"""A compaction that leaves more of the prompt than this was a trim, unless the log says otherwise."""
_MAX_FRAMING_TOKENS = 60
"""A reply that has more than this for each tool call, beyond its text and arguments, hides some reasoning."""
_FRAMING_SAMPLE = 5


def is_followed(run: Run, index: int) -> bool:
    """Return whether the next call's prompt holds this call's results."""
    return index + 1 < len(run.calls) and not run.calls[index + 1].reset


def follows_summary(run: Run, index: int) -> bool:
    """Return whether a summary took the history's place just before this call, as the log says or the sizes show."""
    if not index or run.calls[index].reset != "compaction":
        return False
    last = run.calls[index - 1]
    before, after = last.usage.input_tokens, run.calls[index].usage.input_tokens
    if not (before and after):
        return False
    return last.then_summarised or after <= _SUMMARISED_SHARE * before


def resent_tokens(run: Run, index: int) -> int:
    """Return the part of a call's reply that later prompts hold."""
    following = _following(run, index)
    return _resent_tokens(run, run.calls[index], following) if following else 0


def result_tokens_after(run: Run, index: int) -> dict[Action, int]:
    """Return the tokens of each result that came between a call and the next, those of rule turns too."""
    sizes: dict[Action, int] = {}
    _size_results(run, run.calls[index], _following(run, index), sizes)
    return sizes


def result_tokens(run: Run) -> dict[Action, int]:
    """Return the tokens of every result of a run. A result that no call of the conversation led to has 0."""
    sizes: dict[Action, int] = defaultdict(int)
    for index, call in enumerate(run.calls):
        if call.rule_turns and not _extends(run, index):
            sizes.update(_rule_result_tokens(run, index))
        _size_results(run, call, _following(run, index), sizes)
    return sizes


def rule_call_tokens(run: Run, index: int) -> dict[Action, int]:
    """Return what each rule's call added to this call's prompt: its result, and its request or its mark."""
    sizes = _rule_result_tokens(run, index)
    for action in sizes:
        if is_forged(action):
            sizes[action] += _request_tokens(run, action)
        else:
            sizes[action] = round(sizes[action] * (action.result_chars + 1) / (output_chars(action) + 1))
    return sizes


def opening_tokens(run: Run) -> int:
    """Return the first prompt, less the user's message and what rules fetched at the start."""
    if not run.calls:
        return 0
    first = run.calls[0]
    fetched = sum(rule_call_tokens(run, 0).values())
    return max(0, first.usage.input_tokens - first.user_chars // CHARS_PER_TOKEN - fetched)


def _extends(run: Run, index: int) -> bool:
    return index > 0 and is_followed(run, index - 1)


def _rule_result_tokens(run: Run, index: int) -> dict[Action, int]:
    """Return the tokens of the results that rules fetched just before this call."""
    actions = run.calls[index].rule_actions()
    if not _extends(run, index):
        return {action: round((output_chars(action) + 1) / CHARS_PER_TOKEN) for action in actions}
    sizes = result_tokens_after(run, index - 1)
    return {action: sizes[action] for action in actions}


def _following(run: Run, index: int) -> Call | None:
    """Return the next call, if its prompt extends this call's."""
    return run.calls[index + 1] if is_followed(run, index) else None


def _resent_tokens(run: Run, call: Call, following: Call) -> int:
    reply = call.usage.output_tokens
    if not run.carries_reasoning:
        reply -= call.usage.reasoning_tokens
    return max(0, min(reply, following.usage.input_tokens - call.usage.input_tokens))


def _size_results(run: Run, call: Call, following: Call | None, sizes: dict[Action, int]) -> None:
    """Put into `sizes` the tokens of the results between two calls."""
    made = following.rule_actions() if following and following.rule_turns else []
    tokens_per_char = 1 / CHARS_PER_TOKEN
    if following and (call.actions or made):
        added = following.usage.input_tokens - call.usage.input_tokens - _resent_tokens(run, call, following)
        chars = following.user_chars
        for action in (*call.actions, *made):
            chars += action.result_chars + 1
        for action in filter(is_forged, made):
            added -= _request_tokens(run, action)
        # A prompt that did not grow had something else taken out, so its growth says nothing about the results.
        if added > 0:
            tokens_per_char = added / chars
    for action in call.actions:
        sizes[action] = round((action.result_chars + 1) * tokens_per_char)
    for action in made:
        sizes[action] = round((output_chars(action) + 1) * tokens_per_char)


def _request_tokens(run: Run, forged: Action) -> int:
    """Estimate a forged request: its tool and arguments, framed as in the leanest of the model's first replies."""
    framings = []
    for call in islice((call for call in run.calls if call.actions), _FRAMING_SAMPLE):
        chars = len(call.text) + sum(map(_request_chars, call.actions))
        beyond = call.usage.output_tokens - call.usage.reasoning_tokens - chars / CHARS_PER_TOKEN
        framings.append(beyond / len(call.actions))
    framing = max(0, min(_MAX_FRAMING_TOKENS, min(framings, default=0)))
    return round(framing + _request_chars(forged) / CHARS_PER_TOKEN)


def _request_chars(action: Action) -> int:
    return len(action.tool) + len(json.dumps(action.args, ensure_ascii=False, default=str))
