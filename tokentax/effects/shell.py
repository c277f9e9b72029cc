"""The effect of a command line: the strongest among the programs that it runs, seen through any wrappers."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import dropwhile

from tokentax.effects.judges import judged, strongest, words_in
from tokentax.effects.naming import is_noun
from tokentax.effects.programs import GIT_SUBCOMMANDS, PROGRAMS
from tokentax.effects.services import subcommand_effect
from tokentax.effects.syntax import simple_commands
from tokentax.engine.rules import Effect
from tokentax.engine.shell import WRAPPERS
from tokentax.table.records import HARMLESS

KnownRead = Callable[[list[str]], bool] | None
"""Says whether the user has declared a simple command to be a read."""

_MAX_WRAPPERS = 8
_MAX_CACHED_CHARS = 400
_SHELLS = words_in("bash sh zsh dash")
_INDIRECT = {name.split()[0] for name in WRAPPERS} | _SHELLS | {"python", "find"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_INSTALLED = re.compile(r"(?:/usr(?:/local)?|/opt/.+|.*env[^/]*|.*conda.*)?/s?bin/|(?:.*/)?node_modules/\.bin/")
_VERSIONED = re.compile(r"(python|pip)[\d.]+")
_PYTHON_SWITCH = re.compile("-[bBdEIOqsSuv]+")
_FIND_WRITES = words_in("-delete -fprint -fprint0 -fprintf -fls")
_FIND_RUNS = words_in("-exec -execdir -ok -okdir")


def shell_effect(line: str, is_read: KnownRead = None) -> Effect:
    """Return the effect of running a command line. Whatever cannot be parsed is unknown."""
    if is_read is None and len(line) <= _MAX_CACHED_CHARS:
        return _remembered_effect(line)
    return _line_effect(line, is_read, 0)


def is_harmless_name(name: str) -> bool:
    """Return whether a command known only by its name, such as `git status`, can be taken for harmless.

    A name has no options, so `curl`, `find` and `git branch` cannot.
    """
    program, _, subcommand = name.partition(" ")
    judge = GIT_SUBCOMMANDS.get(subcommand) if program == "git" else PROGRAMS.get(program)
    return judge in HARMLESS or (shell_effect(name) == "safe" and shell_effect(f"{name} --fix -w") == "safe")


@lru_cache(maxsize=8192)
def _remembered_effect(line: str) -> Effect:
    return _line_effect(line, None, 0)


def _line_effect(line: str, is_read: KnownRead, depth: int) -> Effect:
    return strongest(_command_effect(words, is_read, depth) for words in simple_commands(line))


def _command_effect(words: list[str], is_read: KnownRead, depth: int) -> Effect:
    start = 0
    while start < len(words) and "=" in words[start] and _ASSIGNMENT.match(words[start]):
        start += 1
    if start == len(words) or (is_read and is_read(words)):
        return "read"
    program, args = words[start], words[start + 1 :]
    if program not in PROGRAMS:
        program = _installed_name(program)
    if not program or depth > _MAX_WRAPPERS:
        return "unknown"
    judge = PROGRAMS.get(program)
    if judge != "write" and args in (["--version"], ["--help"]):
        return "read"
    if program in _INDIRECT:
        effect = _indirect_effect(program, args, is_read, depth + 1)
        if effect:
            return effect
    if judge is not None:
        return judged(judge, args)
    if is_noun(program) and "." not in program:
        return subcommand_effect(args)
    return "unknown"


def _installed_name(program: str) -> str:
    """Return the name to look up. It is empty for a script, which may be called `./test` and do anything."""
    folder, slash, name = program.rpartition("/")
    if slash and not _INSTALLED.fullmatch(f"{folder[-200:]}/") and name not in ("gradlew", "mvnw"):
        return ""
    versioned = _VERSIONED.fullmatch(name)
    if versioned:
        return versioned[1]
    return name if name[:1].isalnum() and "$" not in name else ""


def _indirect_effect(program: str, args: list[str], is_read: KnownRead, depth: int) -> Effect | None:
    """Return the effect of a program that runs another, or None if it is not doing so this time."""
    if program in _SHELLS:
        if len(args) >= 2 and re.fullmatch(r"-[elux]*c", args[0]):
            return _line_effect(args[1], is_read, depth)
        return "unknown"
    if program == "find":
        return _find_effect(args, is_read, depth)
    if program == "python":
        return _module_effect(args, is_read, depth)
    if program == "command" and args[:1] in (["-v"], ["-V"]):
        return "read"
    if program not in WRAPPERS:
        program, args = " ".join([program, *args[:1]]), args[1:]
    if program not in WRAPPERS:
        return None
    return _wrapped_effect(program, args, is_read, depth)


def _wrapped_effect(program: str, args: list[str], is_read: KnownRead, depth: int) -> Effect:
    wrapper = WRAPPERS[program]
    inner = wrapper.command(args)
    if not inner:
        return "read" if program in ("env", "xargs") and not args else "unknown"
    options = args[: -len(inner)]
    if program == "xargs":  # It adds operands, which turn `git tag` from a listing into a write.
        inner = [*inner, "{}", "{}"]
    effect = _command_effect(inner, is_read, depth)
    if any(option.startswith("-") and option in wrapper.valued for option in set(options) - wrapper.vetted):
        return strongest([effect, "unknown"])
    return effect


def _module_effect(args: list[str], is_read: KnownRead, depth: int) -> Effect:
    args = list(dropwhile(_PYTHON_SWITCH.fullmatch, args))
    if len(args) < 2 or args[0] != "-m":
        return "unknown"
    module = args[1:]
    # A module may be the project's own, so only the names of developer tools count: not `python -m test`.
    if callable(PROGRAMS.get(module[0])) or module[0] == "coverage":
        return _command_effect(module, is_read, depth)
    return "unknown"


def _find_effect(args: list[str], is_read: KnownRead, depth: int) -> Effect:
    if not _FIND_WRITES.isdisjoint(args):
        return "write"
    commands: list[list[str]] = []
    running = False
    for arg in args:
        if arg in (";", "+"):
            running = False
        elif running:
            commands[-1].append(arg)
        elif arg in _FIND_RUNS:
            running = True
            commands.append([])
    return strongest(_command_effect(words, is_read, depth) for words in commands)
