"""Make generated code stand alone, by copying in just the definitions that it needs from tokentax's own source."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from types import ModuleType
from typing import NamedTuple

from tokentax.engine import attach, output, rules, shell, steps, values
from tokentax.export import standalone

_CARRIED = (output, shell, values, steps, rules, attach, standalone)
"""Each uses only those before it."""
_DIVIDER = "# What follows is copied from tokentax, so that the rules fire here exactly as they did in the back-test."


class _Import(NamedTuple):
    module: str
    name: str | None


class _Definition(NamedTuple):
    names: frozenset[str]
    uses: frozenset[str]
    source: str
    is_block: bool


class _Parsed(NamedTuple):
    imports: dict[str, _Import]
    definitions: list[_Definition]


def standalone_module(doc: str, code: str, tail: str = "", extra: Sequence[ModuleType] = ()) -> str:
    """A module: the docstring, imports, `code`, the definitions that it needs, then `tail`.

    `code` may use any top-level name of `steps`, `standalone` and the `extra` modules inside functions and annotations.
    Statements that need those names at once, such as a call of `main`, go in `tail`. Imports of the standard library
    may stand anywhere at the top level of either: they are gathered, and unused ones are dropped.
    """
    own, last = _parse(code), _parse(tail)
    library = [_parse_module(module) for module in (*_CARRIED, *extra)]
    written = own.definitions + last.definitions
    copied = _needed(written, [definition for module in library for definition in module.definitions])
    used = {name for definition in written + copied for name in definition.uses}
    imports = {found for module in (own, last, *library) for name, found in module.imports.items() if name in used}
    head = "\n\n".join(filter(None, [f'"""{doc}"""', "from __future__ import annotations", _import_lines(imports)]))
    gap = "\n\n\n" if own.definitions and own.definitions[0].is_block else "\n\n"
    body = [_joined(own.definitions), _DIVIDER if copied else "", _joined(copied), _joined(last.definitions)]
    return head + gap + "\n\n\n".join(filter(None, body)) + "\n"


def _needed(written: list[_Definition], library: list[_Definition]) -> list[_Definition]:
    defined = {name for definition in written for name in definition.names}
    by_name = {name: definition for definition in library for name in definition.names if name not in defined}
    needed: set[_Definition] = set()
    waiting = list(written)
    while waiting:
        found = {by_name[name] for name in waiting.pop().uses if name in by_name} - needed
        needed |= found
        waiting += found
    return [definition for definition in library if definition in needed]


@cache
def _parse_module(module: ModuleType) -> _Parsed:
    return _parse(inspect.getsource(module))


def _parse(source: str) -> _Parsed:
    parsed = _Parsed({}, [])
    rows = source.split("\n")
    body = ast.parse(source).body
    for position, node in enumerate(body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            parsed.imports.update(_imported(node))
        elif not _is_docstring(node):
            start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
            while start and rows[start - 1].startswith("#"):
                start -= 1
            end = next((each for each in body[position + 1 : position + 2] if _is_docstring(each)), node).end_lineno
            parsed.definitions.append(_definition(node, "\n".join(rows[start:end])))
    return parsed


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, _Import]]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield alias.name.partition(".")[0], _Import(alias.name, None)
        elif node.module and node.module.partition(".")[0] not in ("tokentax", "__future__"):
            yield alias.name, _Import(node.module, alias.name)


def _definition(node: ast.stmt, source: str) -> _Definition:
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    uses = frozenset(each.id for each in names if isinstance(each.ctx, ast.Load))
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return _Definition(frozenset([node.name]), uses, source, is_block=True)
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    bound = frozenset(each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
    return _Definition(bound, uses, source, is_block=False)


def _joined(definitions: list[_Definition]) -> str:
    text = ""
    for position, definition in enumerate(definitions):
        if position:
            text += "\n\n\n" if definition.is_block or definitions[position - 1].is_block else "\n"
        text += definition.source
    return text


def _import_lines(imports: set[_Import]) -> str:
    """In isort's order."""
    names: dict[str, list[str]] = defaultdict(list)
    for module, name in imports:
        if name:
            names[module].append(name)
    plain = sorted(f"import {module}" for module, name in imports if name is None)
    listed = (f"from {module} import {', '.join(sorted(names[module], key=_by_type))}" for module in sorted(names))
    return "\n".join([*plain, *listed])


def _by_type(name: str) -> tuple[bool, bool, str]:
    return not name.isupper(), not name[0].isupper(), name.lower()
