"""The user's corrections: `--safe`, `--read` and `--write`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec.structs import replace

from tokentax.effects.shell import is_harmless_name, shell_effect
from tokentax.effects.tools import command_line, is_guess
from tokentax.engine.rules import Effect
from tokentax.engine.shell import command_name, command_of
from tokentax.engine.steps import step_name
from tokentax.masking import printable
from tokentax.table.records import Action, Run

_AND = " && "


@dataclass(frozen=True)
class Overrides:
    """Globs, each matched against a tool's name and against the name of a shell command without its `$ `.

    People keep globs in their settings, so a command also answers to the name that the first release gave it.
    """

    safe: Sequence[str] = ()
    read: Sequence[str] = ()
    write: Sequence[str] = ()

    def __post_init__(self) -> None:
        for kind in ("safe", "read", "write"):
            object.__setattr__(self, kind, tuple(getattr(self, kind)))

    def apply(self, runs: list[Run]) -> list[Run]:
        """Return the runs with their actions' effects corrected."""
        if not (self.read or self.write):
            return runs
        return [run.with_calls(lambda call: call.with_actions(self.correct)) for run in runs]

    def correct(self, action: Action) -> Action:
        """Return the action with its effect corrected."""
        return replace(action, effect=self._effect(action))

    def unmatched(self, actions: Iterable[Action]) -> list[str]:
        """Return a warning for each glob that matches none of the actions."""
        if not (self.safe or self.read or self.write):
            return []
        seen: set[tuple[str, str]] = set()
        for action in actions:
            for name in _names(action):
                seen.add((action.tool, name))
        warnings = []
        for kind, globs in (("safe", self.safe), ("read", self.read), ("write", self.write)):
            for glob in globs:
                if not any(_touches((glob,), tool, name) for tool, name in seen):
                    warnings.append(_unmatched(kind, glob, seen))
        return warnings

    def leaves_a_guess(self, action: Action) -> bool:
        """Return whether an action is taken for harmless only by its tool's name, and `--read` does not confirm it."""
        return is_guess(action.tool, action.args) and not self._marks_read(action)

    def marks_safe(self, action: Action) -> bool:
        """Return whether `--safe` lets this action be counted. Its effect stays what it is."""
        return bool(self.safe) and any(self._marks_name_safe(action.tool, name) for name in _names(action))

    def _marks_read(self, action: Action) -> bool:
        return any(_touches(self.read, action.tool, name) for name in _names(action))

    def _marks_name_safe(self, tool: str, name: str) -> bool:
        if not _touches(self.safe, tool, name):
            return False
        allowed = (*self.safe, *self.read)
        if _matches(self.safe, tool) or _matches(allowed, _unprefixed(name)):
            return True
        for part in _unprefixed(name).split(_AND):
            harmless = is_harmless_name(part) and not _matches(self.write, part)
            if not harmless and not _matches(allowed, part):
                return False
        return True

    def _effect(self, action: Action) -> Effect:
        names = _names(action)
        if any(_touches(self.write, action.tool, name) for name in names):
            return "write"
        if not self._marks_read(action):
            return action.effect
        command = command_line(action.tool, action.args)
        if command is None or _matches(self.read, action.tool):
            return "read"
        # A name leaves out pipe filters, redirects and late parts, so the whole command is judged again.
        globs = []
        for glob in self.read:
            if _AND not in glob or any(_matches((glob,), _unprefixed(name)) for name in names):
                globs += glob.split(_AND)

        def is_read(line: str) -> bool:
            return _matches(globs, command_name(line)) or _matches(globs, command_name(line, legacy_naming=True))

        return shell_effect(command, is_read)


def _names(action: Action) -> set[str]:
    if command_of(action.tool, action.args) is None:
        return {action.name}
    return {action.name, step_name(action.tool, action.args, legacy_naming=True)}


def _unprefixed(name: str) -> str:
    return name.removeprefix("$ ")


def _matches(globs: Sequence[str], name: str) -> bool:
    """Return whether a glob matches. A `*` never reaches across `&&`, so `python*` does not match `python && rm`."""
    return any(glob.count(_AND) == name.count(_AND) and fnmatchcase(name, _unprefixed(glob)) for glob in globs)


@lru_cache(maxsize=65_536)
def _touches(globs: tuple[str, ...], tool: str, name: str) -> bool:
    """Return whether a glob matches the tool, the name or any part of the name."""
    return any(_matches(globs, text) for text in (tool, _unprefixed(name), *_unprefixed(name).split(_AND)))


def _unmatched(kind: str, glob: str, seen: set[tuple[str, str]]) -> str:
    names = {}
    for tool, name in sorted(seen):
        for text in (tool, *_unprefixed(name).split(_AND)):
            names[text.lower()] = text
    closest = get_close_matches(_unprefixed(glob).lower(), names, n=1, cutoff=0.3)
    hint = f" The closest is '{printable(names[closest[0]], 80)}'." if closest else ""
    return f"--{kind} '{printable(glob)}' matches no tool or command in these runs.{hint}"
