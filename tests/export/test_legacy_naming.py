"""A file from the first release keeps matching what it matched, wherever rules run."""

from pathlib import Path

import pytest

from tests.export.hooks.test_processes import Hook
from tests.export.rule_parts import after, do, loaded, rule, shell
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import PricedTraces
from tokentax.analysis.verify import Deployment, verify_rules
from tokentax.effects import Overrides
from tokentax.engine.attach import detach
from tokentax.engine.steps import step_name
from tokentax.export import load_target
from tokentax.export.examples import RuleTester, find_examples
from tokentax.export.lint import lint_rules
from tokentax.prices import load_prices, make_bill
from tokentax.rules.file import RuleFile, StoredRule, dump_rules, parse_rules
from tokentax.runtime import Runtime
from tokentax.table.records import Action, Call, CallTable, Run, Usage

FILE = """\
version: 1
{naming}
rules:
  - id: stored
    links: {links}
"""
PWD = "do: {tool: Bash, args: {command: pwd}}"
READ = do("Read")
LAST_MAKE = "do: {tool: Bash, args: {command: {template: ['echo ', {from: result, step: $ make}]}}}"


def by_runtime(text, commands, folder):
    (folder / "rules.yaml").write_text(text)
    messages = [{"role": "user", "content": "Go"}]
    for number, command in enumerate(commands):
        call = {"type": "tool_use", "id": f"c{number}", "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": "ok"}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return Runtime(folder / "rules.yaml").next_calls(messages, ["Bash"])


def by_verify(text, commands, _):
    runs = [run_of(commands)]
    bill = make_bill(runs, load_prices())
    traces = PricedTraces(CallTable(runs), bill, Settings(), Overrides(), {"run": "task"}, [])
    [check] = verify_rules(parse_rules(text), traces, Deployment()).checks
    return check.score.fired


def run_of(commands):
    calls = []
    for command in commands:
        args = {"command": command}
        action = Action("", "Bash", step_name("Bash", args), args, "safe", "ok")
        calls.append(Call("log", None, usage=Usage(1000, 10), actions=(action,)))
    return Run("run", "test", "log", calls=(*calls, Call("log", None, usage=Usage(1000, 10))))


def export_of(target, text):
    return load_target(target).export(parse_rules(text), Path("out"))


def followed(conversation, commands):
    texts = [conversation.after_tools([("Bash", {"command": command}, "ok")]) for command in commands]
    return detach(texts[-1])[1]


def by_python(text, commands, _):
    return followed(loaded(export_of("python", text), "tokentax_rules.py").start(lambda *_: "ok"), commands)


def by_generated_test(text, commands, _):
    """As `test_tokentax_rules.py` asks, with steps of its own."""
    stub = loaded(export_of("python", text), "tokentax_rules.py")
    history = [stub.Turn([stub.Step("Bash", {"command": command}, "ok")]) for command in commands]
    return stub.due_calls(stub.RULES, history)


def by_examples(text, commands, _):
    file = parse_rules(text)
    [stored] = file.rules
    examples = find_examples([stored.rule], [run_of(commands)], file.legacy_naming)
    return any(map(RuleTester(stored.rule, file.legacy_naming).calls, examples["stored"]))


def by_program(text, commands, _):
    export = export_of("program", text)
    return followed(loaded(export, "run_programs.py").Programs(export.files["programs.py"], lambda *_: "ok"), commands)


def by_hook(text, commands, folder):
    file = parse_rules(text)
    hook = Hook(folder, *file.rules[0].rule.links, legacy_naming=file.legacy_naming)
    return [hook.bash(command, "ok") for command in commands][-1]


@pytest.mark.parametrize(
    "fires", [by_runtime, by_verify, by_python, by_generated_test, by_examples, by_program, by_hook]
)
@pytest.mark.parametrize("naming", ["", "naming: 2"])
@pytest.mark.parametrize(
    ("link", "commands", "unmarked", "marked"),
    [
        (f"after: $ make, {PWD}", ["make V=1 test"], True, False),
        (f"after: $ make, {PWD}", ["make"], True, True),
        (f"after: $ make test, {PWD}", ["make V=1 test"], True, True),
        (f"after: $ make test, {PWD}", ["make V=1 clean"], False, False),
        (f"after: $ ci, {PWD}", ["sudo -u ci make test"], True, False),
        (f"after: $ ls, when: {{previous: $ make}}, {PWD}", ["make -j 8 build", "ls"], True, False),
        (f"after: $ ls, when: {{not: {{previous: $ make build}}}}, {PWD}", ["make -j 8 build", "ls"], True, False),
        (f"after: $ ls, {LAST_MAKE}", ["make V=1 test", "ls"], True, False),
    ],
)
def test_a_file_without_the_mark_keeps_the_old_names(tmp_path, fires, naming, link, commands, unmarked, marked):
    text = FILE.format(naming=naming, links=f"{{{link}}}")
    assert bool(fires(text, commands, tmp_path)) == (marked if naming else unmarked)


@pytest.mark.parametrize("calls_of", [by_python, by_program])
def test_a_stored_chain_still_follows_its_own_call(calls_of):
    links = f"[{{after: $ ls, do: {{tool: Bash, args: {{command: make V=1 test}}}}}}, {{after: $ make, {PWD}}}]"
    calls = calls_of(FILE.format(naming="", links=links), ["ls"], None)
    assert [call.args["command"] for call in calls] == ["make V=1 test", "pwd"]


def test_a_stored_rule_keeps_the_name_of_its_function():
    text = FILE.format(naming="", links="{after: Edit, do: {tool: Bash, args: {command: make V=1 test}}}")
    assert "def make_after_edit(" in export_of("python", text).files["tokentax_rules.py"]


def test_only_new_files_with_shell_names_are_marked():
    def text(trigger, action=READ):
        return dump_rules(RuleFile((StoredRule(rule(after(trigger, action))),)))

    assert "naming: 2\n" in text("$ make")
    assert "naming: 2\n" in text("Edit", shell("pwd"))
    assert "naming" not in text("Edit")
    assert "naming" not in dump_rules(parse_rules(text("$ make").replace("naming: 2\n", "")))


@pytest.mark.parametrize(("naming", "warnings"), [("", 0), ("naming: 2", 1)])
def test_an_old_name_is_a_dead_trigger_only_in_a_marked_file(naming, warnings):
    file = parse_rules(FILE.format(naming=naming, links=f"{{after: $ nice make, {PWD}}}"))
    assert len(list(lint_rules(file))) == warnings
