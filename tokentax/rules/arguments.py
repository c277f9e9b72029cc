"""What the arguments of an action imply, which a rules file therefore need not (and may not) say."""

from tokentax.engine.shell import command_of
from tokentax.engine.sources import Fields
from tokentax.engine.steps import step_name


def is_shell_command(tool: str, argument: str) -> bool:
    return command_of(tool, {argument: ""}) is not None


def implied_name(tool: str, args: Fields) -> str:
    """The trigger name of the calls that an action makes, as far as its constant parts show."""
    return step_name(tool, args.outline())
