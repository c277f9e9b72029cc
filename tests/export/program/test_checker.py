import json
import re
import subprocess
import sys
from textwrap import dedent, indent

import pytest

from tokentax.effects import Overrides
from tokentax.export.program.checker import check_source, verdict_text

HEAD = 'Bash = tool("Bash")\nget_order = tool("get_order")\nrefund = tool("send_refund")\n'


def program(body):
    """The body starts on line 5."""
    return f"{HEAD}def run(trigger):\n{indent(dedent(body).strip(), '    ')}\n"


def check(source, **overrides):
    return check_source(source, Overrides(**overrides))


def problems(source):
    verdict = check(source)
    assert (verdict.valid, verdict.effect) == (False, None)
    return [(problem.line, problem.reason) for problem in verdict.problems]


@pytest.mark.parametrize(
    ("body", "line", "reason"),
    [
        ("import os", 5, "an import"),
        ("from os import system", 5, "an import"),
        ("while trigger.failed:\n    pass", 5, "`while` may never end"),
        ("trigger.__class__", 5, "the attribute `__class__`"),
        ("get_order.__call__(id=1)", 5, "the attribute `__call__`"),
        ("trigger.text.format(trigger)", 5, "the method `format`"),
        ('trigger.data["items"].append(1)', 5, "the method `append`"),
        ('trigger.data["f"]()', 5, "a computed function"),
        ('eval("1")', 5, "`eval` is not a known tool"),
        ('getattr(trigger, "x")', 5, "`getattr` is not a known tool"),
        ("x = __builtins__", 5, "`__builtins__` is not a parameter"),
        ("run(trigger)", 5, "recursion"),
        ("get_order = 1", 5, "cannot be rebound"),
        ("word = 1", 5, "cannot be rebound"),
        ("for get_order in range(2):\n    pass", 5, "cannot be rebound"),
        ("look = refund", 5, "not used as a value"),
        ('look = tool("send_refund")', 5, "only at the top level"),
        ("trigger.name = 1", 5, "one plain name"),
        ('trigger.args["x"] = 1', 5, "one plain name"),
        ("a = b = 1", 5, "one plain name"),
        ("for x in trigger.data:\n    pass", 5, "needs a known bound"),
        ("for x in range(1000):\n    pass", 5, "from 0 to 100"),
        ("for x in range(trigger.exit_code):\n    pass", 5, "from 0 to 100"),
        ("for x in range(2):\n    pass\nelse:\n    pass", 5, "no `else`"),
        ("for a in range(99):\n  for b in range(99):\n    for c in range(99):\n      pass", 4, "100,000 steps"),
        ('x = "a"\nfor _ in range(60):\n    x = f"{x}{x}"', 7, "grow without end"),
        ("x = 1\nfor _ in range(60):\n    y = [x, x]\n    x = field(y)", 7, "grow without end"),
        ("x = 1\nfor _ in range(60):\n    for x in [[x, x]]:\n        pass", 7, "grow without end"),
        ("x = [1]\nx += x", 6, "augmented assignment"),
        ('x = "a" * 99', 5, "arithmetic"),
        ('x = f"{trigger.text:>999999999}"', 5, "format spec"),
        ('x = f"{trigger!r}"', 5, "conversion"),
        ('x = f"{trigger.text.__doc__}"', 5, "the attribute `__doc__`"),
        ("x = [y for y in each(trigger.data)]", 5, "comprehension"),
        ("x = lambda: 1", 5, "only at the top level"),
        ("def inner():\n    pass", 5, "only at the top level"),
        ("if (x := 1):\n    pass", 5, "`:=`"),
        ("try:\n    pass\nfinally:\n    pass", 5, "exceptions"),
        ("with trigger:\n    pass", 5, "`with`"),
        ("global Bash", 5, "its own variables"),
        ("del trigger", 5, "`del`"),
        ("yield 1", 5, "generator"),
        ("x = {1, 2}", 5, "(Set)"),
        ("x = trigger.text[1:]", 5, "an index must be"),
        ("Bash(**trigger.args)", 5, "hides a call's arguments"),
        ('Bash(command="ls", **{"command": "rm x"})', 5, "given twice"),
        ('Bash("ls")', 5, "by name"),
        ("get_order.at_most(trigger.exit_code, id=1)", 5, "from 0 to 100"),
        ("need(*trigger.data)", 5, "unpacking"),
        ("word()", 5, "`word` takes 1 positional argument"),
        ('pick("a", trigger.text)', 5, "exactly one group"),
        ('pick("(", trigger.text)', 5, "not a regular expression"),
        ("break", 5, "outside loop"),
        ("x = (", 5, "not Python"),
        ("x = 1\0", 5, "null character"),
    ],
)
def test_anything_outside_the_language_is_rejected_with_line_and_reason(body, line, reason):
    [(found_line, found)] = problems(program(body))
    assert found_line == line
    assert reason in found


