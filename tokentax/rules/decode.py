"""Read a rule's links from YAML. `encode` is the inverse."""

import re
from typing import NamedTuple, get_args

from tokentax.engine.guards import GUARDS, Guard
from tokentax.engine.rules import Link, RuleAction
from tokentax.engine.sources import Const, Fields, Items, Origin, Ref, Source, Template
from tokentax.engine.values import JsonPath
from tokentax.rules.arguments import implied_name, is_shell_command
from tokentax.rules.nodes import Mistake, Node
from tokentax.rules.paths import parse_path

_WORDS = {guard.kind: guard for guard in GUARDS if "word" in guard.syntax}
_KEYED = {guard.kind: guard for guard in GUARDS if guard.syntax != ("word",)}
_REF_KEYS = ("path", "pattern", "step", "integer")


class _Where(NamedTuple):
    in_loop: bool
    in_command: bool


def decode_link(node: Node) -> Link:
    keys = node.mapping(["after", "do"], ["when", "prefetch", "once", "limit"])
    actions = tuple(_action(action) for action in keys["do"].some("an action"))
    conditions = keys["when"].some("a condition") if "when" in keys else []
    guards = tuple(map(_guard, conditions))
    for condition, guard in zip(conditions, guards, strict=True):
        if "item" in guard.reads and not any(action.each for action in actions):
            condition.fail("a condition on `item` needs an action with `each`")
    return Link(
        after=tuple(name.text() for name in keys["after"].some("a step's name")),
        guards=guards,
        actions=actions,
        prefetch="prefetch" in keys and keys["prefetch"].flag(),
        once="once" in keys and keys["once"].flag(),
        limit=keys["limit"].integer(least=1) if "limit" in keys else 1,
    )


def _guard(node: Node) -> Guard:
    if not node.is_mapping:
        return _WORDS[node.choice(_WORDS, "condition")]()
    keys = node.mapping([], [*_KEYED, "is", "is_not", "not"])
    if set(keys) == {"not"}:
        return _guard(keys["not"]).opposite()
    for kind, guard in _KEYED.items():
        if kind in keys and "comparison" in guard.syntax:
            if set(keys) == {kind, "is"}:
                return guard(keys["is"].scalar(), _path(keys[kind]))
            if set(keys) == {kind, "is_not"}:
                return guard(keys["is_not"].scalar(), _path(keys[kind])).opposite()
            node.fail(f"`{kind}` goes with either `is` or `is_not`, and nothing else")
        if set(keys) == {kind}:
            if "path" in guard.syntax:
                return guard(path=_path(keys[kind]))
            return guard(keys[kind].text() if "text" in guard.syntax else keys[kind].integer())
    raise Mistake(node.line, "each condition is a list item of its own, such as `- {field: status, is: done}`")


def _action(node: Node) -> RuleAction:
    keys = node.mapping(["tool"], ["name", "each", "args"])
    tool = keys["tool"].text() or keys["tool"].expected("a tool's name")
    each = _ref(keys["each"], in_loop=False, many=True) if "each" in keys else None
    given = keys["args"].mapping() if "args" in keys else {}
    args = Fields(
        tuple(
            (name, _source(value, _Where(each is not None, is_shell_command(tool, name))))
            for name, value in given.items()
        )
    )
    return RuleAction(tool, keys["name"].text() if "name" in keys else implied_name(tool, args), args, each)


def _source(node: Node, where: _Where) -> Source:
    if node.is_list:
        return Items(tuple(_source(item, where) for item in node.items("an item")))
    if not node.is_mapping:
        return Const(node.scalar())
    keys = node.mapping()
    if "template" in keys:
        return _template(node, where)
    if "object" in keys:
        fields = node.mapping(["object"], [])["object"].mapping()
        return Fields(tuple((name, _source(value, where)) for name, value in fields.items()))
    if "from" not in keys:
        node.fail(f"{node.label} needs `from`, `template` or `object`; write a JSON object as `object: {{...}}`")
    ref = _ref(node, where.in_loop)
    if where.in_command and (ref.origin != "args" or ref.path[:1] not in (("command",), ("cmd",)) or ref.pattern):
        node.fail("only an earlier command can be run as a command; put any other value in a `template`")
    return ref


def _template(node: Node, where: _Where) -> Template:
    keys = node.mapping(["template"], ["shell"])
    parts = (_ref(part, where.in_loop) if part.is_mapping else part.text() for part in keys["template"].items("a part"))
    return Template(tuple(parts), shell=("shell" in keys and keys["shell"].flag()) or where.in_command)


def _ref(node: Node, in_loop: bool, many: bool = False) -> Ref:
    keys = node.mapping(["from"], _REF_KEYS)
    origin: Origin = keys["from"].choice(get_args(Origin), "source")
    if origin == "item" and not in_loop:
        keys["from"].fail("`from: item` only works in the `args` of an action that has `each`")
    if origin == "user" and "pattern" not in keys:
        node.fail("`from: user` needs a `pattern` that picks the value out of the message")
    return Ref(
        origin,
        path=_path(keys["path"], many) if "path" in keys else (),
        pattern=_pattern(keys["pattern"]) if "pattern" in keys else None,
        step=keys["step"].text() if "step" in keys else None,
        integer="integer" in keys and keys["integer"].flag(),
    )


def _path(node: Node, many: bool = False) -> JsonPath:
    try:
        return parse_path(node.text(), many)
    except ValueError as error:
        node.fail(str(error))


def _pattern(node: Node) -> str:
    try:
        groups = re.compile(node.text()).groups
    except (re.error, OverflowError, RecursionError) as error:
        node.fail(f"`pattern` is not a valid regular expression: {error}")
    if groups != 1:
        node.fail(f"`pattern` needs exactly one group, `(...)`, around the value; it has {groups}")
    return node.text()
