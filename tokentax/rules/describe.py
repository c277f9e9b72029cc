"""Say what a rule does: in a sentence that someone could implement it from, and as one of a few shapes.

Code stands between backticks.
"""

import json
from typing import Literal

from tokentax.engine.guards import Failed, Guard
from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.engine.shell import command_key, quoted_name
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.engine.steps import START, USER, essential_args
from tokentax.engine.values import KEYS, Scalar, path_code
from tokentax.masking import printable
from tokentax.rules.patterns import name_of

Shape = Literal["sequence", "pipe", "gather", "for_each", "try_and_check"]

_LETTERS = "XYZWVUTS"
_Legend = dict[Ref, str]
"""The letter that stands for each value that code would not make plain."""


def describe(rule: Rule) -> str:
    """Return a sentence such as "After `make build` exits 0, run `make test`." It is masked and printable."""
    sentence = "; ".join(map(_link, rule.links))
    return printable(f"{sentence[0].upper()}{sentence[1:]}.")


def describe_signal(link: Link) -> str:
    """Describe a link's trigger with its guards."""
    steps = [name for name in link.after if name not in (START, USER)]
    guards = link.trigger_guards()
    events = []
    if START in link.after:
        events.append("at the start of a run")
    if USER in link.after:
        events.append("when the user writes")
    joint = " and "
    if steps:
        event = f"after {' or '.join(map(quoted_name, steps))}"
        outcome = _outcome(guards)
        if outcome is None or (events and not outcome):  # A user's message never fails.
            joint = ", if "
        else:
            event += f" {_outcome_verb(steps, outcome)}"
            guards = [guard for guard in guards if guard.outcome is None]
        events.append(event)
    signal = " or ".join(events)
    if guards:
        signal += joint + " and ".join(map(_clause, guards))
    return signal


def describe_source(source: Source, link: Link) -> str:
    """Describe where one argument comes from."""
    if isinstance(source, Ref):
        return _ref(source, link)
    legend: _Legend = {}
    text = _expression(source, legend)
    if not source.refs():
        return f"always `{text}`"
    return f"`{text}`{_where(legend, link)}"


def describe_items(each: Ref, link: Link) -> str:
    """Describe the items that a loop goes through."""
    if each.pattern:
        return f"each {name_of(each.pattern)} in {_place(each, link)}"
    noun = "key" if each.path[-1:] == (KEYS,) else "item"
    return f"each {noun} of {_place(Ref(each.origin, each.path[:-1], step=each.step), link)}"


def shape_of(rule: Rule) -> Shape:
    """Return the pattern of work that a rule stands for."""
    if any(map(_tries_again, rule.links)):
        return "try_and_check"
    actions = rule.actions()
    if any(action.each for action in actions):
        return "for_each"
    if len(actions) > len(rule.links):
        return "gather"
    for action in actions:
        if any(ref.origin != "args" for ref in action.args.refs()):
            return "pipe"
    return "sequence"


def is_repeat(action: RuleAction, link: Link) -> bool:
    """Return whether the action is its trigger over again."""
    if link.after != (action.name,) or not action.args.refs():
        return False
    return all(source == Ref("args", (name,)) for name, source in action.args.fields if source.refs())


def _tries_again(link: Link) -> bool:
    if link.limit > 1 or Failed() in link.guards:
        return True
    return any(is_repeat(action, link) for action in link.actions)


def _link(link: Link) -> str:
    actions = " and ".join(_action(action, link) for action in link.actions)
    text = f"{describe_signal(link)}, {actions}"
    if link.limit > 1:
        text += f", up to {link.limit} times"
    return text


def _outcome(guards: list[Guard]) -> bool | None:
    """Return whether the guards want the trigger to succeed. None if they do not say, or say both."""
    wanted = {guard.outcome for guard in guards} - {None}
    if len(wanted) != 1:
        return None
    return wanted.pop()


def _outcome_verb(steps: list[str], succeeded: bool) -> str:
    if not succeeded:
        return "fails"
    if all(name.startswith("$ ") for name in steps):
        return "exits 0"
    return "succeeds"


