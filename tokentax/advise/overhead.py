"""The system prompt and the tool definitions, which open every prompt."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from statistics import median_low
from typing import NamedTuple

from tokentax.advise.fixes import Fix, key_of, no_setting, worded
from tokentax.advise.leak import Leak, Site, listed, ranked, total_size
from tokentax.effects import loads_tools
from tokentax.figures import counted, tokens
from tokentax.harnesses import Harness, harness_type
from tokentax.mine.agents import Agent, tools_called
from tokentax.mine.findings import AgentFindings
from tokentax.prompts.segments import prefix_tokens
from tokentax.replay.edits import ResizePrefix
from tokentax.table.records import Run
from tokentax.tokens import CHARS_PER_TOKEN

TRIMMED_SHARE = 0.25
"""An agent needs its instructions and tools, so only this much of them is priced as removable."""
LEAN_TOKENS = 2000
"""A prefix up to this size is left alone."""
MIN_TASKS = 3
"""With fewer tasks, a tool that nobody called may only be waiting for its own."""


class _Prefix(NamedTuple):
    run: Run
    tokens: int
    unused: dict[str, int]
    """The tokens of each tool that the run's agent could do without. 0 where the log has only its name."""

    @property
    def unused_tokens(self) -> int:
        return min(self.tokens, sum(self.unused.values()))

    @property
    def used_tokens(self) -> int:
        return self.tokens - self.unused_tokens


def fixed_overhead(agents: Iterable[AgentFindings]) -> Iterator[Leak]:
    """Yield a leak for unused tools of known size, and one for the rest of the prefix."""
    padded, heavy = [], []
    for found in agents:
        for prefix in _prefixes(found.agent, found.tasks):
            if prefix.unused_tokens:
                padded.append(prefix)
            if prefix.used_tokens > LEAN_TOKENS:
                heavy.append(prefix)
    if padded:
        yield _unused_tools(padded)
    if heavy:
        yield _long_prefix(heavy)


def _unused_tools(prefixes: Sequence[_Prefix]) -> Leak:
    sizes: Counter[str] = Counter()
    sites = []
    for prefix in prefixes:
        sizes.update(prefix.unused)
        sites.append(_site(prefix, prefix.unused_tokens, "of unused tools"))
    calls = sum(site.calls for site in sites)
    summary = (
        f"{counted(len(sizes), 'tool')} went unused in {counted(len(sites), 'run')}, "
        f"yet added {tokens(total_size(sites) / calls)} tokens to each of {counted(calls, 'call')}."
    )
    unused = {prefix.run: prefix.unused for prefix in prefixes}
    return Leak("fixed_overhead", summary, worded(partial(_removal, unused), sites), sites)


def _removal(unused: Mapping[Run, Mapping[str, int]], harness: Harness, sites: Sequence[Site]) -> str:
    """Say how to remove the unused tools of one harness's runs, the largest first."""
    sizes: Counter[str] = Counter()
    for site in sites:
        sizes.update(unused[site.run])
    names = ranked(sizes)
    if harness.owns_code:
        return f"Remove {listed(names)}, or load tools on demand."
    by_key: dict[str, list[str]] = defaultdict(list)
    for name in names:
        setting = harness.setting("tools", (name,))
        if setting:
            by_key[key_of(setting)].append(name)
    if not by_key:
        return f"{no_setting(harness)} that safely removes {listed(names)}."
    key = next(iter(by_key))
    return f"Remove {listed(by_key[key])} with {key}."


def _long_prefix(prefixes: Sequence[_Prefix]) -> Leak:
    unsized: set[str] = set()
    sites = []
    for prefix in prefixes:
        unsized.update(name for name, size in prefix.unused.items() if not size)
        sites.append(_site(prefix, prefix.used_tokens, "of fixed prefix", TRIMMED_SHARE))
    calls = sum(site.calls for site in sites)
    size = tokens(round(total_size(sites) / calls, -2))
    summary = f"{counted(calls, 'call')} each began with about {size} tokens of system prompt and tools."
    how = "drop rarely used tools"
    if unsized:
        how = f"disable the {counted(len(unsized), 'tool')} never called,"
    lead = f"Trimming {TRIMMED_SHARE:.0%} saves this:"
    wording = Fix(
        f"{lead} {how} and shorten instructions.",
        f"{lead} shorten {{instructions}}, and switch off rarely used MCP servers.",
        f"{lead} shorten CLAUDE.md, and list rarely used tools in permissions.deny.",
    )
    return Leak("fixed_overhead", summary, worded(wording, sites), sites)


def _site(prefix: _Prefix, size: int, what: str, share: float = 1.0) -> Site:
    calls = len(prefix.run.calls)
    cut = round(size * share)
    note = f"{cut:,} fewer tokens {what} in {counted(calls, 'call')}"
    return Site(prefix.run, 0, [ResizePrefix(-cut)], size * calls, note, calls=calls)


def _prefixes(agent: Agent, tasks: int) -> Iterator[_Prefix]:
    """Yield each run's prefix.

    A resumed run opens with its history as well, so no run's prefix is taken to be above the agent's usual one.
    """
    openings = {}
    for run in agent.runs:
        size = prefix_tokens(run)
        if size > 0:
            openings[run] = size
    if not openings:
        return
    usual = median_low(openings.values())
    used = tools_called(agent.runs) if any(run.tools for run in agent.runs) else set()
    sizes = tool_sizes(agent.runs, used)
    for run, size in openings.items():
        unused = unused_among(sizes[run], used, harness_type(run), min(tasks, len(openings)))
        yield _Prefix(run, min(size, usual), unused)


def unused_among(sizes: Mapping[str, int], used: Container[str], harness: type[Harness], tasks: int) -> dict[str, int]:
    """Return the sizes of the tools that so many tasks never called, and that the harness can do without."""
    if tasks < MIN_TASKS:
        return {}
    return {tool: size for tool, size in sizes.items() if tool not in used and tool not in harness.essential_tools}


def tool_sizes(runs: Iterable[Run], used: Iterable[str]) -> dict[Run, dict[str, int]]:
    """Return, by run, the tokens of each definition in its prompts, or 0 where the log has only a name.

    An agent that loads tools on demand lists some that are not in its prompts, so none count unless the log says which.
    Built-in tools are left out, since the log shows neither their size nor their use.
    """
    on_demand = any(map(loads_tools, used))
    sizes: dict[Run, dict[str, int]] = {}
    for run in runs:
        tools = run.tools_in_prompt()
        if on_demand and len(tools) == len(run.tools):
            tools = []
        sizes[run] = {tool.name: tool.chars // CHARS_PER_TOKEN for tool in tools if not tool.built_in}
    return sizes
