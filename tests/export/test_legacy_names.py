"""A file from the first release keeps matching what it matched, and a new one only what it names, in every target."""

import pytest

from tests.export.hooks.test_processes import Hook
from tests.export.rule_parts import after, exported, loaded, rule, shell
from tokentax.engine.attach import detach
from tokentax.engine.rules import Matcher
from tokentax.engine.steps import Step, Turn
from tokentax.export.lint import lint_rules
from tokentax.rules.file import RuleFile, StoredRule, dump_rules, parse_rules

FILE = """\
version: 1
{naming}
rules:
  - id: stored
    links: {links}
"""
PWD = "do: {tool: Bash, args: {command: pwd}}"
LAST_MAKE = "do: {tool: Bash, args: {command: {template: ['echo ', {from: result, step: $ make}]}}}"


def by_matcher(stored, commands, _):
    history = [Turn([Step("Bash", {"command": command}, "ok")]) for command in commands]
    return Matcher([stored]).match(history)


def followed(conversation, commands):
    texts = [conversation.after_tools([("Bash", {"command": command}, "ok")]) for command in commands]
    return detach(texts[-1])[1]


def by_python(stored, commands, _):
    return followed(loaded(exported("python", stored), "tokentax_rules.py").start(lambda *_: "ok"), commands)


def by_program(stored, commands, _):
    export = exported("program", stored)
    return followed(loaded(export, "run_programs.py").Programs(export.files["programs.py"], lambda *_: "ok"), commands)


def by_hook(stored, commands, folder):
    hook = Hook(folder, *stored.links, legacy_names=stored.legacy_names)
    return [hook.bash(command, "ok") for command in commands][-1]


@pytest.mark.parametrize("calls_of", [by_matcher, by_python, by_program, by_hook])
@pytest.mark.parametrize("naming", ["", "naming: 2"])
@pytest.mark.parametrize(
    ("link", "commands", "fires_if_marked"),
    [
        (f"after: $ make, {PWD}", ["make V=1 test"], False),
        (f"after: $ make, {PWD}", ["make"], True),
        (f"after: $ make test, {PWD}", ["make V=1 test"], True),
        (f"after: $ ci, {PWD}", ["sudo -u ci make test"], False),
        (f"after: $ ls, when: {{previous: $ make}}, {PWD}", ["make -j 8 build", "ls"], False),
        (f"after: $ ls, {LAST_MAKE}", ["make V=1 test", "ls"], False),
    ],
)
def test_old_names_match_only_in_a_file_without_the_mark(tmp_path, calls_of, naming, link, commands, fires_if_marked):
    [stored] = parse_rules(FILE.format(naming=naming, links=f"{{{link}}}")).rules
    assert bool(calls_of(stored.rule, commands, tmp_path)) == (fires_if_marked or not naming)


@pytest.mark.parametrize("calls_of", [by_python, by_program])
def test_a_stored_chain_still_follows_its_own_call(calls_of):
    links = f"[{{after: $ ls, do: {{tool: Bash, args: {{command: make V=1 test}}}}}}, {{after: $ make, {PWD}}}]"
    [stored] = parse_rules(FILE.format(naming="", links=links)).rules
    assert [call.args["command"] for call in calls_of(stored.rule, ["ls"], None)] == ["make V=1 test", "pwd"]


def test_only_new_files_with_shell_names_are_marked():
    def text(trigger):
        return dump_rules(RuleFile((StoredRule(rule(after(trigger, shell("pwd")))),)))

    assert "naming: 2\n" in text("$ make")
    assert "naming" not in text("Edit")
    assert "naming" not in dump_rules(parse_rules(text("$ make").replace("naming: 2\n", "")))


@pytest.mark.parametrize(("naming", "warnings"), [("", 0), ("naming: 2", 1)])
def test_an_old_name_is_a_dead_trigger_only_in_a_marked_file(naming, warnings):
    file = parse_rules(FILE.format(naming=naming, links=f"{{after: $ nice make, {PWD}}}"))
    assert len(list(lint_rules(file))) == warnings
