"""Write a rule's links as YAML, with every default left out. `decode` is the inverse."""

from typing import Any

import yaml

from tokentax.engine.guards import Guard
from tokentax.engine.rules import Link, RuleAction
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.rules.arguments import implied_name, is_shell_command
from tokentax.rules.paths import path_text


class _OneLine(dict[str, Any]):
    """A mapping that reads best between braces."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.Node:
        # Only double quotes keep every kind of line break and control character as it is.
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')

    def represent_one_line(self, mapping: _OneLine) -> yaml.Node:
        return self.represent_mapping("tag:yaml.org,2002:map", mapping, flow_style=True)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(_OneLine, _Dumper.represent_one_line)


def to_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=float("inf"))


def encode_link(link: Link) -> dict[str, Any]:
    return _present(
        after=link.after[0] if len(link.after) == 1 else list(link.after),
        when=[_guard(guard) for guard in link.guards] or None,
        do=[_action(action) for action in link.actions],
        prefetch=link.prefetch or None,
        once=link.once or None,
        limit=link.limit if link.limit != 1 else None,
    )


def _present(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value is not None}


def _guard(guard: Guard) -> Any:
    if "comparison" in guard.syntax:
        return _OneLine({guard.kind: path_text(guard.path), "is_not" if guard.negated else "is": guard.value})
    if guard.negated:
        inner = _guard(guard.opposite())
        return {"not": inner if isinstance(inner, str) else _OneLine(inner)}
    if guard.path:
        return {guard.kind: path_text(guard.path)}
    if "word" in guard.syntax:
        return guard.kind
    return {guard.kind: guard.value}


def _action(action: RuleAction) -> dict[str, Any]:
    return _present(
        tool=action.tool,
        name=action.name if action.name != implied_name(action.tool, action.args) else None,
        each=_ref(action.each, many=True) if action.each else None,
        args={name: _source(value, is_shell_command(action.tool, name)) for name, value in action.args.fields} or None,
    )


def _source(source: Source, in_command: bool) -> Any:
    match source:
        case Const(value):
            return value
        case Ref():
            return _ref(source)
        case Template(parts, shell):
            written = [part if isinstance(part, str) else _ref(part) for part in parts]
            return _present(template=written, shell=(shell and not in_command) or None)
        case Fields(fields):
            return {"object": {name: _source(inner, in_command) for name, inner in fields}}
        case Items(items):
            return [_source(inner, in_command) for inner in items]


def _ref(ref: Ref, many: bool = False) -> _OneLine:
    path = path_text(ref.path, many) or None
    rest = _present(step=ref.step, path=path, pattern=ref.pattern, integer=ref.integer or None)
    return _OneLine({"from": ref.origin, **rest})