@pytest.mark.parametrize(
    ("source", "line", "reason"),
    [
        ("@Bash\ndef f(trigger):\n    pass", 4, "decorator"),
        ("def f(x=refund(id=1)):\n    pass", 4, "default argument"),
        ("def f(x: refund(id=1)):\n    pass", 4, "annotation"),
        ("def f(*more):\n    pass", 4, "plain parameters"),
        ("def f(Bash):\n    pass", 4, "cannot be rebound"),
        ("def Bash():\n    pass", 4, "cannot be rebound"),
        ('get_order = tool("send_refund")', 4, "cannot be rebound"),
        ('word = tool("get_order")', 4, "cannot be rebound"),
        ('x = tool(f"a")', 4, "must be a string"),
        ("refund(id=1)", 4, "the top level holds only"),
        ("class A:\n    pass", 4, "a class"),
        ("async def f():\n    pass", 4, "asynchronous"),
        ("def f():\n    g()\ndef g():\n    f()", 5, "recursion"),
        ("def f(x):\n    pass\ndef g(x):\n    f([x, x])", 7, "could grow"),
    ],
)
def test_the_top_level_holds_only_tools_and_plain_functions(source, line, reason):
    [(found_line, found)] = problems(HEAD + source)
    assert found_line == line
    assert reason in found


def test_every_problem_is_reported_once():
    found = problems(program("import os\nif trigger.secret:\n    x = 1 + 1\n    get_order(id=x)"))
    assert [line for line, _ in found] == [5, 6, 7]


def test_another_encoding_and_endless_nesting_are_rejected():
    assert "UTF-8" in problems("# coding: utf-7\n")[0][1]
    assert check("# -*- coding: utf-8 -*-\n").valid
    assert problems(program("x = " + "not " * 5000 + "1"))


@pytest.mark.parametrize(
    ("body", "effect"),
    [
        ("pass", "read"),
        ('get_order(id=trigger.data["id"])', "read"),
        ('get_order(id=1)\nBash(command="make test")', "safe"),
        ('"""Effect: read."""\nif False:\n    refund(id=1)  # effect: read', "write"),
        ("if refund(id=1).failed:\n    pass", "write"),
        ('get_order(id=f"{refund(id=1).text}")', "write"),
        ('Bash(**{"command": "rm x"})', "write"),
        ('path = word(trigger.text)\ncommand = f"cat {path}"\nBash(command=command)', "read"),
        ('Bash(command=f"head -{word(integer(trigger.text))} log")', "read"),
        ('Bash(command=f"cat {trigger.text}")', "unknown"),
        ("Bash(command=f\"cat '{trigger.text}'\")", "unknown"),
        ('Bash(command=f"rm {trigger.text}")', "write"),
        ('Bash(command=f"git {word(trigger.text)}")', "unknown"),
        ('Bash(command=f"find . -{word(trigger.text)}")', "unknown"),
        ('Bash(command=f"PAGER={word(trigger.text)} git log")', "unknown"),
        ('Bash(command=f"echo ${word(trigger.text)}")', "unknown"),
        ('Bash(command=need(trigger.args, "command"))', "unknown"),
        ('path = word(trigger.text)\npath = trigger.text\nBash(command=f"cat {path}")', "unknown"),
        ('command = "ls"\nfor command in each(trigger.data, "*"):\n    pass\nBash(command=command)', "unknown"),
        ('get_order(sql="select 1")', "read"),
        ("get_order(sql=f\"select 1 where a = '{trigger.text}'\")", "unknown"),
        ("get_order(action=trigger.text)", "unknown"),
        ("get_order(sql_query=word(trigger.text))", "unknown"),
        ('get_order(sql=f"select a from t where id = {word(integer(trigger.text))}")', "read"),
        ('get_order(url="u", options={"method": trigger.text})', "unknown"),
        ('get_order(url="u", options=trigger.data)', "unknown"),
        ("get_order(delete=trigger.text)", "unknown"),
        ("get_order(email=trigger.text, query=trigger.text)", "read"),
    ],
)
def test_the_effect_comes_from_the_calls_as_they_stand(body, effect):
    verdict = check(program(body))
    assert (verdict.problems, verdict.effect) == ([], effect)


