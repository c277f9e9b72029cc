"""Tool results that fill the context, and that every later call pays to read again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tokentax.advise.fixes import key_of, no_setting, worded
from tokentax.advise.leak import Leak, Site, code, listed, ranked, total_size
from tokentax.figures import counted, tokens
from tokentax.harnesses import Harness
from tokentax.harnesses.claude_code import ClaudeCode
from tokentax.prompts.segments import extensions
from tokentax.replay.edits import AddTokens
from tokentax.table.records import Run

CAP_TOKENS = 1500
"""About 150 lines of code or logs: enough to work from, and to see what to ask for next."""


def oversized_results(runs: Iterable[Run]) -> Iterator[Leak]:
    """Yield one leak for all tools, but a separate one first for a tool that causes half of the excess or more."""
    sites: list[Site] = []
    for run in runs:
        sites += _sites(run)
    if not sites:
        return
    excess = _excess(sites)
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
    return Leak("oversized_results", summary, worded(_fix, sites), sites)


def _fix(harness: Harness, sites: Sequence[Site]) -> str:
    """Say how to cap the step with the most excess."""
    name = ranked(_excess(sites))[0]
    site = next(site for site in sites if site.name == name)
    tool = next(action.tool for action in site.run.calls[site.index].actions if action.name == name)
    setting = harness.cap_on(tool, CAP_TOKENS)
    if setting and isinstance(harness, ClaudeCode) and tool == "Bash":
        return f"Cap commands with {key_of(setting)}, but a longer output then loses its end."
    if setting:
        return f"Cap {code(name)} with {key_of(setting)}."
    if not harness.owns_code:
        return f"{no_setting(harness)} for it: ask in {harness.instructions_file} for narrower requests."
    if name.startswith("$ "):
        return "Cap results at that size: filter the output or keep only its ends."
    return "Cap results at that size: return a range, a page or fewer fields."


def _excess(sites: Iterable[Site]) -> Counter[str]:
    excess: Counter[str] = Counter()
    for site in sites:
        excess[site.name] += site.size
    return excess


def _sites(run: Run) -> Iterator[Site]:
    """Yield the results over the cap, last first, counting the later calls of the context that read each."""
    readers = 0
    added = extensions(run)
    for index in range(len(run.calls) - 1, 0, -1):
        readers = 0 if run.calls[index].reset else readers + 1
        for segment in added[index].segments:
            action, size = segment.action, segment.tokens
            if size <= CAP_TOKENS or segment.kind != "result":
                continue
            if action and action in run.calls[index - 1].actions:
                note = f"{code(action.name)} returned {size:,} tokens, read by {counted(readers, 'call')}"
                cap, whole = AddTokens(index, CAP_TOKENS - size), AddTokens(index, -size)
                yield Site(run, index - 1, [cap], (size - CAP_TOKENS) * readers, note, action.name, whole=[whole])
