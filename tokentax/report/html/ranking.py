"""Split the bill by run."""

from tokentax.figures import counted
from tokentax.report import phrases
from tokentax.report.html.bars import ROWS, Split, SplitBar, rest
from tokentax.report.html.context import PageContext


def by_run(context: PageContext) -> Split:
    """Return a bar for each of the dearest runs, its subagents included."""
    families = context.families
    amounts = families.usd if context.priced else families.tokens
    roots = [run for run in context.runs if run not in families.parents]
    bars = []
    for run in roots[:ROWS]:
        name = f"Run {context.ranks[run.id]}"
        if families.subagents[run]:
            name += f" and {counted(families.subagents[run], 'subagent')}"
        bars.append(SplitBar(phrases.dotted(name, context.title(run)), amounts[run], href=context.run_href(run)))
    return Split("By run", bars + rest([amounts[run] for run in roots[ROWS:]]))