def _clause(guard: Guard) -> str:
    stated, _ = guard.phrases()
    return stated


def _action(action: RuleAction, link: Link) -> str:
    if is_repeat(action, link) and not action.each:
        return "repeat it"
    legend: _Legend = {}
    text = _call(action, link, legend)
    if action.each:
        text += f" for {describe_items(action.each, link)}"
        for guard in link.item_guards():
            text += f" where {_clause(guard)}"
    return text + _where(legend, link)


def _call(action: RuleAction, link: Link, legend: _Legend) -> str:
    args = _essential_sources(action)
    key = command_key(args)
    command = args.get(key)
    is_shell = action.name.startswith("$ ")
    if is_shell and isinstance(command, Ref) and command.step:
        return f"run the last {quoted_name(command.step)} command again"
    if is_shell and isinstance(command, Const | Template):
        del args[key]
        others = _keywords(args, legend)
        line = command.value if isinstance(command, Const) else _filled(command, legend)
        if others:
            return f"run `{line}` with `{others}`"
        return f"run `{line}`"
    verb = "fetch" if link.prefetch else "call"
    return f"{verb} `{action.tool}({_keywords(args, legend)})`"


def _essential_sources(action: RuleAction) -> dict[str, Source]:
    """Return the arguments that decide what the call does, without a shell tool's captions and time limits."""
    sources = dict(action.args.fields)
    probe: dict[str, Scalar] = dict.fromkeys(sources, "?")
    for name, source in sources.items():
        if isinstance(source, Const):
            probe[name] = source.value
    return {name: sources[name] for name in essential_args(action.tool, probe)}


def _keywords(args: dict[str, Source], legend: _Legend) -> str:
    return ", ".join(f"{name}={_expression(source, legend)}" for name, source in args.items())


def _where(legend: _Legend, link: Link) -> str:
    """Say what each letter stands for. A place that they share is named only once."""
    if not legend:
        return ""
    places = {_place(ref, link) for ref in legend}
    if len(legend) > 1 and len(places) == 1:
        picks = [f"`{letter}` is the {name_of(ref.pattern or '')}" for ref, letter in legend.items()]
        return f", where, in {places.pop()}, {', '.join(picks[:-1])} and {picks[-1]}"
    meanings = [f"`{letter}` is {_ref(ref, link)}" for ref, letter in legend.items()]
    return f", where {' and '.join(meanings)}"


def _expression(source: Source, legend: _Legend) -> str:
    """Return code for a source. A value that is picked by a pattern gets a letter, which is entered in the legend."""
    match source:
        case Const(value):
            return json.dumps(value, ensure_ascii=False)
        case Ref(origin, path, None, step):
            if step:
                return path_code(f"{step.removeprefix('$ ')}.{origin}", path)
            return path_code(origin, path)
        case Ref():
            return legend.setdefault(source, _LETTERS[len(legend) % len(_LETTERS)])
        case Template():
            return f'"{_filled(source, legend)}"'
        case Fields(fields):
            return "{" + ", ".join(f"{key}: {_expression(inner, legend)}" for key, inner in fields) + "}"
        case Items(items):
            return "[" + ", ".join(_expression(inner, legend) for inner in items) + "]"


def _filled(template: Template, legend: _Legend) -> str:
    text = ""
    for part in template.parts:
        if isinstance(part, str):
            text += part
        else:
            text += f"{{{_expression(part, legend)}}}"
    return text


def _place(ref: Ref, link: Link) -> str:
    if ref.origin == "user":
        return "the user's messages"
    whose = ""
    if ref.step:
        whose = f" of the last {quoted_name(ref.step)}"
    if ref.path:
        return f"`{path_code(ref.origin, ref.path)}`{whose}"
    if ref.origin == "result" and not ref.step and set(link.after) <= {START, USER}:
        return "the message"
    return f"the {ref.origin}{whose}"


def _ref(ref: Ref, link: Link) -> str:
    if ref.pattern:
        return f"the {name_of(ref.pattern)} in {_place(ref, link)}"
    return _place(ref, link)
