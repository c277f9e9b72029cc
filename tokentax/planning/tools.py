"""The tools that a setup offers: which it could do without, and which a cap reaches."""

from collections.abc import Collection, Iterable, Sequence

from tokentax.advise.overhead import tool_sizes, unused_among
from tokentax.mine.agents import tools_called
from tokentax.planning.setups import Setup
from tokentax.table.records import Run
from tokentax.table.servers import server_of


class Tools:
    """A name here is a tool's, or `mcp__SERVER` for all of a server's."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.used = tools_called(setup.runs)
        self.sizes = tool_sizes(setup.runs, self.used)
        """By run, the tokens of each definition in its prompts, or 0 if that is not known."""
        self._cut_sizes: dict[int, dict[str, int | None]] = {}
        self.assumed: set[str] = set()
        """The tools whose size is the harness's usual one, since the log has only their names."""
        for run, sizes in self.sizes.items():
            for tool in run.tools_in_prompt():
                if not tool.chars and tool.name in setup.harness.tool_tokens:
                    sizes[tool.name] = setup.harness.tool_tokens[tool.name]
                    self.assumed.add(tool.name)

    def tokens(self, run: Run, names: Collection[str]) -> int:
        """Return how much smaller the run's prefix is without these."""
        return sum(size for tool, size in self.sizes[run].items() if is_among(tool, names))

    def cut_sizes(self, cap: int) -> dict[str, int | None]:
        """Return where the harness's setting for a cap cuts each tool's results. With no setting it is empty."""
        harness = self._setup.harness
        if cap not in self._cut_sizes:
            tools = self.used if harness.setting("result_cap", cap) else ()
            self._cut_sizes[cap] = {tool: harness.cut_size(tool, cap) for tool in tools}
        return self._cut_sizes[cap]

    def unused(self) -> tuple[str, ...]:
        """Return those of known size that no run called and that the harness can remove, largest first."""
        setup = self._setup
        tasks = len({setup.tasks[run.id] for run in setup.runs if run.tools})
        servers_in_use = set(map(_server, self.used))
        weights: dict[str, int] = {}
        for run in setup.runs:
            for tool, size in unused_among(self.sizes[run], self.used, type(setup.harness), tasks).items():
                if size:
                    name = tool if _server(tool) in servers_in_use else _server(tool)
                    weights[name] = weights.get(name, 0) + size * len(run.calls)
        return tuple(sorted(weights, key=lambda name: (-weights[name], name)))

    def unsized(self) -> set[str]:
        """Return the tools that no run called, and whose definitions are in no prompt or of unknown size."""
        offered = {tool.name for run in self._setup.runs for tool in run.tools if not tool.built_in}
        sized = {tool for sizes in self.sizes.values() for tool, size in sizes.items() if size}
        return offered - sized - self.used - self._setup.harness.essential_tools

    def surprised(self, training: Sequence[Run], held_out: Iterable[Run]) -> set[Run]:
        """Return the held-out runs that called a tool which the training runs would have had removed."""
        kept = tools_called(training) | self._setup.harness.essential_tools
        surprised = set()
        for run in held_out:
            if any(self.sizes[run].get(tool) for tool in tools_called([run]) - kept):
                surprised.add(run)
        return surprised


def is_among(tool: str, names: Collection[str]) -> bool:
    return tool in names or _server(tool) in names


def _server(tool: str) -> str:
    """Return `mcp__SERVER` for an MCP tool, and any other tool's own name."""
    server = server_of(tool)
    return f"mcp__{server}" if server else tool