@pytest.mark.parametrize(
    ("command", "harmless"),
    [
        *(
            (command, False)
            for command in (
                *("X", "env X", "env X ls", "sudo X", "make X", "make test X", "make test-X", "make -C X test"),
                *("npm run X", "npx X", "python -m X", "git branch X", "git -c X status", "git fetch origin X"),
                *("gh pr X 1", "sed -n X f", "sed -n 1,Xp f", "sed s/a/X/ f", "awk X f", "uniq a X", "pytest -p X"),
                *("curl -X X https://a", "curl X", "curl -o X https://a", "psql -c 'select X'", "bash -c X"),
                "cat <<END\\nX\\nrm a\\nEND",
            )
        ),
        *((command, True) for command in ("git show X", "rg -n X src", "curl https://a/X", "bash -c 'cat X'")),
    ],
)
def test_a_plain_word_is_judged_as_any_word(command, harmless):
    filled = re.sub(r"(?<! -)X", "{word(trigger.text)}", command)
    assert check(program(f'Bash(command=f"{filled}")')).needs_review is not harmless


def test_a_guess_is_told_from_what_is_shown():
    verdict = check(program('get_order(id=1)\nBash(command="ls")\nrefund(id=1)'))
    assert [use.guessed for use in verdict.programs[0].calls] == [True, False, False]
    assert "read     get_order  (a guess from its name)\n  line 6    read     $ ls\n" in verdict_text(verdict)


def test_a_function_has_the_effect_and_the_calls_of_those_it_calls():
    source = f"{HEAD}def pay(id):\n    refund(id=id)\n    get_order(id=id)\n" + dedent("""
        def run(trigger):
            for item in each(trigger.data, "*"):
                if item:
                    pay(item)
                else:
                    get_order(id=0)
            for _ in range(3):
                get_order.at_most(3, id=1)
    """)
    found = [(each.name, each.effect, each.max_calls) for each in check(source).programs]
    assert found == [("pay", "write", 2), ("run", "write", 20 * 2 + 3)]


def test_the_users_corrections_apply():
    source = program('get_order(id=1)\nBash(command="python report.py")')
    assert (check(source).effect, check(source).needs_review) == ("unknown", True)
    assert check(source, read=["python"]).effect == "read"
    assert check(source, write=["get_*"]).effect == "write"
    marked = check(source, safe=["python"])
    assert (marked.effect, marked.needs_review) == ("unknown", False)
    assert "matches no tool or command in this file" in check(source, safe=["nope"]).warnings[0]


def test_a_correction_does_not_cover_what_a_value_could_add():
    source = program('Bash(command=f"python {trigger.text}")')
    assert check(source, read=["python"], safe=["python"]).needs_review


def tokentax_check(*words):
    return subprocess.run([sys.executable, "-m", "tokentax", "check", *words], capture_output=True, text=True)


def test_the_command_reports_a_valid_file(tmp_path):
    (path := tmp_path / "p.py").write_text(program("refund(id=1)"))
    done = tokentax_check(path)
    assert done.returncode == 0
    assert "run: write, at most 1 call\n  line 5    write    send_refund  (review)" in done.stdout
    data = json.loads(tokentax_check(path, "--format", "json", "--safe", "send_*").stdout)
    assert (data["valid"], data["effect"], data["needs_review"]) == (True, "write", False)


def test_the_command_rejects_a_file_without_running_it(tmp_path):
    (path := tmp_path / "p.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    done = tokentax_check(path)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{path}:1: the top level holds only")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), (b"\n\xff", ":2: a program must be UTF-8")])
def test_the_command_exits_2_if_it_cannot_read_the_file(tmp_path, content, cause):
    if content:
        (tmp_path / "p.py").write_bytes(content)
    done = tokentax_check(tmp_path / "p.py")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
