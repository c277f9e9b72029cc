"""A link's syntax in `rules.yaml`: its guards, actions, argument sources and paths. Defaults are never written."""

import json
import re
from typing import Annotated, Any, NamedTuple, get_args

from msgspec import Meta, Struct, field

from tokentax.config_files import Node
from tokentax.engine.backtracking import stall_cause
from tokentax.engine.guards import GUARDS, Guard
from tokentax.engine.rules import Link, RuleAction
from tokentax.engine.shell import command_of
from tokentax.engine.sources import Const, Fields, Items, Origin, Ref, Source, Template
from tokentax.engine.steps import step_name
from tokentax.engine.values import EACH, KEYS, JsonPath

MAX_INTEGER = 2**63 - 1
Integer = Annotated[int, Meta(ge=-MAX_INTEGER, le=MAX_INTEGER)]

_WORD_GUARDS = {guard.kind: guard for guard in GUARDS if "word" in guard.syntax}
_KEYED_GUARDS = {guard.kind: guard for guard in GUARDS if guard.syntax != ("word",)}
_PLAIN_KEY = r"[\w-]+"
_PATH_PART = re.compile(rf'(?:^|(?<=.)\.)({_PLAIN_KEY})|\[(?:(\*|\*keys)|(-?[0-9]{{1,18}})|("(?:[^"\\]|\\.)*"))\]')


class OneLine(dict[str, Any]):
    """A mapping that reads best between braces."""


class _LinkEntry(Struct):
    after: Node
    do: Node
    when: Node | None = None
    prefetch: bool = False
    once: bool = False
    limit: Annotated[int, Meta(ge=1, le=MAX_INTEGER)] = 1


class _ActionEntry(Struct):
    tool: Annotated[str, Meta(min_length=1, description="a tool's name")]
    name: Node | None = None
    each: Node | None = None
    args: Node | None = None


class _TemplateEntry(Struct):
    template: Node
    shell: bool = False


class _RefEntry(Struct):
    origin: Node = field(name="from")
    path: Node | None = None
    pattern: Node | None = None
    step: Node | None = None
    integer: bool = False


class _Surroundings(NamedTuple):
    """Where in an action a source stands."""

    in_loop: bool
    in_command: bool


def read_link(node: Node, legacy_naming: bool) -> Link:
    """Read a link, or fail at the line of the mistake."""
    entry = node.convert(_LinkEntry)
    actions = tuple(_read_action(action, legacy_naming) for action in entry.do.one_or_more("an action"))
    conditions = entry.when.one_or_more("a condition") if entry.when else []
    guards = []
    for condition in conditions:
        guard = _read_guard(condition)
        if "item" in guard.reads and not any(action.each for action in actions):
            condition.fail("a condition on `item` needs an action with `each`")
        guards.append(guard)
    after = tuple(name.text() for name in entry.after.one_or_more("a step's name"))
    return Link(after, tuple(guards), actions, entry.prefetch, entry.once, entry.limit)


def write_link(link: Link, legacy_naming: bool) -> dict[str, Any]:
    """Return a link as the plain data that `read_link` reads."""
    entry: dict[str, Any] = {"after": list(link.after)}
    if len(link.after) == 1:
        entry["after"] = link.after[0]
    if link.guards:
        entry["when"] = list(map(_write_guard, link.guards))
    entry["do"] = [_write_action(action, legacy_naming) for action in link.actions]
    if link.prefetch:
        entry["prefetch"] = True
    if link.once:
        entry["once"] = True
    if link.limit != 1:
        entry["limit"] = link.limit
    return entry


def _read_guard(node: Node) -> Guard:
    if not node.is_mapping:
        return _WORD_GUARDS[node.choice(_WORD_GUARDS, "condition")]()
    keys = node.mapping([*_KEYED_GUARDS, "is", "is_not", "not"])
    if set(keys) == {"not"}:
        return _read_guard(keys["not"]).opposite()
    named = [guard for kind, guard in _KEYED_GUARDS.items() if kind in keys]
    for guard in named:
        if "comparison" in guard.syntax:
            return _read_comparison(node, guard)
    if not named or len(keys) > 1:
        node.fail("each condition is a list item of its own, such as `- {field: status, is: done}`")
    return _read_operand(keys[named[0].kind], named[0])


