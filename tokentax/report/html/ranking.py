"""Split the bill by run."""

from tokentax.report import phrases
from tokentax.report.html.bars import ROWS, Split, SplitBar, rest
from tokentax.report.html.context import PageContext


def by_run(context: PageContext) -> Split:
    bars = []
    for rank, run in enumerate(context.runs[:ROWS], 1):
        name = phrases.dotted(f"Run {rank}", context.title(run))
        bars.append(SplitBar(name, context.run_amount(run), href=f"#run-{rank}"))
    return Split("By run", bars + rest(list(map(context.run_amount, context.runs[ROWS:]))))
