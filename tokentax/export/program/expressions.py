"""The expressions that a program may hold."""

import ast
import re
from collections.abc import Container, Mapping

from tokentax.engine.backtracking import stall_cause
from tokentax.export.program.language import (
    ATTRIBUTES,
    HELPERS,
    PATTERN_FIRST,
    RESERVED,
    Rejected,
    called,
    literal_text,
    not_allowed,
    small_count,
)


class Expressions:
    """Checks the expressions of one function, in the order of the source."""

    def __init__(self, tools: Mapping[str, str], functions: Container[str]) -> None:
        self._tools = tools
        self._functions = functions
        self.variables: set[str] = set()
        self.tool_calls: list[tuple[str, ast.Call]] = []

    def check(self, *nodes: ast.expr) -> None:
        """Accept the expressions and all within them, or raise Rejected."""
        for node in nodes:
            self.check(*self._inner(node))

    def is_taken(self, name: str) -> bool:
        """Return whether a name is that of a tool, a function or a helper."""
        return name in self._tools or name in self._functions or name in RESERVED

    def tool_of(self, node: ast.AST) -> str | None:
        """Return the tool that this node calls, by the name that the harness knows it by."""
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name(name))):
                return self._tools.get(name)
        return None

    def _inner(self, node: ast.expr) -> list[ast.expr]:
        """Accept one node, and return the expressions within it."""
        match node:
            case ast.Constant(str() | int() | float() | None) | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
                return []
            case ast.Name(name):
                self._variable(node, name)
                return []
            case ast.Attribute(value, name):
                if name not in ATTRIBUTES:
                    raise Rejected(node, f"the attribute `{name}` is not allowed; a result has {', '.join(ATTRIBUTES)}")
                return [value]
            case ast.Subscript(value, ast.Constant(str() | int()) | ast.UnaryOp(ast.USub(), ast.Constant(int()))):
                return [value]
            case ast.Subscript():
                raise Rejected(node, "an index must be a string or a number, written out")
            case ast.List(items) | ast.Tuple(items) | ast.JoinedStr(items) | ast.BoolOp(_, items):
                return items
            case ast.Dict(keys, items):
                if any(literal_text(key) is None for key in keys):
                    raise Rejected(node, "the keys of a dict must be strings, written out")
                return items
            case ast.FormattedValue(value, conversion, spec):
                if conversion != -1 or spec is not None:
                    raise Rejected(node, "an f-string takes plain `{value}` fields, with no conversion or format spec")
                return [value]
            case ast.UnaryOp(ast.Not(), value):
                return [value]
            case ast.Compare(left, _, others):
                return [left, *others]
            case ast.Call():
                return self._call(node)
        raise not_allowed(node)

    def _variable(self, node: ast.expr, name: str) -> None:
        if self.is_taken(name):
            raise Rejected(node, f"`{name}` can be called, but not used as a value")
        if name not in self.variables:
            raise Rejected(node, f"`{name}` is not a parameter or a variable that is assigned above")

    def _call(self, node: ast.Call) -> list[ast.expr]:
        name, tool = called(node), self.tool_of(node)
        if tool is not None:
            self.tool_calls.append((tool, node))
            _check_mode(node)
            return list(named_arguments(node).values())
        if name in HELPERS:
            _check_helper(node, name)
            return node.args
        if name == "range":
            raise Rejected(node, "`range` is allowed only after `for ... in`")
        if name == "tool":
            raise Rejected(node, "tools can be declared only at the top level")
        if name is not None and name in self._functions:
            raise Rejected(node, f"call `{name}` on a line of its own; its value cannot be used")
        if name is not None:
            raise Rejected(node, f'`{name}` is not a known tool or helper; declare a tool as `{name} = tool("...")`')
        if isinstance(node.func, ast.Attribute) and node.func.attr == "has_line":
            if len(node.args) != 1 or node.keywords:
                raise Rejected(node, "`has_line` takes one argument")
            return [node.func.value, *node.args]
        what = f"the method `{node.func.attr}`" if isinstance(node.func, ast.Attribute) else "a computed function"
        raise Rejected(node, f"a call of {what} is not allowed")


def named_arguments(call: ast.Call) -> dict[str, ast.expr]:
    """Return a tool call's arguments. A name that Python cannot spell is given as `**{"-n": 1}`."""
    named: dict[str, ast.expr] = {}
    for keyword in call.keywords:
        pairs: list[tuple[str | None, ast.expr]] = [(keyword.arg, keyword.value)]
        if keyword.arg is None and isinstance(keyword.value, ast.Dict):
            pairs = list(zip(map(literal_text, keyword.value.keys), keyword.value.values, strict=True))
        for name, value in pairs:
            if name is None:
                raise Rejected(
                    value, "`**` hides a call's arguments; it is allowed only before a dict that is written out"
                )
            if name in named:
                raise Rejected(value, f"the argument `{name}` is given twice")
            named[name] = value
    return named


def _check_mode(call: ast.Call) -> None:
    mode = call.func.attr if isinstance(call.func, ast.Attribute) else None
    if mode not in (None, "once", "at_most"):
        raise Rejected(call, f"the attribute `{mode}` is not allowed; a tool has `once` and `at_most`")
    if mode == "at_most":
        if len(call.args) != 1:
            raise Rejected(call, "`at_most` takes a number, then the tool's arguments by name")
        small_count(call.args[0])
    elif call.args:
        raise Rejected(call, "a tool takes its arguments by name")


def _check_helper(call: ast.Call, name: str) -> None:
    fewest, most = HELPERS[name]
    if call.keywords or not fewest <= len(call.args) <= (most or len(call.args)):
        count = str(fewest) if most else f"{fewest} or more"
        noun = "argument" if most == 1 else "arguments"
        raise Rejected(call, f"`{name}` takes {count} positional {noun}")
    if name in PATTERN_FIRST:
        pattern = literal_text(call.args[0])
        try:
            groups = None if pattern is None else re.compile(pattern).groups
        except (re.error, OverflowError) as error:
            raise Rejected(call, f"the pattern is not a regular expression: {error}") from None
        if pattern is None or groups != 1:
            raise Rejected(call, f"`{name}` needs a pattern that is written out and has exactly one group")
        cause = stall_cause(pattern)
        if cause:
            raise Rejected(call, f"the pattern {cause}")
