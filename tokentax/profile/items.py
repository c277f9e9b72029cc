"""Cut the bill into items, each of which says what its dollars were spent on."""

from collections.abc import Iterator

from msgspec import Struct

from tokentax.advise.overhead import tool_sizes
from tokentax.analysis.traces import PricedTraces
from tokentax.figures import fraction
from tokentax.mine.agents import tools_called
from tokentax.prices import Bill
from tokentax.profile.files import file_of
from tokentax.profile.ledger import Cost, Entry, call_cost, ledger
from tokentax.prompts.segments import prefix_tokens
from tokentax.table.projects import Projects
from tokentax.table.records import Action, Call, Run
from tokentax.table.servers import server_of
from tokentax.tokens import CHARS_PER_TOKEN

PREFIX = "Fixed prefix"
USER = "User's messages"
OUTPUT = "Model's output"
RESULTS = "Tool results"
SUMMARIES = "Summaries"
SIDE_CALLS = "Side calls"
FEES = "Fees"
UNEXPLAINED = "Unexplained"

Branch = tuple[str, ...]
"""The names from the top of the tree down. They quote no more of a trace than its tools."""


class Item(Struct, frozen=True, gc=False):
    """A part of the bill."""

    run: Run
    branch: Branch
    cost: Cost
    action: Action | None = None
    """The action whose result it is."""
    file: str | None = None
    server: str | None = None
    """The MCP server whose result or definition it is."""

    @property
    def tool(self) -> str | None:
        """The tool whose result it is."""
        return self.action.tool if self.action else None

    @property
    def command(self) -> str | None:
        """The name of the shell command whose result it is."""
        if self.action and self.action.name != self.action.tool:
            return self.action.name
        return None


def items_of(traces: PricedTraces) -> list[Item]:
    """Return items that add up to the bill."""
    projects = Projects(traces.runs)
    items: list[Item] = []
    for run in traces.runs:
        for entry in ledger(run, traces.bill):
            items += _read(run, entry, projects)
        for call in run.calls:
            items += _written(run, call, traces.bill)
        for call in run.side_calls:
            items.append(Item(run, (SIDE_CALLS, call.purpose or "other"), call_cost(call, traces.bill)))
    return items


def _read(run: Run, entry: Entry, projects: Projects) -> Iterator[Item]:
    """Yield the items of one segment of the prompts."""
    segment, index, cost = entry.segment, entry.call, entry.cost
    if segment.kind == "prefix":
        yield from _prefix(run, cost)
    elif segment.kind == "reply":
        yield from _output(run, run.calls[index - 1], cost, run.carries_reasoning)
    elif segment.kind == "result" and segment.action:
        action = segment.action
        path = file_of(action)
        file = path and projects.file(run, path)
        yield Item(run, (RESULTS, action.tool), cost, action, file, server_of(action.tool))
    elif segment.kind == "user":
        yield Item(run, (USER,), cost)
    elif segment.kind == "summary":
        yield Item(run, (SUMMARIES,), cost)
    elif not index:
        yield Item(run, (UNEXPLAINED, "in the first prompt"), cost)
    elif run.calls[index].reset:
        yield Item(run, (UNEXPLAINED, "after a gap or a rewind"), cost)
    else:
        yield Item(run, (UNEXPLAINED, "added between calls"), cost)


def _prefix(run: Run, cost: Cost) -> Iterator[Item]:
    """Split the prefix by the sizes of its texts. If the log holds them all, they fill it."""
    system = run.system_chars / CHARS_PER_TOKEN
    tools = tool_sizes([run], tools_called([run]))[run]
    logged = system + sum(tools.values())
    is_whole = system and tools and all(tools.get(tool.name) for tool in run.tools_in_prompt())
    size = logged if is_whole else max(logged, prefix_tokens(run))
    yield Item(run, (PREFIX, "system prompt"), cost.share(fraction(system, size)))
    for tool, tokens in tools.items():
        server = server_of(tool)
        branch = (PREFIX, "tool definitions", f"MCP server {server}" if server else "no server", f"defining {tool}")
        yield Item(run, branch, cost.share(fraction(tokens, size)), server=server)
    yield Item(run, (PREFIX, "not itemised in the log"), cost.share(1 - fraction(logged, size)))


def _written(run: Run, call: Call, bill: Bill) -> Iterator[Item]:
    """Yield what a call cost beside its prompt."""
    parts = bill.parts(call)
    yield from _output(run, call, Cost(parts.output, output_tokens=call.usage.output_tokens), with_reasoning=True)
    if parts.fees:
        branch = (FEES, "web searches") if call.web_searches else (UNEXPLAINED, "logged with no tokens")
        yield Item(run, branch, Cost(parts.fees))


def _output(run: Run, call: Call, cost: Cost, with_reasoning: bool) -> Iterator[Item]:
    """Split the cost of a call's output. Parallel tool calls share theirs, with any text beside them, equally."""
    usage, reasoning = call.usage, 0.0
    if with_reasoning and usage.reasoning_tokens:
        reasoning = min(1.0, fraction(usage.reasoning_tokens, usage.output_tokens))
    if reasoning:
        yield Item(run, (OUTPUT, "reasoning"), cost.share(reasoning))
    each = cost.share((1 - reasoning) / (len(call.actions) or 1))
    for action in call.actions:
        yield Item(run, (OUTPUT, "tool calls", f"calling {action.tool}"), each)
    if not call.actions:
        yield Item(run, (OUTPUT, "replies"), each)
