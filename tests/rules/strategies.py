"""Generated rules and histories. Small vocabularies make them meet; awkward text makes them hard to write down."""

import json
from operator import call

from hypothesis import strategies as st

from tokentax.engine.guards import (
    ArgIs,
    Empty,
    ExitCode,
    Failed,
    FieldIs,
    HttpStatus,
    ItemIs,
    LineStarts,
    Not,
    Previous,
    Running,
    Succeeded,
)
from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.engine.sources import Const, Fields, Items, Ref, Template
from tokentax.engine.steps import START, USER, Step, Turn, step_name

AWKWARD = [
    *("", " ", "no", "on", "~", "null", "007", "1e3", "2024-01-31", "<<", "=", "*", "*keys", "a.b", "- x", "# x: y"),
    *('"""', "'''", "\\", 'x"\\', "{x}", "a\nb\n", "\r\x85\u2028", "\x00\x1b[31m", "\ud83d", "\u0430b\u202e", "é😀"),
    '"); __import__("sys").exit() #',
    "long words " * 30,
    "\\d" * 150,
]
texts = st.sampled_from(AWKWARD) | st.text(max_size=8)
words = st.sampled_from(["a", "b", "12", "two words", "; rm x"])
keys = st.sampled_from(["a", "b"])
names = st.sampled_from(["get", "list", "$ make build", "$ probe", USER, START])
patterns = st.sampled_from([r"(\d+)", r"\b([ab])\b", r"(?m)^(\w+)", "(\"|')"])
paths = st.lists(keys | st.sampled_from([0, -1]), max_size=2).map(tuple)
wild_paths = st.lists(keys | st.sampled_from(["*", "*keys"]), max_size=2).map(tuple)


def rules(awkward=False, rule_id="rule"):
    text = texts if awkward else words
    scalars = text | st.sampled_from([None, True, 0, 12, -1.5]) | (st.floats(allow_nan=False) if awkward else words)
    key, name = (texts, texts) if awkward else (keys, names)
    path = st.lists(texts | st.integers(-9, 9), max_size=3).map(tuple) if awkward else paths

    def refs(origins, path=path):
        ref = st.builds(Ref, st.sampled_from(origins), path, st.none() | patterns, st.none() | name, st.booleans())
        return ref.filter(lambda ref: ref.origin != "user" or ref.pattern)

    @st.composite
    def actions(draw):
        each = draw(st.none() | refs(["result", "args", "user"], path if awkward else wild_paths))
        values = refs(["result", "args", "user", *["item"] * 3 * bool(each)])
        parts = st.lists(text | values, max_size=3).map(tuple)
        if draw(st.integers(0, 3)) == 0:
            again = st.just(Ref("args", ("command",), step="$ make build"))
            command = st.just(Const("make build")) | again | st.builds(Template, parts, st.just(True))
            tool, args = "bash", Fields((("command", draw(command)),))
        else:
            leaves = st.builds(Const, scalars) | values | st.builds(Template, parts, st.booleans())
            items = st.lists(leaves, max_size=2).map(lambda found: Items(tuple(found)))
            tool, args = draw(st.sampled_from(["get", "list"])), draw(fields(leaves | items | fields(leaves)))
        return RuleAction(tool, draw(st.just(step_name(tool, args.outline())) | name), args, each)

    def fields(inner):
        return st.dictionaries(key, inner, max_size=2).map(lambda found: Fields(tuple(found.items())))

    @st.composite
    def links(draw):
        made = tuple(draw(st.lists(actions(), min_size=1, max_size=2)))
        compared = [FieldIs, ArgIs]
        if any(action.each for action in made):
            compared.append(ItemIs)
        guard = st.one_of(
            st.sampled_from([Succeeded(), Failed(), Running(), Empty()]),
            st.builds(Empty, path=path),
            st.builds(call, st.sampled_from([ExitCode, HttpStatus]), st.sampled_from([0, 2, 200])),
            st.builds(LineStarts, text),
            st.builds(Previous, name),
            st.builds(call, st.sampled_from(compared), scalars, path),
        )
        guards = tuple(draw(st.lists(guard | guard.map(Not), max_size=2)))
        after = tuple(draw(st.lists(name, min_size=1, max_size=3)))
        return Link(after, guards, made, draw(st.booleans()), draw(st.booleans()), draw(st.integers(1, 3)))

    kinds, effects = st.sampled_from(["fixed", "likely", "prefetch"]), st.sampled_from(["read", "safe", "write"])
    return st.builds(Rule, st.just(rule_id), st.lists(links(), min_size=1, max_size=2).map(tuple), kinds, effects)


def random_history(rng):
    def value(depth=2):
        shape = rng.randrange(3) if depth else 0
        if shape == 1:
            return [value(depth - 1) for _ in range(rng.randrange(3))]
        return {key: value(depth - 1) for key in "ab"} if shape else rng.choice(["a", "b", "12", "; rm x", "", 0, None])

    def step():
        command = rng.choice(["make build", "probe disk"])
        tool, args = rng.choice([("get", {"a": value()}), ("list", {}), ("bash", {"command": command})])
        texts = ["Exit code: 2", "HTTP 200\na 12", "Process running with session ID 7", "", None]
        output = rng.choice([json.dumps(value()), json.dumps(value()), json.dumps(value()), *texts])
        return Step(tool, args, output, rng.random() < 0.1)

    def turn():
        if rng.random() < 0.3:
            return Turn([Step(USER, {}, rng.choice(["a 12 b 7", '{"a": "b 3"}', "hello"]))])
        return Turn([step() for _ in range(rng.randint(1, 2))], by_rule=rng.random() < 0.4)

    return [turn() for _ in range(rng.randint(1, 5))]
