"""The effect of a command line. It is harmless only if the table of programs accounts for every word in it."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from tokentax.effects.order import strongest, words_in
from tokentax.effects.programs import Option, Usage, pattern_of, usage_of
from tokentax.effects.syntax import MARK, SOME_NAMES, SOME_TEXT, SOME_WORD, SOME_WORDS, simple_commands
from tokentax.effects.values import value_effect
from tokentax.engine.rules import Effect
from tokentax.table.records import HARMLESS

KnownRead = Callable[[str], bool] | None
"""Says whether the user has declared a simple command to be a read."""

_MAX_CACHED_CHARS = 400
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=")
_OPTION = re.compile(r"--?[A-Za-z]")
_COMMAND_KINDS = words_in("command fed found python-tool node-tool script")
_UNLISTED: Option = ("", "unknown")


def shell_effect(line: str, is_read: KnownRead = None) -> Effect:
    """Return the effect of running a command line."""
    try:
        return _line(line, is_read) if is_read or len(line) > _MAX_CACHED_CHARS else _remembered_line(line, None)
    except RecursionError:  # Hundreds of wrappers.
        return "unknown"


def is_harmless_name(name: str) -> bool:
    """Return whether a command is harmless by its name alone, which has no options: `git log` is, and `curl` is not."""
    usage = usage_of("")
    for word in re.sub(r"^(?:python3? -m|npx|uvx|uv run|poetry run|xargs) ", "", name).split():
        usage = usage_of(usage.branches[word]) if word in usage.branches else usage
    can_write = any(sign == "!" for sign, _ in usage.options.values())
    return not (can_write or usage.branches or usage.operands) and shell_effect(name) in HARMLESS


def _line(line: str, is_read: KnownRead) -> Effect:
    commands = (words for words in simple_commands(line) if words and not _sets_a_local(words))
    return strongest(_command(words, is_read) for words in commands)


_remembered_line = lru_cache(maxsize=8192)(_line)


def _sets_a_local(words: list[str]) -> bool:
    return len(words) == 1 and "=" in words[0] and bool(pattern_of("local").fullmatch(words[0].partition("=")[0]))


def _command(words: list[str], is_read: KnownRead) -> Effect:
    if not words or (is_read and is_read(MARK.sub("", " ".join(words)))):
        return "read"
    if _ASSIGNMENT.match(words[0]):
        return strongest([value_effect("variable", words[0]), _command(words[1:], is_read)])
    program = _known_name(words[0])
    skipped = 2 if words[:2] in (["cargo", "+nightly"], ["cargo", "+stable"]) else 1
    return _use(usage_of(program), words[skipped:], is_read) if program else "unknown"


@lru_cache(maxsize=1024)
def _known_name(program: str) -> str:
    """Return a program's name in the table, or "". A script may be called `./test` and do anything."""
    folder, slash, name = program.rpartition("/")
    name = re.sub(r"\A(python|pip)[\d.]+\Z", r"\1", name)
    if name not in usage_of("").branches or MARK.search(folder):
        return ""
    if not slash or pattern_of("system-folder").fullmatch(folder) or program in ("./gradlew", "./mvnw"):
        return name
    for family in ("python", "node"):
        if pattern_of(f"{family}-tool").fullmatch(name) and pattern_of(f"{family}-folder").fullmatch(folder):
            return name
    return ""


def _use(usage: Usage, args: list[str], is_read: KnownRead) -> Effect:
    """Judge the words that follow a program or a subcommand."""
    if usage.effect != "write" and args in (["--version"], ["--help"]):
        return "read"
    effects: list[Effect] = []
    rest = iter(args)
    count = 0
    options_ended = False
    for word in rest:
        if word == "--" and word not in usage.options:
            options_ended = True
        elif len(word) > 1 and word[0] == "-" and (usage.further != "any" or _OPTION.match(word)):
            for name, option, value in _options(word, usage):
                if name in usage.branches:
                    return _use(usage_of(usage.branches[name]), args, is_read)
                effects.append("unknown" if options_ended else _option(option, value, rest, is_read))
        elif not count and word in usage.branches:
            return strongest([*effects, _use(usage_of(usage.branches[word]), list(rest), is_read)])
        else:
            is_further = count >= len(usage.operands)
            kind = usage.further if is_further else usage.operands[count]
            count += 1
            if kind == "any" or (kind == "data" and is_further and options_ended):
                continue
            names_options = word.startswith("@") and usage.effect == "safe"  # Build tools read options from `@file`.
            if names_options or word.startswith(SOME_TEXT) or (SOME_NAMES in word and not is_further):
                effects.append("unknown")
            effects.append(_value(kind, word, rest, is_read))
    return strongest([*effects, usage.effect, "unknown" if count < usage.required else "read"])


def _options(word: str, usage: Usage) -> Iterator[tuple[str, Option, str | None]]:
    """Yield the options in a word such as `-rn`, `-A3` or `--color=auto`, each with its attached value."""
    name, equals, value = word.partition("=")
    if name in usage.options or word.startswith("--"):
        yield name, usage.options.get(name, _UNLISTED), value if equals else None
    elif not (word[1:].isdigit() and "#" in usage.options):
        for end, letter in enumerate(word[1:], 2):
            option = usage.options.get(letter, _UNLISTED)
            if option[0] or option is _UNLISTED:
                yield f"-{letter}", option, word[end:] or None
                return
            yield f"-{letter}", option, None


def _option(option: Option, value: str | None, rest: Iterator[str], is_read: KnownRead) -> Effect:
    """Judge an option, and take its value from the remaining words if it is not attached."""
    sign, kind = option
    if sign == "!":
        return "write"
    if value is None and sign == "=":
        value = next(rest, None)
        if value and kind != "any" and (_OPTION.match(value) or SOME_NAMES in value):
            return "unknown"
    if value is None:
        return "unknown" if option is _UNLISTED else "read"
    return _value(kind, value, rest, is_read) if sign else "unknown"


def _value(kind: str, word: str, rest: Iterator[str], is_read: KnownRead) -> Effect:
    """Judge an operand or an option's value. One that starts a command takes the remaining words."""
    if kind == "line":  # What the outer shell expands, the inner one reads as code.
        return "unknown" if MARK.search(word.replace(SOME_WORD, "")) else _line(word, is_read)
    if kind not in _COMMAND_KINDS:
        return value_effect(kind, word)
    if kind == "found":
        return _found_command(word, rest, is_read)
    if kind == "script" and not pattern_of("node-tool").fullmatch(word):
        return strongest([value_effect("target", word), _use(usage_of("npm <script>"), list(rest), is_read)])
    effect = _command([word, *rest, SOME_WORDS] if kind == "fed" else [word, *rest], is_read)
    if kind.endswith("-tool") and not (is_read and is_read(word)):  # Anyone's package or module may be called `ls`.
        return strongest([effect, value_effect(kind, word)])
    return effect


def _found_command(program: str, rest: Iterator[str], is_read: KnownRead) -> Effect:
    """Judge the command of `find -exec`. An expansion in it could end it early, and leave the rest to `find`."""
    words = [program]
    for word in rest:
        if word == ";" or (word == "+" and words[-1] == "{}"):
            break
        words.append(word)
    effect = _command([word.replace("{}", f"./{SOME_NAMES}") for word in words], is_read)
    return strongest([effect, "unknown" if MARK.search("".join(words).replace(SOME_WORD, "")) else "read"])
