"""Find the model calls that decided nothing, as rules that are validated on unseen tasks."""

from collections.abc import Sequence

from tokentax.mine.agents import find_agents
from tokentax.mine.findings import AgentFindings
from tokentax.mine.options import MiningOptions
from tokentax.mine.validate import mine_agent
from tokentax.prices import Bill
from tokentax.table.records import Run


def mine(
    runs: Sequence[Run], tasks: dict[str, str], options: MiningOptions, bill: Bill, forged: bool = False
) -> list[AgentFindings]:
    """Mine each agent apart. `forged` prices the rules for a target that keeps their turns in the prompt."""
    return [mine_agent(agent, tasks, options, bill, forged) for agent in find_agents(runs, tasks, bill)]
