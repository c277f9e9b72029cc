"""Give usage to calls that logged none."""

from tokentax.engine.output import text_of
from tokentax.ingest.build import estimate_usage
from tokentax.ingest.drafts import Run
from tokentax.tokens import CHARS_PER_TOKEN, count_tokens


def estimate_missing(run: Run, earlier_chars: int) -> None:
    """Estimate each call marked so from the one before it. `earlier_chars` is the history before the first call."""
    if not any(call.estimated for call in run.calls):
        return
    context = _tokens(run.system, run.system_chars)
    context += (earlier_chars + sum(tool.chars for tool in run.tools)) // CHARS_PER_TOKEN
    for call in run.calls:
        if call.estimated:
            context += _tokens(call.user_text or "", call.user_chars)
            asked = "".join(action.tool + text_of(action.args) for action in call.actions)
            estimate_usage(call, context, count_tokens(call.text + asked))
        context = call.usage.input_tokens + call.usage.output_tokens or context
        context += sum(_tokens(action.result or "", action.result_chars) for action in call.actions)


def _tokens(extract: str, chars: int) -> int:
    """The tokens in a text of which only an extract was kept."""
    return count_tokens(extract) * chars // len(extract) if extract else 0
