"""Turn down proposals that fit the examples and are still no good as rules."""

from tokentax.engine.rules import RuleAction
from tokentax.engine.sources import Fields, Items, Source, Template
from tokentax.masking import looks_secret
from tokentax.mine.evidence import Pair

_MAX_TEMPLATE_VALUES = 4
_MAX_DEPTH = 6


def is_sound(action: RuleAction, pair: Pair) -> bool:
    refs = [ref for ref in action.refs() if ref.origin != "item"]
    goes_on_with_list = action.each is not None and action.name == pair.trigger
    tied = goes_on_with_list or any(ref.step is None and ref.origin != "user" for ref in refs)
    if pair.ahead and refs and not tied:
        return False  # The step that its arguments come from is the better trigger.
    indexed = [ref for ref in refs if ref.origin == "result" and any(isinstance(key, int) and key for key in ref.path)]
    if indexed and (pair.ahead or any(ref.step for ref in indexed)):
        return False  # That the model got to the third item of a list is a loop, or chance.
    if action.each and action.each.pattern and any(ref.pattern for ref in action.args.refs()):
        return False  # Every match of one pattern with the first match of another is a coincidence.
    if not _is_small(action.args, 0):
        return False
    return not looks_secret(action.args.outline()) and not any(looks_secret(ref.pattern) for ref in refs)


def _is_small(source: Source, depth: int) -> bool:
    match source:
        case Template():
            return len(source.refs()) <= _MAX_TEMPLATE_VALUES
        case Fields(fields):
            return depth < _MAX_DEPTH and all(_is_small(inner, depth + 1) for _, inner in fields)
        case Items(items):
            return depth < _MAX_DEPTH and all(_is_small(inner, depth + 1) for inner in items)
    return True
