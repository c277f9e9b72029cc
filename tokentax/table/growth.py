"""Work out what each reply and result added to the context, from the growth between one prompt and the next.

Logged usage gives the total that was added. The reply's share is logged too, and the rest is split between the results
and the user's message by their sizes. Where no prompt follows, sizes alone give an estimate.
"""

from collections import defaultdict

from tokentax.table.records import Action, Call, Run
from tokentax.tokens import CHARS_PER_TOKEN


def resent_tokens(run: Run, index: int) -> int:
    """Return the part of a call's reply that later prompts hold."""
    following = _following(run, index)
    if following is None:
        return 0
    usage = run.calls[index].usage
    reply = usage.output_tokens
    if not run.carries_reasoning:
        reply -= usage.reasoning_tokens
    return max(0, min(reply, following.usage.input_tokens - usage.input_tokens))


def result_tokens_after(run: Run, index: int) -> dict[Action, int]:
    """Return the tokens of each result that came between a call and the next, those of rule turns too."""
    call, following = run.calls[index], _following(run, index)
    actions = list(call.actions)
    tokens_per_char = 1 / CHARS_PER_TOKEN
    if following is not None:
        if following.rule_turns:
            actions += following.rule_actions()
        added = following.usage.input_tokens - call.usage.input_tokens - resent_tokens(run, index)
        chars = following.user_chars + sum(action.result_chars + 1 for action in actions)
        # A prompt that did not grow had something else taken out, so its growth says nothing about the results.
        if added > 0 and chars:
            tokens_per_char = added / chars
    return {action: round((action.result_chars + 1) * tokens_per_char) for action in actions}


def result_tokens(run: Run) -> dict[Action, int]:
    """Return the tokens of every result of a run. A result that no call of the conversation led to has 0."""
    sizes: dict[Action, int] = defaultdict(int)
    for index in range(len(run.calls)):
        sizes.update(result_tokens_after(run, index))
    return sizes


def _following(run: Run, index: int) -> Call | None:
    """Return the next call, if its prompt extends this call's."""
    if index + 1 == len(run.calls) or run.calls[index + 1].reset:
        return None
    return run.calls[index + 1]
