"""Tool results that fill the context, and that every later call pays to read again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tokentax.advise.leak import Leak, Site, code, listed, ranked, total_size
from tokentax.figures import counted, tokens
from tokentax.replay.edits import AddTokens
from tokentax.table.growth import result_tokens_after
from tokentax.table.records import Action, Run
from tokentax.tokens import CHARS_PER_TOKEN

CAP_TOKENS = 1500
"""About 150 lines of code or logs: enough to work from, and to see what to ask for next."""


def oversized_results(runs: Iterable[Run]) -> Iterator[Leak]:
    """Yield one leak for all tools, but a separate one first for a tool that causes half of the excess or more."""
    sites: list[Site] = []
    for run in runs:
        sites += _sites(run)
    if not sites:
        return
    excess: Counter[str] = Counter()
    for site in sites:
        excess[site.name] += site.size
    names = ranked(excess)
    if len(names) > 1 and 2 * excess[names[0]] >= excess.total():
        leader = names.pop(0)
        yield _leak([leader], [site for site in sites if site.name == leader])
        sites = [site for site in sites if site.name != leader]
    yield _leak(names, sites)


def _leak(names: Sequence[str], sites: Sequence[Site]) -> Leak:
    excess = tokens(total_size(sites))
    results = f"{counted(len(sites), 'result')} of {listed(names)}"
    summary = f"{results} ran over {CAP_TOKENS:,} tokens, adding {excess} tokens to later prompts."
    if names[0].startswith("$ "):
        how = "filter the output or keep only its ends"
    else:
        how = "return a range, a page or fewer fields"
    return Leak("oversized_results", summary, f"Cap results at that size: {how}.", sites)


def _sites(run: Run) -> Iterator[Site]:
    """Yield the results over the cap, last first, counting the later calls of the context that read each."""
    readers = 0
    for index in range(len(run.calls) - 2, -1, -1):
        call, following = run.calls[index], run.calls[index + 1]
        readers = 0 if following.reset else readers + 1
        growth = following.usage.input_tokens - call.usage.input_tokens
        if not readers or growth <= CAP_TOKENS:
            continue
        shares = result_tokens_after(run, index)
        for action in call.actions:
            size = min(_own_tokens(action, shares[action]), growth)
            if size > CAP_TOKENS:
                note = f"{code(action.name)} returned {size:,} tokens, read by {counted(readers, 'call')}"
                cap, whole = AddTokens(index + 1, CAP_TOKENS - size), AddTokens(index + 1, -size)
                yield Site(run, index, [cap], (size - CAP_TOKENS) * readers, note, action.name, whole=[whole])


def _own_tokens(action: Action, share: int) -> int:
    """Return a result's share of the prompt's growth, unless its text is too short for that many tokens.

    A prompt also grows by what a harness slips in unlogged, which no cap on the result would take out.
    """
    if share <= action.result_chars:
        return share
    return action.result_chars // CHARS_PER_TOKEN