def _read_comparison(node: Node, guard: type[Guard]) -> Guard:
    keys = node.mapping()
    if set(keys) not in ({guard.kind, "is"}, {guard.kind, "is_not"}):
        node.fail(f"`{guard.kind}` goes with either `is` or `is_not`, and nothing else")
    path = _read_path(keys[guard.kind])
    if "is" in keys:
        return guard(keys["is"].scalar(), path)
    return guard(keys["is_not"].scalar(), path).opposite()


def _read_operand(node: Node, guard: type[Guard]) -> Guard:
    if "path" in guard.syntax:
        return guard(path=_read_path(node))
    if "text" in guard.syntax:
        return guard(node.text())
    return guard(node.convert(Integer))


def _write_guard(guard: Guard) -> Any:
    if "comparison" in guard.syntax:
        verb = "is_not" if guard.negated else "is"
        return OneLine({guard.kind: _write_path(guard.path), verb: guard.value})
    if guard.negated:
        inner = _write_guard(guard.opposite())
        if isinstance(inner, dict):
            inner = OneLine(inner)
        return {"not": inner}
    if guard.path:
        return {guard.kind: _write_path(guard.path)}
    if "word" in guard.syntax:
        return guard.kind
    return {guard.kind: guard.value}


def _read_action(node: Node, legacy_naming: bool) -> RuleAction:
    entry = node.convert(_ActionEntry)
    each = _read_ref(entry.each, in_loop=False, many=True) if entry.each else None
    fields = []
    if entry.args:
        for key, value in entry.args.mapping().items():
            around = _Surroundings(in_loop=each is not None, in_command=is_shell_command(entry.tool, key))
            fields.append((key, _read_source(value, around)))
    args = Fields(tuple(fields))
    name = entry.name.text() if entry.name else step_name(entry.tool, args.outline(), legacy_naming)
    return RuleAction(entry.tool, name, args, each)


