"""`tokentax check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from tokentax.analysis.settings import Settings
from tokentax.cli.options import Output, with_settings
from tokentax.cli.output import FormatOption, TextOrJson, emit, refuse_to_overwrite, warn


@with_settings("Effects")
def check(
    file: Annotated[Path, Argument(metavar="FILE", help="A programs.py, or the folder that holds it.")],
    *,
    settings: Settings,
    form: FormatOption = TextOrJson.TEXT,
    output: Output = None,
) -> None:
    """Check a file of programs without running it, and report its effect. Exit 1 if it is rejected."""
    from tokentax.effects import Overrides
    from tokentax.export.program.checker import check_file, verdict_text
    from tokentax.export.program.target import PROGRAMS
    from tokentax.report.as_json import to_json

    if file.is_dir():
        file /= PROGRAMS
    verdict = check_file(file, Overrides(settings.safe, settings.read, settings.write))
    refuse_to_overwrite(output, [file], "the file to check")
    for warning in verdict.warnings:
        warn(warning)
    emit(to_json(verdict) if form is TextOrJson.JSON else verdict_text(verdict), output)
    if not verdict.valid:
        raise Exit(1)
