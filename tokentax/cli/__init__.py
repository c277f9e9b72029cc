"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys
import traceback
from typing import Annotated

import typer

from tokentax.cli import analyze, calls, check, diff, explain, plan, prices, profile, proxy, rules, show, verify
from tokentax.cli.output import warn
from tokentax.cli.streams import fill_closed_streams, guarded_stderr, guarded_stdout
from tokentax.errors import TokentaxError
from tokentax.parallel import RARE_COLLECTIONS

app = typer.Typer(
    help="A profiler for agent bills: find the settings and rules that cut the bill, price them, and write them.",
    epilog="Try: tokentax analyze --sample",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(analyze.analyze)
app.command()(plan.plan)
app.command()(profile.profile)
app.command()(explain.explain)
app.command()(show.show)
app.command()(calls.calls)
app.command()(rules.rules)
app.command()(verify.verify)
app.command(context_settings={"allow_interspersed_args": False})(proxy.proxy)
app.command()(check.check)
app.command()(diff.diff)
app.command()(prices.prices)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tokentax {version('tokentax')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Exit 0 on success, 1 when a gate fails, and 2 when the command could not do its job."""
    gc.set_threshold(*RARE_COLLECTIONS)
    atexit.register(gc.freeze)  # So that the rows are not freed one by one at the end.
    fill_closed_streams()
    with guarded_stderr():
        try:
            with guarded_stdout():
                _run()
        except SystemExit:
            raise
        except KeyboardInterrupt:
            os._exit(130)
        except BaseException as error:  # A panic in a Rust library is no `Exception`.
            warn(_described(error), label="error")
            sys.exit(2)


def _run() -> None:
    """Run the command, and raise again the errors for which Typer exits with the gates' code."""
    try:
        app(prog_name="tokentax")
    except SystemExit as end:
        if isinstance(end.__context__, typer.Abort | BrokenPipeError):
            raise end.__context__ from end.__context__.__cause__
        raise


def _described(error: BaseException) -> str:
    if isinstance(error, TokentaxError | OSError):
        return str(error)
    return "this is a fault in tokentax\n" + "".join(traceback.format_exception(error)).rstrip()