def _write_action(action: RuleAction, legacy_naming: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {"tool": action.tool}
    if action.name != step_name(action.tool, action.args.outline(), legacy_naming):
        entry["name"] = action.name
    if action.each:
        entry["each"] = _write_ref(action.each, many=True)
    for key, source in action.args.fields:
        entry.setdefault("args", {})[key] = _write_source(source, is_shell_command(action.tool, key))
    return entry


def is_shell_command(tool: str, argument: str) -> bool:
    """Return whether this argument of this tool holds a shell command."""
    return command_of(tool, {argument: ""}) is not None


def reads_command(ref: Ref) -> bool:
    """Return whether this is an earlier step's command, or a word of one that is a list."""
    return ref.origin == "args" and ref.path[:1] in (("command",), ("cmd",)) and not ref.pattern


def _read_source(node: Node, around: _Surroundings) -> Source:
    if node.is_list:
        return Items(tuple(_read_source(item, around) for item in node.items("an item")))
    if not node.is_mapping:
        return Const(node.scalar())
    keys = node.mapping()
    if "template" in keys:
        return _read_template(node, around)
    if "object" in keys:
        fields = node.mapping(["object"])["object"].mapping()
        return Fields(tuple((name, _read_source(value, around)) for name, value in fields.items()))
    if "from" not in keys:
        node.fail(f"{node.label} needs `from`, `template` or `object`; write a JSON object as `object: {{...}}`")
    ref = _read_ref(node, around.in_loop)
    if around.in_command and not reads_command(ref):
        node.fail("only an earlier command can be run as a command; put any other value in a `template`")
    return ref


def _write_source(source: Source, in_command: bool) -> Any:
    match source:
        case Const(value):
            return value
        case Ref():
            return _write_ref(source)
        case Template():
            return _write_template(source, in_command)
        case Fields(fields):
            return {"object": {name: _write_source(inner, in_command) for name, inner in fields}}
        case Items(items):
            return [_write_source(inner, in_command) for inner in items]


def _read_template(node: Node, around: _Surroundings) -> Template:
    """Read a template. In a shell tool's command it is a shell template, whatever the file says."""
    entry = node.convert(_TemplateEntry)
    parts: list[str | Ref] = []
    for part in entry.template.items("a part"):
        if part.is_mapping:
            parts.append(_read_ref(part, around.in_loop))
        else:
            parts.append(part.text())
    return Template(tuple(parts), shell=entry.shell or around.in_command)


def _write_template(template: Template, in_command: bool) -> dict[str, Any]:
    parts: list[str | OneLine] = []
    for part in template.parts:
        parts.append(part if isinstance(part, str) else _write_ref(part))
    if template.shell and not in_command:
        return {"template": parts, "shell": True}
    return {"template": parts}


def _read_ref(node: Node, in_loop: bool, many: bool = False) -> Ref:
    entry = node.convert(_RefEntry)
    origin: Origin = entry.origin.choice(get_args(Origin), "source")
    if origin == "item" and not in_loop:
        entry.origin.fail("`from: item` only works in the `args` of an action that has `each`")
    if origin == "user" and not entry.pattern:
        node.fail("`from: user` needs a `pattern` that picks the value out of the message")
    return Ref(
        origin,
        path=_read_path(entry.path, many) if entry.path else (),
        pattern=_read_pattern(entry.pattern) if entry.pattern else None,
        step=entry.step.text() if entry.step else None,
        integer=entry.integer,
    )


def _write_ref(ref: Ref, many: bool = False) -> OneLine:
    entry = OneLine({"from": ref.origin})
    if ref.step is not None:
        entry["step"] = ref.step
    if ref.path:
        entry["path"] = _write_path(ref.path, many)
    if ref.pattern is not None:
        entry["pattern"] = ref.pattern
    if ref.integer:
        entry["integer"] = True
    return entry


def _read_pattern(node: Node) -> str:
    try:
        groups = re.compile(node.text()).groups
    except (re.error, OverflowError, RecursionError) as error:
        node.fail(f"`pattern` is not a valid regular expression: {error}")
    if groups != 1:
        node.fail(f"`pattern` needs exactly one group, `(...)`, around the value; it has {groups}")
    cause = stall_cause(node.text())
    if cause:
        node.fail(f"`pattern` {cause}")
    return node.text()


def _read_path(node: Node, many: bool = False) -> JsonPath:
    """Read a path as people write it: `orders[*].id`, `items[0]`, `prices[*keys]` or `["a key with spaces"]`."""
    text = node.text()
    path: list[str | int] = []
    position = 0
    while position < len(text):
        found = _PATH_PART.match(text, position)
        if found is None:
            node.fail(f"`{text}` is not a path such as `orders[0].id`")
        key, wildcard, index, quoted = found.groups()
        if wildcard and not many:
            node.fail(f"`[{wildcard}]` only works in the path of `each`")
        if quoted:
            try:
                path.append(json.loads(quoted))
            except ValueError as error:
                node.fail(str(error))
        elif index:
            path.append(int(index))
        else:
            path.append(key or wildcard)
        position = found.end()
    return tuple(path)


def _write_path(path: JsonPath, many: bool = False) -> str:
    """Write a path. Only one to `many` values has wildcards. In any other, `*` is a key like the rest."""
    text = ""
    for key in path:
        if isinstance(key, int) or (many and key in (EACH, KEYS)):
            text += f"[{key}]"
        elif re.fullmatch(_PLAIN_KEY, key):
            text += f".{key}"
        else:
            text += f"[{json.dumps(key, ensure_ascii=False)}]"
    return text.removeprefix(".")
