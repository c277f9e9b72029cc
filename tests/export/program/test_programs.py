"""Generated programs, run by the generated runner against fake tools, and compared with the matcher."""

import json
import subprocess
import sys

import pytest

from tests.export.rule_parts import FAILED, OK, after, do, exported, result, rule, shell
from tokentax.effects import Overrides
from tokentax.engine.attach import detach
from tokentax.engine.guards import ArgIs, Empty, ExitCode, FieldIs, HttpStatus, ItemIs, LineStarts, Not, Previous
from tokentax.engine.rules import Matcher
from tokentax.engine.sources import Ref, Template
from tokentax.engine.steps import USER, Step, Turn
from tokentax.export.expressions import Inexpressible, ProgramDialect
from tokentax.export.program.checker import check_source
from tokentax.export.program.language import ATTRIBUTES, RESERVED
from tokentax.export.program.runner import Programs, StepView
from tokentax.rules.file import StoredRule

ITEM = Ref("item")
RUNNING = FieldIs("running", ("state",))
CHAIN = rule(
    after("$ make build", OK, shell("make test")),
    after("$ make test", FAILED, shell("cat ", result(pattern=r"see ([^\n]+)"))),
)
LOOP = rule(
    after("get_user", OK, do("get_order", result("orders", "*"), id=ITEM), once=True),
    after("get_order", Not(FieldIs("done", ("state",))), do("get_parcel", id=result("parcel"))),
)
GATHER = rule(
    after("get_user", OK, do("get_plan", id=result("plan")), do("get_bill", id=result("bill", integer=True))),
    after("get_bill", do("get_tax", **{"from": Ref("args", ("id",), step="get_user"), "-n": [1, {"a": None}]})),
)
POLL = rule(after("get_job", RUNNING, do("get_job", id=Ref("args", ("id",))), limit=3))
WAIT = rule(
    after("get_job", RUNNING, shell("sleep 1"), limit=2),
    after("$ sleep", OK, do("get_job", id=Ref("args", ("id",), step="get_job")), limit=2),
    after("get_job", FieldIs("done", ("state",)), do("get_log", id=1)),
)
PAGES = rule(
    after("list_rows", Not(Empty(path=("next",))), do("list_rows", cursor=result("next"))),
    after("list_rows", ItemIs(True, ("new",)), do("get_row", result("rows", "*"), id=Ref("item", ("id",)))),
)
SAID = rule(
    after("@start", do("get_user", note=Template(('{"\\\n', Ref("user", pattern=r"(\w+@\w+)"))))),
    after("get_user", Previous(""), do("get_order", Ref("user", pattern=r"#(\d+)"), id=ITEM)),
)
GUARDS = (
    ExitCode(3),
    LineStarts("retry N"),
    Not(HttpStatus(404)),
    ArgIs(1, ("a",)),
)
SIGNALS = rule(after("probe", *GUARDS, Not(Empty()), do("get_log", text=result())))
BARE = rule(
    after("$ locate", OK, shell("show first")),
    after("$ show", OK, do("get_log", id=result(-1))),
    after("get_log", Previous("$ show first"), do("get_tax", id=1)),
)
BARE_POLL = rule(after("$ probe", RUNNING, shell("probe ", Ref("result", ("job",))), limit=3))
RUN, DONE = {"state": "running"}, {"state": "done"}
BUILD = ("Bash", {"command": "cd app && make build -j8"}, "ok")
USER_WITH = {"orders": ["a", None, "b", "a"], "plan": "p", "bill": "12"}


def fake_tools(outputs):
    """Each tool, or command, gives its outputs in turn and then keeps to the last."""
    calls = []

    def run_tool(tool, args):
        name = args.get("command", tool)
        answers = outputs.get(name, ["ok"])
        made = sum(name == earlier.get("command", other) for other, earlier in calls)
        calls.append((tool, args))
        return answers[min(made, len(answers) - 1)]

    return run_tool, calls


