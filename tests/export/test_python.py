import ast
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings

from tests.export.rule_parts import exported, loaded
from tests.rules.strategies import AWKWARD, random_history, rules
from tests.rules.test_file import FROZEN, PLAIN
from tests.synthetic import analyzer_of, scripts_of
from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import load_traces
from tokentax.backtest.timeline import Timeline
from tokentax.engine.attach import Attached, detach
from tokentax.engine.guards import LineStarts
from tokentax.engine.rules import Link, Matcher, Rule, RuleAction
from tokentax.engine.sources import Const, Fields
from tokentax.export import load_target
from tokentax.export.evidence import collect_rules
from tokentax.export.layout import WIDTH, docstring, lines, literal
from tokentax.export.python import function_names
from tokentax.rules.file import RuleFile, StoredRule, load_rules, parse_rules

ROOT = Path(__file__).parents[2]
SECRET = "ghp_" + "a1B2c3D4e5" * 4


def source_of(*found):
    return exported("python", *found).files["tokentax_rules.py"]


def module_of(*found):
    return vars(loaded(exported("python", *found), "tokentax_rules.py"))


def assert_fires_alike(found, histories):
    """Returns how often they fired. The generated code sees steps of its own class."""
    module, matcher, fired = module_of(*found), Matcher(found), 0
    copies = {}

    def copy(step):
        if step not in copies:
            copies[step] = module["Step"](step.tool, step.args, step._output, step._is_error, step._exit_code)
        return copies[step]

    for history in histories:
        own = [module["Turn"]([copy(step) for step in turn.steps], turn.by_rule) for turn in history]
        made = [(rule, call.tool, call.args) for rule, call in module["due_calls"](module["RULES"], own)]
        assert made == [(match.rule.id, match.request.tool, match.request.args) for match in matcher.match(history)]
        fired += bool(made)
    return fired


def test_it_fires_where_the_matcher_does_on_generated_runs():
    rng, fired = Random(0), []
    histories = [random_history(rng) for _ in range(150)]

    @settings(max_examples=40)
    @given(rules(rule_id="a"), rules(rule_id="b"), rules(awkward=True, rule_id="c"))
    def check(first, second, third):
        fired.append(assert_fires_alike([first, second, third], histories))

    check()
    assert sum(fired) > 500


@pytest.mark.parametrize("folder", ["retail-gemini", "tau2-retail", "tau2-airline", "mini-swe-v2"])
def test_it_fires_where_the_matcher_does_over_the_corpus(corpus, folder):
    analyzer = Analyzer(load_traces([corpus / folder], Settings()))
    found = [stored.rule for stored in collect_rules(analyzer, "python").rules]
    histories = (history for run in analyzer.traces.runs for _, history in Timeline(run).histories())
    assert bool(assert_fires_alike(found, histories)) == bool(found)


def test_a_rule_reads_as_one_short_function_at_the_top():
    source = source_of(parse_rules(PLAIN).rules[0].rule)
    first = next(node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    assert ast.get_source_segment(source, first) == (
        "def make_test_after_make_build(trigger: str, step: Step, history: History) -> Iterator[ToolCall]:\n"
        '    """After `make build` exits 0, run `make test`."""\n'
        '    if trigger == "$ make build" and step.succeeded:\n'
        '        yield ToolCall("bash", {"command": "make test"})'
    )
    assert len(source.splitlines()) < 60


def test_function_names_are_distinct_identifiers():
    def rule(rule_id, after, name):
        return Rule(rule_id, (Link((after,), (), (RuleAction(name, name, Fields(())),)),))

    found = [rule("a", "@start", "mcp__x__getUser"), rule("b", "@user", "7z"), rule("c", "@user", "列")]
    assert function_names(found) == {"a": "get_user_at_start", "b": "call_after_user", "c": "call_after_user_2"}


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text(text):
    written = lines(literal({text: [text, (text,)]}))
    assert ast.literal_eval("\n".join(written)) == {text: [text, (text,)]}
    [function] = ast.parse("\n".join(["def f():", *docstring(f"A {text}")])).body
    assert len(function.body) == 1 and ast.get_docstring(function)
    assert all(line.isascii() and len(line) <= WIDTH for line in written)


def test_the_loop_runs_what_is_due_and_hands_failures_to_the_model():
    module, ran = module_of(parse_rules(PLAIN).rules[0].rule), []

    def run_tool(tool, args):
        ran.append(args["command"])
        if len(ran) == 2:
            raise OSError("no shell")
        return "all passed"

    shortcuts = module["start"](run_tool)
    build, test = ("bash", {"command": "cd app && make build -j8"}), ("test", "bash", {"command": "make test"})
    assert shortcuts.after_user("Ship it.") == ""
    assert shortcuts.after_tools([(*build, "Exit code: 2")]) == ""
    assert shortcuts.after_tools([(*build, module["Result"]("no", is_error=True))]) == ""
    assert ran == []
    assert detach("ok" + shortcuts.after_tools([(*build, "ok")])) == ("ok", [Attached(*test, "all passed")])
    assert detach(shortcuts.after_tools([(*build, "ok")]))[1] == [Attached(*test, "OSError: no shell", failed=True)]


def test_a_poll_stops_at_its_bound():
    shortcuts = module_of(load_rules(FROZEN).rules[2].rule)["start"](lambda *_: {"job": {"state": "running"}})
    text = shortcuts.after_tools([("wait", {"query": "j1"}, {"job": {"state": "running"}})])
    assert [call.turn for call in detach(text)[1]] == list(range(1, 11))


def look_up(script, rng, number):
    name = "".join(rng.choices("mnopqrstuvwxyz", k=9))
    result = {"account": {"id": f"user-{name}", "password": "hunter2hunter2"}, "address": "1 Elm Street"}
    script.call("find_account", {"query": f"q{rng.random()}", "token": SECRET}, result)
    script.call("get_account", {"id": f"user-{name}"})
    look_up.names.append(name)


def test_the_files_are_clean_stand_alone_and_pass_their_own_tests(tmp_path):
    look_up.names = []
    analyzer = analyzer_of(tmp_path, scripts_of(look_up))
    hard = [
        Rule(
            f"hard-{n}", (Link((text,), (LineStarts(text),), (RuleAction("t", "t", Fields(((text, Const(text)),))),)),)
        )
        for n, text in enumerate(AWKWARD)
    ]
    others = [*hard, *(stored.rule for stored in load_rules(FROZEN).rules)]
    file = RuleFile((*collect_rules(analyzer, "python").rules, *map(StoredRule, others)))
    target, out = load_target("python"), tmp_path / "out"
    files = {**target.export(file, out).files, **target.tests(file, analyzer.traces.runs, out)}
    out.mkdir()
    for name, text in files.items():
        (out / name).write_text(text)

    def run(*words):
        done = subprocess.run([sys.executable, *words], cwd=out, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("-I", "-S", "tokentax_rules.py")
    run("-m", "ruff", "check", "--no-cache", "--isolated")
    run("-m", "ruff", "check", "--no-cache", "--config", ROOT / "pyproject.toml")
    run("-m", "pytest", "-q", "--disable-plugin-autoload")
    examples = files["test_tokentax_rules.py"]
    assert '"calls": []' in examples and '("get_account", {"id": ' in examples
    assert not any(private in examples for private in (SECRET, "hunter2", "Elm", *look_up.names))
    assert target.tests(file, [], out) == {"test_tokentax_rules.py": examples}
