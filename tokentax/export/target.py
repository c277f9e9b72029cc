"""What a target is: a way to turn a rules file into something that runs in one kind of harness."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tokentax.backtest.play import ActsOn
from tokentax.engine.rules import Rule
from tokentax.providers.obstacles import Obstacle
from tokentax.rules.file import RuleFile
from tokentax.table.records import Call, Run

Obstacles = Callable[[Run, Call, str], Sequence[Obstacle]]
"""What could have kept rules from answering a logged call, given its model's name."""


class Unsupported(NamedTuple):
    """A rule that a target cannot run."""

    rule: str
    """The id of an enabled rule."""
    reason: str
    """A clause in lower case, such as "it calls a tool that is not a shell"."""


class Shortened(NamedTuple):
    """A rule that a target can run only in part."""

    rule: Rule
    """An enabled rule, with only the links that the target runs."""
    reason: str
    """Why the first of the others is left out."""


class Export(NamedTuple):
    """The files that a target made of a rules file, and what to tell the user about them."""

    files: Mapping[str, str]
    """Text by path, relative to the output folder. `rules.yaml` is written for every target, so it is not here."""
    unsupported: Sequence[Unsupported] = ()
    next_steps: Sequence[str] = ()
    """A few lines for the terminal on how to put the files to work."""
    shortened: Sequence[Shortened] = ()


def _no_tests(file: RuleFile, runs: Sequence[Run], folder: Path) -> Mapping[str, str]:
    return {}


class Target(NamedTuple):
    """How to write rules for one kind of harness, and how to price them there."""

    export: Callable[[RuleFile, Path], Export]
    """Given the output folder as the user named it. It writes nothing, and leaves out the rules that are off."""
    forged: bool = False
    """The calls that its rules make stay in the prompt as assistant turns, so they save a little less."""
    tests: Callable[[RuleFile, Sequence[Run], Path], Mapping[str, str]] = _no_tests
    """More files, from examples in the runs or, with no runs, from those that it wrote to this folder before."""
    acts_on: ActsOn | None = None
    """For a target that must pass over some of the matcher's calls."""
    obstacles: Obstacles | None = None
    """For a target that runs on the runtime."""
