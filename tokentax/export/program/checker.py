"""Accept or reject a program, and say what it can do. The program is parsed and never run."""

import ast
import codecs
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec import Struct

from tokentax.effects import Overrides, strongest
from tokentax.effects.placeholders import Placeholder, stand_in_action
from tokentax.engine.rules import Effect
from tokentax.errors import TokentaxError, os_cause
from tokentax.export.program.expressions import named_arguments
from tokentax.export.program.functions import Function, assigned_names
from tokentax.export.program.language import RESERVED, Rejected, called, literal_text, not_allowed
from tokentax.figures import counted
from tokentax.masking import printable
from tokentax.table.records import HARMLESS, Action

MAX_BYTES = 1_000_000

_CODING = re.compile(r"[ \t\f]*#.*?coding[:=][ \t]*+(?!utf-?8\b)", re.IGNORECASE)
_MEANINGS = {
    "read": "it changes nothing",
    "safe": "it is cheap to repeat or undo",
    "unknown": "not every call can be judged",
    "write": "it changes something",
}


class Problem(Struct, frozen=True, order=True):
    """One reason to reject a file."""

    line: int
    reason: str


class ToolUse(Struct, frozen=True):
    """One place where a program calls a tool."""

    line: int
    name: str
    """The tool, or `$ make build` for a shell command."""
    effect: Effect
    allowed: bool
    """It is `read` or `safe`, or `--safe` covers it."""
    guessed: bool
    """It is `read` or `safe` only by the words of the tool's name."""


class Program(Struct, frozen=True):
    """One function. Its calls include those of the functions that it calls."""

    name: str
    line: int
    effect: Effect
    max_calls: int
    calls: list[ToolUse]


class Verdict(Struct, frozen=True, kw_only=True):
    """What `tokentax check` reports. Its fields are the keys of the JSON."""

    schema_version: int = 1
    path: str
    valid: bool
    effect: Effect | None = None
    """The strongest of any call. None if the file is rejected."""
    needs_review: bool = True
    programs: list[Program] = []
    problems: list[Problem] = []
    warnings: list[str] = []


