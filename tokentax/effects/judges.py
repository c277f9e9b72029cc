"""The order of effects, and the parts that tables of programs are built from."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from tokentax.engine.rules import Effect
from tokentax.engine.shell import after_options

_RANK = {"read": 0, "safe": 1, "unknown": 2}


def strongest(effects: Iterable[Effect]) -> Effect:
    """Return the effect of doing all of these: read < safe < unknown < write. Nothing at all is a read."""
    found: Effect = "read"
    for effect in effects:
        if effect == "write":
            return effect
        if _RANK[effect] > _RANK[found]:
            found = effect
    return found


def strongest_or_unknown(effect_of: Callable[[str], Effect], texts: Sequence[str]) -> Effect:
    """Return the strongest effect among some statements or targets, or `unknown` if none could be found."""
    if not texts:
        return "unknown"
    return strongest(map(effect_of, texts))


def words_in(text: str) -> frozenset[str]:
    """Return the set of the words in a text."""
    return frozenset(text.split())


def effect_table(read: str = "", safe: str = "", unknown: str = "", write: str = "") -> dict[str, Effect]:
    """Return each word with the effect that it is listed under."""
    groups: dict[Effect, str] = {"read": read, "safe": safe, "unknown": unknown, "write": write}
    table: dict[str, Effect] = {}
    for effect, words in groups.items():
        table |= dict.fromkeys(words.split(), effect)
    return table


Judge = Effect | Callable[[list[str]], Effect]
"""A program's effect, or a function that finds it from the arguments."""


def judged(judge: Judge, args: list[str]) -> Effect:
    """Return the effect that a judge gives for these arguments."""
    return judge if isinstance(judge, str) else judge(args)


def flags(names: str) -> Callable[[list[str]], bool]:
    """Return a test for any of these options. `-i` is also found in `-ni` and `-i.bak`, `--fix` in `--fix=all`."""
    letters = ""
    forms = []
    for name in names.split():
        if len(name) == 2:
            letters += name[1]
        else:
            forms.append(f"{re.escape(name)}(?:=|$)")
    if letters:
        forms.append(f"-[A-Za-z0-9]*[{letters}]")
    pattern = re.compile("|".join(forms))
    return lambda args: any(map(pattern.match, args))


def when(names: str, then: Effect, otherwise: Judge) -> Judge:
    """Return a judge that gives one effect if any of these options is there, and another if not."""
    given = flags(names)
    return lambda args: then if given(args) else judged(otherwise, args)


def operands(args: list[str], valued: Collection[str] = ()) -> list[str]:
    """Return the arguments that are neither options nor their values."""
    before = ["", *args]
    return [arg for index, arg in enumerate(args) if not arg.startswith("-") and before[index] not in valued]


def values(args: list[str], *names: str) -> list[str]:
    """Return each value of an option, written as `-X POST`, `-XPOST`, `-sX POST` or `--request=POST`."""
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
    """Return a judge that goes by the first operand. `default` is given every argument if the table lacks it."""
    takes_value = words_in(valued)

    def judge(args: list[str]) -> Effect:
        rest = after_options(args, takes_value)
        entry = table.get(rest[0] if rest else "")
        if entry is None:
            return judged(default, rest)
        return judged(entry, rest[1:])

    return judge


def at_most(count: int, valued: str = "") -> Judge:
    """Return a judge that gives `read` up to this many operands. One more is something to write to or to set."""
    takes_value = words_in(valued)
    return lambda args: "read" if len(operands(args, takes_value)) <= count else "write"
