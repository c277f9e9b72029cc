"""Rule ids, and the canonical form of a link that they are made from.

Ids are kept in rules files, reports and logs, so this encoding is frozen, whatever the engine's classes do.
"""

import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import msgspec

from tokentax.engine.guards import Guard
from tokentax.engine.rules import Link, RuleAction
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.engine.steps import essential_args

_MAX_SLUG_CHARS = 15
"""A rule's id goes into tool-call ids, which providers limit to 40 characters."""


def rule_id(links: Sequence[Link]) -> str:
    """Return an id made from what the rule does, so that it is the same on any data set. Bounds play no part."""
    content = msgspec.json.encode([canonical((link.after, link.guards, link.actions)) for link in links])
    words = re.findall(r"[a-z0-9]+", links[0].actions[0].name.rpartition("__")[2].lower())
    slug = "-".join(words[:3]) or "rule"
    if len(slug) > _MAX_SLUG_CHARS:
        slug = slug[: _MAX_SLUG_CHARS + 1].rpartition("-")[0] or slug[:_MAX_SLUG_CHARS]
    return f"{slug}-{blake2b(content, digest_size=3).hexdigest()}"


def content_id(links: Sequence[Link]) -> str:
    """Return the id that mining gives to these links. A stored rule with another was edited, or written by hand."""
    return rule_id(essential_links(links))


def essential_links(links: Sequence[Link]) -> list[Link]:
    """Return the links without the captions and time limits that their calls pass."""
    return [link._replace(actions=tuple(map(_essential_action, link.actions))) for link in links]


def _essential_action(action: RuleAction) -> RuleAction:
    essential = essential_args(action.tool, action.args.outline())
    fields = [
        (name, source) for name, source in action.args.fields if name in essential or not isinstance(source, Const)
    ]
    return action._replace(args=Fields(tuple(fields)))


def sort_key(part: Guard | RuleAction | Source | tuple[Any, ...]) -> str:
    """Return text that breaks ties between parts of rules. Ties decide which rule is mined, and so its id."""
    return repr(canonical(part))


def canonical(part: Any) -> Any:
    """Return a guard, an action, a source or a tuple of them as plain data, in the frozen encoding."""
    match part:
        case Guard():
            return {"kind": part.kind, "value": part.value, "path": part.path, "negate": part.negated}
        case RuleAction(tool, name, args, each):
            return {"tool": tool, "name": name, "args": canonical(args), "each": canonical(each)}
        case Const(value):
            return {"value": value}
        case Ref(origin, path, pattern, step, integer):
            return {"origin": origin, "path": path, "pattern": pattern, "step": step, "integer": integer}
        case Template(parts, shell):
            return {"parts": canonical(parts), "shell": shell}
        case Fields(fields):
            return {"fields": canonical(fields)}
        case Items(items):
            return {"items": canonical(items)}
        case tuple():
            return tuple(map(canonical, part))
    return part
