"""Share a logged total between calls that have no figure of their own."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from tokentax.ingest.drafts import Call
from tokentax.table.records import Usage


def spread(total: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers in proportion to the weights that add up to the total. Equal shares if all weights are 0."""
    running = list(accumulate(weights if any(weights) else [1] * len(weights)))
    marks = [0, *(round(total * (reached / running[-1])) for reached in running)]
    return [after - before for before, after in pairwise(marks)]


def share_total(total: Usage, calls: Sequence[Call], cache_logged: bool) -> None:
    """Scale the calls' estimates so that they add up to a logged total."""
    prompts = spread(total.input_tokens, [call.usage.input_tokens for call in calls])
    outputs = spread(total.output_tokens, [call.usage.output_tokens for call in calls])
    reads = spread(total.cache_read_tokens, prompts)
    writes = spread(total.cache_write_tokens, [prompt - read for prompt, read in zip(prompts, reads, strict=True)])
    rest = spread(total.long_write_tokens, writes), spread(total.reasoning_tokens, outputs)
    for call, *counts in zip(calls, prompts, outputs, reads, writes, *rest, strict=True):
        call.usage, call.estimated, call.cache_logged = Usage(*counts), True, cache_logged