def check_file(path: Path, overrides: Overrides) -> Verdict:
    """Check a file of programs. One that cannot be read raises TokentaxError."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TokentaxError(f"{path}: cannot read the program: {os_cause(error)}") from None
    if len(content) > MAX_BYTES:
        raise TokentaxError(f"{path}: a program can be at most {MAX_BYTES:,} bytes")
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return check_source(content.decode(), overrides, str(path))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TokentaxError(f"{path}:{line}: a program must be UTF-8 text") from None


def check_source(source: str, overrides: Overrides, path: str = "programs.py") -> Verdict:
    """Check the text of a file of programs."""
    try:
        with warnings.catch_warnings(action="ignore"):
            functions, problems = _read(source)
        if not problems:
            return _judged(functions, overrides, path)
    except SyntaxError as error:
        problems = [Problem(error.lineno or 1, f"this is not Python: {error.msg}")]
    except (RecursionError, MemoryError, ValueError):
        problems = [Problem(1, "the program is nested too deeply, or holds a value too large, to be checked")]
    shown = {Problem(problem.line, printable(problem.reason, 300)) for problem in problems}
    return Verdict(path=path, valid=False, problems=sorted(shown))


def _read(source: str) -> tuple[list[Function], list[Problem]]:
    if "\0" in source:
        return [], [Problem(source.count("\n", 0, source.index("\0")) + 1, "a null character is not allowed")]
    for number, line in enumerate(source.splitlines()[:2], 1):
        if _CODING.match(line):  # Python would read other code than is checked here.
            return [], [Problem(number, "a program must be UTF-8, and cannot declare another encoding")]
    module = ast.parse(source)
    tools, definitions, rejected = _top_level(module)
    names = {node.name for node in definitions}
    functions: dict[str, Function] = {}
    for node in definitions:
        functions[node.name] = Function(node, tools, names, functions)
        rejected += functions[node.name].problems
    if not rejected:
        compile(module, "programs", "exec", dont_inherit=True)  # Only for its errors, such as `break` outside a loop.
    return list(functions.values()), [Problem(problem.line, str(problem)) for problem in rejected]


def _top_level(module: ast.Module) -> tuple[dict[str, str], list[ast.FunctionDef], list[Rejected]]:
    tools: dict[str, str] = {}
    definitions: list[ast.FunctionDef] = []
    rejected: list[Rejected] = []
    taken = set(RESERVED)
    for node in module.body:
        match node:
            case ast.Expr(ast.Constant(str())):
                continue
            case ast.FunctionDef(name):
                definitions.append(node)
            case ast.Assign([ast.Name(name)], ast.Call(_, [first], []) as call) if called(call) == "tool":
                tools[name] = literal_text(first) or ""
                if not tools[name]:
                    rejected.append(Rejected(node, "a tool's name must be a string, written out"))
            case ast.Assign() | ast.Expr() | ast.If() | ast.For():
                rejected.append(Rejected(node, 'the top level holds only `name = tool("name")` lines and functions'))
                continue
            case _:
                rejected.append(not_allowed(node))
                continue
        if name in taken or name.startswith("__"):
            rejected.append(Rejected(node, f"`{name}` is taken, and cannot be rebound"))
        taken.add(name)
    return tools, definitions, rejected


def _judged(functions: list[Function], overrides: Overrides, path: str) -> Verdict:
    actions: dict[ast.Call, Action] = {}
    for function in functions:
        arguments = Arguments(function.node)
        for tool, call in function.expressions.tool_calls:
            actions[call] = overrides.correct(stand_in_action(tool, arguments.of(call)))
    unmatched = overrides.unmatched(actions.values())
    uses = {}
    for call, action in actions.items():
        allowed = action.effect in HARMLESS or overrides.marks_safe(action)
        guessed = action.effect in HARMLESS and overrides.leaves_a_guess(action)
        uses[call] = ToolUse(call.lineno, printable(action.name, 120), action.effect, allowed, guessed)
    programs: dict[Function, Program] = {}
    for function in functions:
        calls = [uses[call] for _, call in function.expressions.tool_calls]
        for callee in function.callees:
            calls += programs[callee].calls
        calls = list(dict.fromkeys(calls))
        effect = strongest(use.effect for use in calls)
        programs[function] = Program(function.node.name, function.node.lineno, effect, function.work.calls, calls)
    return Verdict(
        path=path,
        valid=True,
        effect=strongest(use.effect for use in uses.values()),
        needs_review=not all(use.allowed for use in uses.values()),
        programs=list(programs.values()),
        warnings=[warning.replace("these runs", "this file") for warning in unmatched],
    )


class Arguments:
    """Tells what the source shows of the tool calls' arguments, in a function that was accepted.

    A variable is seen through only if it is bound in just one place.
    """

    def __init__(self, function: ast.FunctionDef) -> None:
        bindings = Counter(assigned_names(function))
        self._values = {}
        for node in ast.walk(function):
            if isinstance(node, ast.Assign):
                name = ast.unparse(node.targets[0])
                if bindings[name] == 1:
                    self._values[name] = node.value

    def of(self, call: ast.Call) -> dict[str, Any]:
        """Return a call's arguments, with a placeholder for whatever is known only when it runs."""
        return {name: self._value(node) for name, node in named_arguments(call).items()}

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub()):
                return ast.literal_eval(node)
            case ast.Name(name) if name in self._values:
                return self._value(self._values[name])
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.Dict(keys, items):
                return {literal_text(key): self._value(item) for key, item in zip(keys, items, strict=True)}
            case ast.JoinedStr(parts):
                return "".join(map(self._text, parts))
            case ast.Call(_, [inner]) if called(node) == "word":
                return Placeholder.NUMBER if called(inner) == "integer" else Placeholder.WORD
        return Placeholder.ANYTHING

    def _text(self, part: ast.expr) -> str:
        value = self._value(part.value if isinstance(part, ast.FormattedValue) else part)
        return Placeholder.ANYTHING if isinstance(value, list | dict) else str(value)


def verdict_text(verdict: Verdict) -> str:
    """Return the verdict for a terminal. Problems read `file:line: reason`, so that editors can follow them."""
    path = printable(verdict.path)
    if verdict.effect is None:
        lines = [f"{path}:{problem.line}: {problem.reason}" for problem in verdict.problems]
        lines.append(f"Rejected: {counted(len(lines), 'problem')}.")
        return "\n".join(lines) + "\n"
    lines = []
    for program in verdict.programs:
        lines.append(f"{program.name}: {program.effect}, at most {counted(program.max_calls, 'call')}")
        for use in program.calls:
            lines.append(f"  line {use.line:<4} {use.effect:<8} {use.name}{_note(use)}")
        lines.append("")
    count = counted(len(verdict.programs), "program")
    lines.append(f"{path} is valid: {count}. Combined effect: {verdict.effect} ({_MEANINGS[verdict.effect]}).")
    if verdict.needs_review:
        lines.append("Review the marked calls before they run unasked. --read and --safe correct a judgement.")
    return "\n".join(lines) + "\n"


def _note(use: ToolUse) -> str:
    if use.effect in HARMLESS:
        return "  (a guess from its name)" if use.guessed else ""
    return "  (marked --safe)" if use.allowed else "  (review)"
