"""The statements that a function may hold, and how much work they can add up to."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tokentax.engine.values import MAX_ITEMS
from tokentax.export.program.expressions import Expressions
from tokentax.export.program.language import LISTS, MAX_STEPS, Rejected, called, not_allowed, small_count

_BUILDERS = (ast.JoinedStr, ast.List, ast.Tuple, ast.Dict)


class Work(NamedTuple):
    """The most statements that some code can execute, and the most tool calls that it can make."""

    statements: int = 0
    calls: int = 0

    def plus(self, other: "Work", times: int = 1) -> "Work":
        return Work(self.statements + other.statements * times, self.calls + other.calls * times)


class Function:
    """One top-level function, checked as it is constructed. `above` holds the functions that it may call."""

    def __init__(
        self, node: ast.FunctionDef, tools: Mapping[str, str], names: set[str], above: Mapping[str, "Function"]
    ) -> None:
        self.node = node
        self.problems: list[Rejected] = []
        self.callees: list[Function] = []
        self.expressions = Expressions(tools, names)
        self._names = names
        self._above = above
        self._built = self._built_variables()
        self._check_signature()
        self.work = self._block(node.body)
        if self.work.statements > MAX_STEPS and not any(callee.work.statements > MAX_STEPS for callee in self.callees):
            self.problems.append(Rejected(node, f"its loops and calls multiply to more than {MAX_STEPS:,} steps"))

    def _check_signature(self) -> None:
        node, given = self.node, self.node.args
        special = [*given.posonlyargs, *given.kwonlyargs, *filter(None, (given.vararg, given.kwarg))]
        annotations = [node.returns, *(parameter.annotation for parameter in given.args)]
        for found, reason in (
            (node.decorator_list, "a decorator is not allowed"),
            (given.defaults, "a default argument is not allowed"),
            (special, "a function takes plain parameters only"),
            ([*filter(None, annotations), *getattr(node, "type_params", ())], "an annotation is not allowed"),
        ):
            if found:
                self.problems.append(Rejected(found[0], reason))
        for parameter in (*given.args, *special):
            self._bind(parameter, parameter.arg)

    def _bind(self, node: ast.AST, name: str) -> None:
        self.expressions.variables.add(name)
        if self.expressions.is_taken(name):
            self.problems.append(Rejected(node, f"`{name}` is a tool, helper or function, and cannot be rebound"))
        elif name.startswith("__"):
            self.problems.append(Rejected(node, "a name cannot start with two underscores"))

    def _block(self, statements: list[ast.stmt]) -> Work:
        work = Work()
        for statement in statements:
            try:
                work = work.plus(self._statement(statement))
            except Rejected as problem:
                self.problems.append(problem)
                # What it would have assigned is not reported again as undefined.
                self.expressions.variables.update(assigned_names(statement))
        return work

    def _statement(self, node: ast.stmt) -> Work:
        match node:
            case ast.Pass() | ast.Break() | ast.Continue() | ast.Return(None):
                return Work(1)
            case ast.Expr(ast.Call() as call) if called(call) in self._names:
                return self._own_call(call, str(called(call)))
            case ast.Expr(value) | ast.Return(ast.expr() as value):
                return self._evaluate(value)
            case ast.Assign([ast.Name(name)], value):
                work = self._evaluate(value)
                self._bind(node, name)
                self._check_growth(value)
                return work
            case ast.Assign():
                raise Rejected(node, "only one plain name can be assigned to")
            case ast.If(test, body, otherwise):
                work = self._evaluate(test)
                return work.plus(Work(*map(max, self._block(body), self._block(otherwise))))
            case ast.For(ast.Name(name), items, body, []):
                rounds, work = self._rounds(items)
                self._bind(node, name)
                return work.plus(self._block(body), rounds)
            case ast.For():
                raise Rejected(node, "`for` takes one plain name, and no `else`")
        raise not_allowed(node)

    def _evaluate(self, *nodes: ast.expr) -> Work:
        """Check expressions and count their calls. A rejected one does not hide the problems in the block below."""
        before = len(self.expressions.tool_calls)
        try:
            self.expressions.check(*nodes)
        except Rejected as problem:
            self.problems.append(problem)
        return Work(1, len(self.expressions.tool_calls) - before)

    def _rounds(self, items: ast.expr) -> tuple[int, Work]:
        """Return how often a loop can run, and the work of finding its items."""
        match items:
            case ast.Call(ast.Name("range"), [count], []):
                return small_count(count), Work(1)
            case ast.List(listed) | ast.Tuple(listed):
                self._check_growth(*listed)
                return len(listed), self._evaluate(items)
        if called(items) not in LISTS:
            reason = (
                '`for` needs a known bound: `each(result.data, "key", "*")`, `range(N)` or a list that is written out'
            )
            self.problems.append(Rejected(items, reason))
            return 1, Work(1)
        self._check_growth(items)
        return MAX_ITEMS, self._evaluate(items)

    def _own_call(self, call: ast.Call, name: str) -> Work:
        callee = self._above.get(name)
        if callee is None:
            raise Rejected(call, f"recursion is not allowed, so `{name}` can be called only by functions below it")
        if call.keywords or len(call.args) != len(callee.node.args.args):
            raise Rejected(call, f"`{name}` needs one positional argument for each of its parameters")
        if any(self._is_built(argument, self._built) for argument in call.args):
            raise Rejected(call, "a built value cannot be passed on, as it could grow with every call")
        self.callees.append(callee)
        return self._evaluate(*call.args).plus(callee.work)

    def _check_growth(self, *stored: ast.expr) -> None:
        for value in stored:
            if any(isinstance(part, _BUILDERS) and self._uses(part, self._built) for part in self._parts(value)):
                reason = "a variable cannot be built from another built value, as it could grow without end"
                self.problems.append(Rejected(value, reason))

    def _built_variables(self) -> set[str]:
        """Return the variables that may hold an f-string, a list or a dict of the function's own making."""
        bindings = list(_bindings(self.node))
        built: set[str] = set()
        while True:
            found = {name for name, value in bindings if name not in built and self._is_built(value, built)}
            if not found:
                return built
            built |= found

    def _is_built(self, node: ast.AST, built: set[str]) -> bool:
        return self._uses(node, built) or any(isinstance(part, _BUILDERS) for part in self._parts(node))

    def _uses(self, node: ast.AST, names: set[str]) -> bool:
        return any(isinstance(part, ast.Name) and part.id in names for part in self._parts(node))

    def _parts(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield what a value is made of. A tool's result is the tool's own, and a comparison is only a boolean."""
        if self.expressions.tool_of(node) is None and not isinstance(node, ast.Compare):
            yield node
            for child in ast.iter_child_nodes(node):
                yield from self._parts(child)


def _bindings(function: ast.FunctionDef) -> Iterator[tuple[str, ast.expr]]:
    """Yield each variable with each expression that it takes a value from."""
    for node in ast.walk(function):
        match node:
            case ast.For(ast.Name(name), ast.List(items) | ast.Tuple(items)):
                for item in items:
                    yield name, item
            case ast.Assign([ast.Name(name), *_], value) | ast.For(ast.Name(name), value):
                yield name, value


def assigned_names(node: ast.AST) -> list[str]:
    """Return each name that the code binds, as often as it does."""
    names = []
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.append(part.id)
        elif isinstance(part, ast.arg):
            names.append(part.arg)
        elif isinstance(part, ast.alias):
            names.append(part.asname or part.name)
    return names