def by_matcher(rules, first, outputs):
    run_tool, _ = fake_tools(outputs)
    history, calls = [Turn([Step(*first)])], []
    while requests := [match.request for match in Matcher(rules).match(history)]:
        calls += [(len(history), each.tool, each.args) for each in requests]
        history.append(Turn([Step(each.tool, each.args, run_tool(each.tool, each.args)) for each in requests], True))
    return calls


def by_programs(rules, first, outputs):
    export = exported("program", *rules)
    assert not export.unsupported
    assert check_source(export.files["programs.py"], Overrides()).problems == []
    run_tool, made = fake_tools(outputs)
    programs = Programs(export.files["programs.py"], run_tool)
    attached = detach(programs.after_user(first[2]) if first[0] == USER else programs.after_tools([first]))[1]
    assert len(attached) == len(made)
    return [(call.turn, call.tool, call.args) for call in attached]


@pytest.mark.parametrize(
    ("one", "first", "outputs", "count"),
    [
        (CHAIN, BUILD, {}, 1),
        (CHAIN, BUILD, {"make test": ["Error: see log/a.txt"]}, 2),
        (CHAIN, BUILD, {"make test": ["Error: see a; touch b"]}, 1),
        (CHAIN, BUILD, {"make test": ["Error: see --help"]}, 1),
        (CHAIN, ("Bash", {"command": "make build"}, "Exit code 2"), {}, 0),
        (CHAIN, ("Bash", {"command": "make test"}, "Error: see a.txt"), {}, 1),
        (LOOP, ("get_user", {}, USER_WITH), {"get_order": [{"state": "new", "parcel": 1}, RUN | {"parcel": 2}]}, 4),
        (LOOP, ("get_user", {}, USER_WITH), {"get_order": [{"parcel": 1}, DONE | {"parcel": 2}]}, 2),
        (LOOP, ("get_user", {}, {"orders": list(range(21))}), {}, 0),
        (LOOP, ("get_user", {}, "no JSON here"), {}, 0),
        (GATHER, ("get_user", {"id": 7}, USER_WITH), {}, 3),
        (GATHER, ("get_user", {"id": 7}, {"plan": "p", "bill": "soon"}), {}, 1),
        (GATHER, ("get_bill", {}, "ok"), {}, 0),
        (POLL, ("get_job", {"id": 1}, RUN), {"get_job": [RUN, DONE]}, 2),
        (POLL, ("get_job", {"id": 1}, RUN), {"get_job": [RUN]}, 3),
        (WAIT, ("get_job", {"id": 1}, RUN), {"get_job": [DONE]}, 3),
        (WAIT, ("get_job", {"id": 1}, RUN), {"get_job": [RUN]}, 4),
        (PAGES, ("list_rows", {}, {"next": "b"}), {"list_rows": [{"rows": [{"id": 1, "new": True}, {"id": 2}]}]}, 2),
        (PAGES, ("list_rows", {}, {"next": "b"}), {"list_rows": [{"next": f"c{n}"} for n in range(99)]}, 25),
        (SAID, (USER, {}, "I am a@b, about #1 and #2"), {}, 3),
        (BARE, ("Bash", {"command": "locate notes"}, "ok"), {"show first": [[1, 2]]}, 3),
        (BARE, ("Bash", {"command": "show first"}, [1, 2]), {}, 2),
        (BARE_POLL, ("Bash", {"command": "probe ab"}, RUN | {"job": "ab"}), {"probe ab": [RUN | {"job": "ab"}]}, 3),
        (SAID, (USER, {}, "Hello"), {}, 0),
        (SIGNALS, ("probe", {"a": 1}, "Exit code 3\nretry 5 times\n"), {}, 1),
        (SIGNALS, ("probe", {"a": 2}, "Exit code 3\nretry 5 times\n"), {}, 0),
    ],
)
def test_a_program_makes_the_matchers_calls_in_the_same_turns(one, first, outputs, count):
    calls = by_programs([one], first, outputs)
    assert calls == by_matcher([one], first, outputs)
    assert len(calls) == count


