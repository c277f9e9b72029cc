import pytest

from tokentax.engine.guards import FieldIs, Not, Succeeded
from tokentax.engine.rules import Link, Matcher, Rule, RuleAction, switch_mode
from tokentax.engine.sources import Const, Fields, Ref, Template
from tokentax.engine.steps import USER, Step, Turn

OPENING = Turn([Step(USER, {}, "Hello")])
SUCCEEDED = (Succeeded(),)


def matcher(source, each=None, guards=SUCCEEDED, max_turns=25, **link):
    action = RuleAction("get", "get", Fields((("x", source),)), each)
    return Matcher([Rule("r", (Link(("find",), guards, (action,), **link),))], max_turns)


def values(rules, *turns):
    return [match.request.args["x"] for match in rules.match([OPENING, *turns])]


def found(output, by_rule=False):
    return Turn([Step("find", {}, output)], by_rule)


@pytest.mark.parametrize("output", ["Error: no", "plain text", {"other": 1}, {"id": None}, {"id": ""}, [1], None])
def test_anything_unexpected_goes_to_the_model(output):
    assert values(matcher(Ref("result", ("id",))), found(output)) == []


def test_a_failure_beside_the_trigger_goes_to_the_model():
    turn = Turn([Step("find", {}, {"id": 1}), Step("other", {}, "x", is_error=True)])
    assert values(matcher(Ref("result", ("id",))), turn) == []


def test_a_message_after_the_trigger_goes_to_the_model():
    assert values(matcher(Const(1)), found("ok"), Turn([Step(USER, {}, "Stop!")])) == []


def test_each_item_once_and_not_what_is_held():
    rules = matcher(Ref("item"), Ref("result", ("*",)), once=True)
    assert values(rules, Turn([Step("get", {"x": "b"}, "held")]), found(["a", "b", "a", "c"])) == ["a", "c"]


def test_a_long_list_goes_to_the_model():
    assert values(matcher(Ref("item"), Ref("result", ("*",))), found(list(range(100, 121)))) == []


@pytest.mark.parametrize("name", ["a; rm -rf ~", "$(id)", "`id`", "a b", "--force", "a\nb", "'", "*", "~"])
def test_shell_syntax_in_a_value_stops_the_rule(name):
    rules = matcher(Template(("cat ", Ref("result", ("name",))), shell=True))
    assert values(rules, found({"name": name})) == []
    assert values(rules, found({"name": "src/a-b.py"})) == ["cat src/a-b.py"]


def test_the_same_request_is_bounded():
    rules = matcher(Const(1), limit=2)
    made = Turn([Step("get", {"x": 1}, "ok")], by_rule=True)
    assert values(rules, found("ok"), made, found("ok", by_rule=True)) == [1]
    assert values(rules, found("ok"), made, made, found("ok", by_rule=True)) == []
    assert values(rules, found("ok"), made, made, found("ok")) == [1]


def test_turns_in_a_row_are_bounded():
    rules = matcher(Ref("result", ("id",)), max_turns=3)
    assert values(rules, *(found({"id": n}, by_rule=True) for n in (1, 2))) == [2]
    assert values(rules, *(found({"id": n}, by_rule=True) for n in (1, 2, 3))) == []


def test_a_negated_field_must_still_be_there():
    rules = matcher(Const(1), guards=(Not(FieldIs("done", ("state",))),))
    assert [values(rules, found(output)) for output in ({"state": "busy"}, {"state": "done"}, {"x": 1})] == [
        [1],
        [],
        [],
    ]


@pytest.mark.parametrize(
    ("value", "mode", "warnings"),
    [
        ("", "on", []),
        ("ON", "on", []),
        (" off\n", "off", []),
        ("Shadow", "shadow", []),
        ("0", "off", ["TOKENTAX_RULES is '0', which is not on, off or shadow"]),
    ],
)
def test_the_switch_is_read_leniently_and_an_unknown_value_is_off(monkeypatch, value, mode, warnings):
    monkeypatch.setenv("TOKENTAX_RULES", value)
    said = []
    assert switch_mode(said.append) == switch_mode() == mode
    assert said == warnings
