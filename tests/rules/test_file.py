from pathlib import Path

import pytest
from hypothesis import given, settings

from tests.rules.strategies import rules, texts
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
    Succeeded,
)
from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.engine.sources import Const, Fields, Items, Ref, Template
from tokentax.errors import TokentaxError
from tokentax.rules.file import RuleFile, StoredEvidence, StoredRule, dump_rules, load_rules, parse_rules

FROZEN = Path(__file__).parent / "fixtures" / "version-1.yaml"
PLAIN = """\
version: 1
rules:
  - id: test
    links:
      - after: $ make build
        when:
          - succeeded
        do:
          - tool: bash
            args:
              command: make test
"""


def args(**sources):
    return Fields(tuple(sources.items()))


def test_version_1_still_means_what_it_meant():
    build, orders, poll = load_rules(FROZEN).rules
    assert load_rules(FROZEN).legacy_naming
    guards = (Succeeded(), ExitCode(0), Not(LineStarts("warning:")))
    test = RuleAction("bash", "$ make test", args(command=Const("make test"), timeout=Const(60)))
    assert build == StoredRule(
        Rule("make-test-0a1b2c", (Link(("$ make build",), guards, (test,)),), "fixed", "safe"),
        True,
        "After `make build` exits 0, run `make test`.",
        "builder",
        StoredEvidence(20, 14, 14, 14, 14, 64_680, 840, 0.07308),
    )

    options = args(fields=Items((Const("id"), Const(None))), since=Const("2024-01-31"))
    find = RuleAction(
        "find_user", "find_user", args(zip=Ref("user", (), r"\b(\d{5})\b", integer=True), options=options)
    )
    note = Template(("for ", Ref("args", ("zip",), step="find_user")))
    get = RuleAction("get_order", "get_order", args(id=Ref("item", ("id",)), note=note), Ref("result", ("orders", "*")))
    command = Template(("stock show ", Ref("item")), shell=True)
    stock = RuleAction("bash", "$ stock", args(command=command), Ref("result", ("shops", 0, "stock", "*keys")))
    guards = (
        Not(Empty()),
        Not(Empty(path=("orders",))),
        HttpStatus(200),
        Not(ArgIs(0, ("zip",))),
        ItemIs(True, ("is open",)),
    )
    first = Link(("@user", "@start"), (Previous(""),), (find,))
    second = Link(("find_user",), guards, (get, stock), prefetch=True, once=True)
    assert orders == StoredRule(Rule("orders", (first, second), "prefetch", "read"), enabled=False)

    wait = RuleAction("wait", "wait", args(query=Template((Ref("args", ("query",)),), shell=True)))
    guards = (FieldIs("running", ("job", "state")), Not(Failed()))
    assert poll == StoredRule(Rule("poll", (Link(("wait",), guards, (wait,), limit=10),), "likely", "unknown"))


@settings(max_examples=80)
@given(rules(awkward=True), texts)
def test_any_rule_survives_the_file(rule, text):
    file = RuleFile((StoredRule(rule, False, text, text, StoredEvidence(9, 5, 4, 3, 2, -10, 7, -1e-07)),), "codex")
    assert parse_rules(dump_rules(file).encode().decode()) == file


def test_defaults_are_left_out_under_a_header():
    text = dump_rules(parse_rules(PLAIN))
    assert text.startswith("# Rules found by tokentax")
    assert text.endswith(PLAIN[PLAIN.index("    links:") :])


def test_a_file_may_hold_no_rules():
    assert parse_rules(dump_rules(RuleFile())) == RuleFile()


@pytest.mark.parametrize("command", ["{template: [cat, {from: result}], shell: false}", "[sh, -c, {template: [cat]}]"])
def test_a_template_in_a_command_is_a_shell_template_whatever_the_file_says(command):
    [(_, source)] = parse_rules(PLAIN.replace("make test", command)).rules[0].rule.links[0].actions[0].args.fields
    assert (source.items[2] if isinstance(source, Items) else source).shell


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("make test", "make: test", 11, "not valid YAML: mapping values are not allowed here"),
        ("make test", "make \x01", 11, "not valid YAML"),
        ("make test", "*other", 11, "aliases"),
        ("make test", "[" * 200 + "]" * 200, 11, "nested too deeply"),
        ("make test", "!!python/name:os.system x", 11, "tag"),
        ("make test", "!!int x", 11, "must be a valid int"),
        ("version: 1", "version: 2\nnew: key", 1, "this file is version 2, and this tokentax reads up to 1"),
        ("version: 1\n", "", 1, "has no `version`"),
        ("when:", "whne:", 6, "unknown key `whne`; did you mean `when`?"),
        ("succeeded", "succeded", 7, "unknown condition `succeded`; did you mean `succeeded`?"),
        ("succeeded", "exit_code: zero", 7, "`exit_code` must be a whole number, not `zero`"),
        ("succeeded", "{field: a}", 7, "goes with either `is` or `is_not`"),
        ("succeeded", "{exit_code: 0, line: a}", 7, "a list item of its own"),
        ("succeeded", "{field: a..b, is: 1}", 7, "`a..b` is not a path"),
        ("succeeded", "{field: 'a[*]', is: 1}", 7, "only works in the path of `each`"),
        ("succeeded", "{item: a, is: 1}", 7, "needs an action with `each`"),
        ("id: test", "id: my_rule", 3, "lower-case letters, digits and hyphens, not `my_rule`"),
        ("id: test", "id: test\n    enabled: maybe", 4, "`enabled` must be true or false, not `maybe`"),
        ("id: test", "id: test\n    id: again", 4, "`id` appears twice"),
        ("id: test", "id: test\n    effect: harmless", 4, "unknown effect `harmless`; use read, safe"),
        ("id: test", "id: test\n    evidence: {fired: 1, hits: 2}", 4, "cannot be more than `fired`"),
        ("        do:", "        limit: 0\n        do:", 8, "`limit` must be at least 1"),
        ("after: $ make build", "after: []", 5, "`after` is empty"),
        ("tool: bash", "tool:", 9, "`tool` must be text, not nothing"),
        ("make test", "{form: result}", 11, "needs `from`, `template` or `object`"),
        ("make test", "{from: result}", 11, "only an earlier command can be run as a command"),
        ("command: make test", "a: {from: item}", 11, "an action that has `each`"),
        ("command: make test", "a: {from: user}", 11, "needs a `pattern`"),
        ("command: make test", "a: {from: user, pattern: '(a'}", 11, "not a valid regular expression: missing )"),
        ("command: make test", "a: {from: user, pattern: (a)(b)}", 11, "exactly one group"),
        ("make test\n", "make test\n" + PLAIN.partition("rules:\n")[2], 12, "`test` is already used on line 3"),
        (PLAIN, "", 1, "the file is empty"),
        (PLAIN, "- a", 1, "the file must be a mapping, not a list"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(old, new, line, cause):
    with pytest.raises(TokentaxError, match=f"^rules.yaml:{line}: ") as error:
        parse_rules(PLAIN.replace(old, new))
    assert cause in str(error.value)


def test_a_file_that_cannot_be_read(tmp_path):
    with pytest.raises(TokentaxError, match="cannot read the rules file: no such file"):
        load_rules(tmp_path / "missing")
    (tmp_path / "latin").write_bytes(b"version: 1\n# caf\xe9\n")
    with pytest.raises(TokentaxError, match="latin:2: a rules file must be UTF-8"):
        load_rules(tmp_path / "latin")
