"""`tokentax check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from tokentax.analysis.settings import Settings
from tokentax.cli.options import Output, with_settings
from tokentax.cli.output import Plain, PlainFormat, emit, warn
from tokentax.errors import TokentaxError


@with_settings("Effects")
def check(
    file: Annotated[Path, Argument(metavar="FILE", help="A programs.py, or the folder that holds it.")],
    *,
    settings: Settings,
    form: PlainFormat = Plain.TEXT,
    output: Output = None,
) -> None:
    """Check a file of programs without running it, and report its effect. Exit 1 if it is rejected."""
    from tokentax.effects import Overrides
    from tokentax.export.program.checker import check_file, verdict_text
    from tokentax.export.program.target import PROGRAMS
    from tokentax.report.as_json import to_json

    file = file / PROGRAMS if file.is_dir() else file
    verdict = check_file(file, Overrides(settings.safe, settings.read, settings.write))
    if output is not None and output.exists() and output.samefile(file):
        raise TokentaxError(f"{output} is the file to check, and will not be overwritten")
    for warning in verdict.warnings:
        warn(warning)
    emit(to_json(verdict) if form is Plain.JSON else verdict_text(verdict), output)
    if not verdict.valid:
        raise Exit(1)
