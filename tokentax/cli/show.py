"""`tokentax show`."""

from os.path import isfile
from typing import Annotated

from typer import Argument

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import MINING, Output, Paths, Sample, with_settings
from tokentax.cli.output import FormatOption, TextOrJson, emit_result


@with_settings(*MINING)
def show(
    run: Annotated[str, Argument(metavar="RUN", help="A run's id or the start of one, its task, or its file.")],
    paths: Paths = None,
    *,
    settings: Settings,
    cache: Cache,
    sample: Sample = False,
    form: FormatOption = TextOrJson.TEXT,
    output: Output = None,
) -> None:
    """Show one run call by call, before and after the rules."""
    from tokentax.cli.reading import Input
    from tokentax.report.run_view import show_run
    from tokentax.report.show import find_run, render_run

    if not (paths or sample) and isfile(run):  # noqa: PTH113 - Path.is_file raises on a name that is too long.
        paths = [run]
    given = Input(paths, settings, cache, sample, output)
    shown = show_run(given.analyzer, find_run(given.traces, run))
    emit_result(shown, render_run, form, output)
