"""The order of effects, and the parts that tables of programs are built from."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

from tokentax.engine.shell import after_options
from tokentax.table.records import Effect

_RANK = {"read": 0, "safe": 1, "unknown": 2}


def strongest(effects: Iterable[Effect]) -> Effect:
    """The effect of doing all of these: read < safe < unknown < write. Nothing at all is a read."""
    found: Effect = "read"
    for effect in effects:
        if effect == "write":
            return effect
        if _RANK[effect] > _RANK[found]:
            found = effect
    return found


def words_in(text: str) -> frozenset[str]:
    """A set written as words with spaces between them."""
    return frozenset(text.split())


def effect_table(read: str = "", safe: str = "", unknown: str = "", write: str = "") -> dict[str, Effect]:
    """Each word with the effect that it is listed under."""
    groups: dict[Effect, str] = {"read": read, "safe": safe, "unknown": unknown, "write": write}
    return {word: effect for effect, words in groups.items() for word in words.split()}


Judge = Effect | Callable[[list[str]], Effect]
"""A program's effect, or a function that finds it from the arguments."""


def judged(judge: Judge, args: list[str]) -> Effect:
    return judge if isinstance(judge, str) else judge(args)


def flags(names: str) -> Callable[[list[str]], bool]:
    """A test for any of these options. `-i` is also found in `-ni` and `-i.bak`, and `--fix` in `--fix=all`."""
    short = "".join(name[1] for name in names.split() if len(name) == 2)
    long = [f"{re.escape(name)}(?:=|$)" for name in names.split() if len(name) > 2]
    pattern = re.compile("|".join([*long, f"-[A-Za-z0-9]*[{short}]"] if short else long))
    return lambda args: any(map(pattern.match, args))


def when(names: str, then: Effect, otherwise: Judge) -> Judge:
    """One effect if any of these options is given, and another if not."""
    given = flags(names)
    return lambda args: then if given(args) else judged(otherwise, args)


def operands(args: list[str], valued: Collection[str] = ()) -> list[str]:
    """The arguments that are neither options nor their values."""
    before = ["", *args]
    return [arg for index, arg in enumerate(args) if not arg.startswith("-") and before[index] not in valued]


def values(args: list[str], *names: str) -> list[str]:
    """Each value of an option, written as `-X POST`, `-XPOST`, `-sX POST` or `--request=POST`."""
    found = []
    for index, arg in enumerate(args):
        if not arg.startswith("-"):
            continue
        for name in names:
            head, letter, tail = arg.partition(name[1]) if len(name) == 2 else ("", "", "")
            if arg == name or (letter and (head == "-" or head[1:].isalpha())):
                found.append(tail or "".join(args[index + 1 : index + 2]))
            elif arg.startswith(f"{name}="):
                found.append(arg[len(name) + 1 :])
    return found


def subcommands(table: Mapping[str, Judge], valued: str = "", default: Judge = "unknown") -> Judge:
    """Judge by the first operand. `default` is given every argument when the table lacks it."""
    takes_value = words_in(valued)

    def judge(args: list[str]) -> Effect:
        rest = after_options(args, takes_value)
        entry = table.get(rest[0] if rest else "")
        return judged(default, rest) if entry is None else judged(entry, rest[1:])

    return judge


def at_most(count: int, valued: str = "") -> Judge:
    """A read with this many operands. One more is something to write to or to set."""
    takes_value = words_in(valued)
    return lambda args: "read" if len(operands(args, takes_value)) <= count else "write"
