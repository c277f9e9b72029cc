"""Work out what each reply and result added to the context, from the growth between one prompt and the next.

Logged usage gives the total that was added. The reply's share is logged too, and the rest is split between the results
and the user's message by their sizes. Where no prompt follows, sizes alone give an estimate.
"""

from collections import defaultdict

from tokentax.table.records import Action, Call, Run
from tokentax.tokens import CHARS_PER_TOKEN

SUMMARY_TOKENS = 4000
"""The usual output of the call that summarises a history, for logs that do not show it."""


def is_followed(run: Run, index: int) -> bool:
    """Return whether the next call's prompt holds this call's results."""
    return index + 1 < len(run.calls) and not run.calls[index + 1].reset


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
        _size_results(run, call, _following(run, index), sizes)
    return sizes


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
    actions = call.actions
    if following and following.rule_turns:
        actions = (*actions, *following.rule_actions())
    tokens_per_char = 1 / CHARS_PER_TOKEN
    if following and actions:
        added = following.usage.input_tokens - call.usage.input_tokens - _resent_tokens(run, call, following)
        chars = following.user_chars
        for action in actions:
            chars += action.result_chars + 1
        # A prompt that did not grow had something else taken out, so its growth says nothing about the results.
        if added > 0:
            tokens_per_char = added / chars
    for action in actions:
        sizes[action] = round((action.result_chars + 1) * tokens_per_char)
