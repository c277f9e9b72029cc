"""Fill in what a run's calls show only once they are final: unlogged resets, durations and declared effects."""

from msgspec.structs import replace

from tokentax.ingest.building.builder import wait_s
from tokentax.providers.usage import inclusive
from tokentax.table.records import Action, Call, ResetKind, Run


def finish(run: Run) -> Run:
    """Return the run as the call table holds it. Merge copies first, since they can improve a call's usage."""
    if any(call.usage.fresh_tokens < 0 for call in run.billed_calls()):
        run = run.with_calls(_with_cache_in_prompt)
    later_calls = map(_after, run.calls, run.calls[1:])
    return _with_declared_effects(replace(run, calls=(*run.calls[:1], *later_calls)))


def _with_cache_in_prompt(call: Call) -> Call:
    """Correct an input that is smaller than its cached part, and so was counted without it."""
    if call.usage.fresh_tokens >= 0:
        return call
    return replace(call, usage=inclusive(call.usage))


def _after(previous: Call, call: Call) -> Call:
    """Return the call with the reset and the duration that the call before it implies, where the log gave none."""
    if call.reset:
        return call
    reset = _implied_reset(previous.usage.input_tokens, call.usage.input_tokens)
    if reset:
        return replace(call, reset=reset)
    if call.duration_s is None and call.user_text is None:
        return replace(call, duration_s=wait_s(previous.time, call.time))
    return call


def _implied_reset(previous_tokens: int, prompt_tokens: int) -> ResetKind | None:
    """Return a compaction if the prompt lost over half its size, and a gap if the one before is of unknown size."""
    if not prompt_tokens:
        return None
    if not previous_tokens:
        return "gap"
    if previous_tokens > 2 * prompt_tokens:
        return "compaction"
    return None


def _with_declared_effects(run: Run) -> Run:
    """Give actions the effect that their tool declares, which beats what its name suggests."""
    declared = {tool.name: tool.effect for tool in run.tools if tool.effect}
    if not declared:
        return run

    def correct(action: Action) -> Action:
        return replace(action, effect=declared.get(action.tool, action.effect))

    return run.with_calls(lambda call: call.with_actions(correct))