def test_one_programs_result_sets_off_another_and_names_cannot_clash():
    rules = [
        rule(after("a", do("word", x=1), do("mcp__x-y__get", x=1), do("mcp__x_y__get", x=1)), id="word"),
        rule(after("word", do("trigger", x=1)), id="1st"),
    ]
    calls = by_programs(rules, ("a", {}, "ok"), {})
    assert calls == by_matcher(rules, ("a", {}, "ok"), {})
    assert len(calls) == 4


def test_unlike_the_matcher_a_program_goes_on_when_a_call_beside_it_fails():
    case = [GATHER], ("get_user", {"id": 7}, USER_WITH), {"get_plan": ["Error: no such plan"]}
    assert [tool for _, tool, _ in by_matcher(*case)] == ["get_plan", "get_bill"]
    assert [tool for _, tool, _ in by_programs(*case)] == ["get_plan", "get_bill", "get_tax"]


def test_a_loop_reads_as_one():
    source = exported("program", rule(LOOP.links[0], id="orders")).files["programs.py"]
    assert source.endswith(
        '    if trigger.name == "get_user" and trigger.succeeded:\n'
        '        for item in each(trigger.data, "orders", "*"):\n'
        "            get_order.once(id=item)\n"
    )


def test_what_was_fetched_once_is_not_fetched_again():
    run_tool, calls = fake_tools({"get_user": [{"orders": ["a", "b"]}]})
    programs = Programs(exported("program", LOOP).files["programs.py"], run_tool)
    programs.call("get_order", {"id": "a"})
    output, attached = detach(programs.call("get_user", {}))
    assert json.loads(output) == {"orders": ["a", "b"]}
    assert [(call.rule, call.args) for call in attached] == [("the-rule", {"id": "b"})]
    assert len(calls) == 3


def test_a_tool_that_raises_and_a_program_that_stumbles_return_to_the_model(caplog):
    def run_tool(tool, args):
        raise TimeoutError("slow")

    source = 'get = tool("get")\ndef f(trigger):\n    get(id=get(id=1).data["nope"])\n'
    [call] = detach(Programs(source, run_tool).after_user("hi"))[1]
    assert (call.failed, call.output) == (True, "TimeoutError: slow")
    assert "The program f stopped" in caplog.text


def test_calls_are_capped_whatever_the_program_says():
    run_tool, calls = fake_tools({})
    source = 'get = tool("get")\ndef f(trigger):\n  for a in range(30):\n    for b in range(30):\n      get(a=a, b=b)\n'
    Programs(source, run_tool).after_user("hi")
    assert len(calls) == 200


def test_the_runner_has_every_word_that_the_checker_accepts():
    assert Programs("", print)._vocabulary().keys() == RESERVED
    assert all(hasattr(StepView(None), name) for name in ATTRIBUTES)


def test_rules_that_are_off_are_left_out_and_a_crawl_is_listed():
    crawl = rule(after("list_dir", do("list_dir", result("dirs", "*"), path=ITEM)), id="crawl")
    export = exported("program", crawl, StoredRule(CHAIN, enabled=False))
    assert export.unsupported == [("crawl", "its loop fans out, so that several calls lead back into it")]
    assert "def " not in export.files["programs.py"]


def test_the_generated_files_run_with_nothing_installed(tmp_path):
    for name, text in exported("program", CHAIN).files.items():
        (tmp_path / name).write_text(text)
    script = (
        "from run_programs import Programs, Result\n"
        "programs = Programs(open('programs.py').read(), lambda tool, args: Result(args['command'], exit_code=0))\n"
        "print(programs.call('Bash', {'command': 'make build'}), end='')"
    )
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=tmp_path, text=True)
    output, [call] = detach(printed)
    assert (output, call.output, call.exit_code) == ("make build", "make test", 0)


@pytest.mark.parametrize("test", [lambda emit: emit.flag("new"), lambda emit: emit.method("new", 1)])
def test_a_guard_that_the_language_lacks_is_not_written_in_it(test):
    with pytest.raises(Inexpressible, match="cannot test `new`"):
        test(ProgramDialect("step"))
