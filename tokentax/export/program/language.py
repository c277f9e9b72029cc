"""The words of the restricted language, and its bounds."""

import ast

HELPERS: dict[str, tuple[int, int | None]] = {
    "field": (1, None),
    "need": (1, None),
    "blank": (1, None),
    "filled": (1, None),
    "pick": (2, None),
    "said": (1, 1),
    "each": (1, None),
    "each_match": (2, None),
    "each_said": (1, 1),
    "last": (1, 1),
    "integer": (1, 1),
    "text": (1, 1),
    "word": (1, 1),
}
"""The functions that the runner provides, with the fewest and the most arguments that each takes."""
LISTS = ("each", "each_match", "each_said")
PATTERN_FIRST = ("pick", "said", "each_match", "each_said")
ATTRIBUTES = (
    *("name", "args", "text", "data", "previous"),
    *("made", "succeeded", "failed", "empty", "exit_code", "http_status"),
)
RESERVED = frozenset({*HELPERS, "tool", "range"})

MAX_RANGE = 100
MAX_STEPS = 100_000
"""How many statements one function may execute, with every loop run in full."""


class Rejected(Exception):
    """Something that the language does not have."""

    def __init__(self, node: ast.AST, reason: str) -> None:
        super().__init__(reason)
        self.line: int = getattr(node, "lineno", 1)


_NAMES: dict[tuple[type[ast.AST], ...], str] = {
    (ast.Import, ast.ImportFrom): "an import is not allowed",
    (ast.While,): "`while` may never end; use `for _ in range(N)` with `break`",
    (ast.AugAssign,): "an augmented assignment is not allowed, as it lets a value grow",
    (ast.BinOp,): "arithmetic and concatenation are not allowed; build text with an f-string",
    (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp): "a comprehension is not allowed; use `for`",
    (ast.Lambda, ast.FunctionDef): "functions can be defined only at the top level, with `def`",
    (ast.AsyncFunctionDef, ast.AsyncFor, ast.AsyncWith, ast.Await): "asynchronous code is not allowed",
    (ast.ClassDef,): "a class is not allowed",
    (ast.Try, ast.TryStar, ast.Raise, ast.Assert): "exceptions are not allowed; test a result with `if`",
    (ast.Global, ast.Nonlocal): "a function can assign only its own variables",
    (ast.Yield, ast.YieldFrom): "a generator is not allowed",
    (ast.AnnAssign,): "an annotation is not allowed",
    (ast.Starred,): "unpacking with `*` is not allowed",
    (ast.NamedExpr,): "`:=` is not allowed; assign on a line of its own",
    (ast.IfExp,): "a conditional expression is not allowed; use an `if` statement",
    (ast.With,): "`with` is not allowed",
    (ast.Delete,): "`del` is not allowed",
    (ast.Match,): "`match` is not allowed; use `if`",
    (ast.UnaryOp,): "the only unary operators are `not` and the sign of a number",
}


def not_allowed(node: ast.AST) -> Rejected:
    """Return the rejection of whatever the checker does not accept. The table only words the message."""
    for kinds, reason in _NAMES.items():
        if isinstance(node, kinds):
            return Rejected(node, reason)
    return Rejected(node, f"this syntax ({type(node).__name__}) is not allowed")


def called(node: ast.AST) -> str | None:
    """Return the name, if this is a call of a plain name."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return node.func.id
    return None


def literal_text(node: ast.AST | None) -> str | None:
    """Return the text, if this is a string that is written out."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None


def small_count(node: ast.AST) -> int:
    """Return a loop's or a poll's bound, or raise Rejected."""
    if isinstance(node, ast.Constant) and type(node.value) is int and 0 <= node.value <= MAX_RANGE:
        return node.value
    raise Rejected(node, f"a bound must be a number from 0 to {MAX_RANGE}, written out")
