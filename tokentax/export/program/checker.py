"""Accept or reject a program, and say what it can do. The program is parsed and never run."""

import ast
import codecs
import re
import warnings
from pathlib import Path

from msgspec import Struct

from tokentax.effects import Overrides, strongest
from tokentax.errors import TokentaxError
from tokentax.export.holes import open_action, override
from tokentax.export.program.arguments import Arguments
from tokentax.export.program.functions import Function
from tokentax.export.program.language import RESERVED, Rejected, called, literal_text, not_allowed
from tokentax.masking import printable
from tokentax.table.records import HARMLESS, Action, Effect

MAX_BYTES = 1_000_000

_CODING = re.compile(r"[ \t\f]*#.*?coding[:=][ \t]*+(?!utf-?8\b)", re.IGNORECASE)


class Problem(Struct, frozen=True, order=True):
    line: int
    reason: str


class ToolUse(Struct, frozen=True):
    line: int
    name: str
    """The tool, or `$ make build` for a shell command."""
    effect: Effect
    allowed: bool
    """It is `read` or `safe`, or `--safe` covers it."""


class Program(Struct, frozen=True):
    """One function. Its calls include those of the functions that it calls."""

    name: str
    line: int
    effect: Effect
    max_calls: int
    calls: list[ToolUse]


class Verdict(Struct, frozen=True, kw_only=True):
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
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TokentaxError(f"{path}: cannot read the program: {(error.strerror or str(error)).lower()}") from None
    if len(content) > MAX_BYTES:
        raise TokentaxError(f"{path}: a program can be at most {MAX_BYTES:,} bytes")
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return check_source(content.decode(), overrides, str(path))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TokentaxError(f"{path}:{line}: a program must be UTF-8 text") from None


def check_source(source: str, overrides: Overrides, path: str = "programs.py") -> Verdict:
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
        actions |= {call: open_action(tool, arguments.of(call)) for tool, call in function.expressions.tool_calls}
    corrected, unmatched = override(actions.values(), overrides)
    uses = {
        call: ToolUse(
            call.lineno,
            printable(action.name, 120),
            action.effect,
            action.effect in HARMLESS or overrides.marks_safe(action.tool, action.name),
        )
        for call, action in zip(actions, corrected, strict=True)
    }
    programs: dict[Function, Program] = {}
    for function in functions:
        own = [uses[call] for _, call in function.expressions.tool_calls]
        calls = list(dict.fromkeys(own + [use for callee in function.callees for use in programs[callee].calls]))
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
