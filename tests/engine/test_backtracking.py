"""Patterns that could stall are refused where they are loaded, and never run on a text that would stall them."""

import json

import pytest

from tests.rules.test_file import PLAIN
from tokentax.effects import Overrides
from tokentax.engine.backtracking import stall_cause, stalls_on
from tokentax.engine.values import NoValue, pick, pick_all
from tokentax.errors import TokentaxError
from tokentax.export.program.checker import check_source
from tokentax.export.program.runner import Programs
from tokentax.rules.file import parse_rules

NESTED = r"((?:\w+ ?)+) is"
STALLING = [
    *(NESTED, r"(a+)+$", r"(a*)*b", r"^(\d+)*x", r"((?:\w+\s*)+):", r"((?:.*,)+)x", r"((?:x+x+)+)y", r"((?:_+?)+?)\b!"),
    *(
        r"(a|a)*b",
        r"(a|aa)+$",
        r"((?:a|ab|b)*)c",
        r"(\w|\d\d)+!",
        r'"((?:\\.|[^"])*)"',
        r"(?i)(ab|AB)+c",
        r"(?s)(.|\n)*x",
    ),
    *(
        r"((?:\d{1,3},?)+)x",
        r"((?:\w{1,20} ?){1,20})!",
        r"((?:\w+ ?){30})!",
        r"((?:a?){40}a{40})",
        "(" + "a?" * 40 + ")b",
    ),
    *(r"(?=(?:\w+ ?)+!)(\w)", r"(a)(?:(?:\w+ ?)+!)?", r"(?>(\w+ ?)+!)", r"(\w+)*\1!", r"(a)?(?(1)(?:b+)+c|d)"),
    *(r"((?:[\u0430-\u044f]+[\u0440-\u0450]?)+)!", r"(?x) ( (?: \w+ [ ]? )+ ) !", r"((?:a{2,3})+)b"),
    *(r"(.*)a.*b.*c.*d", r"(.*?)a.*?b.*?c", r"(.*).*.*.*=", r"^(.+).+.+.+.+x", r"(.{0,999}).{0,999}.{0,999}.{0,999}x"),
]
MINED = [
    *(r"(?<![\w.+-])([\w.+-]+@[\w-]+(?:\.[\w-]+)+)", r"\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b"),
    *(
        r"(https?://[^\s<>\"')]*[\w/])",
        r"\b(\d{4}-\d\d-\d\d)\b",
        r"\b([A-Z][a-z]+) [A-Z][a-z]+\b",
        r"\b([0-9a-f]{200})\b",
    ),
    *(r"(?<![\w./-])([\w.-]*(?:/[\w.-]*\w)+)", r"(?m)^(\S.*\S)[ \t\r]*$", r"(?m)^([\w#@/.+-]*\w)", r'"([^"\n]+)"'),
    *(r"(?<![\w./-])([\w./-]+\.py)\b", r"\b([a-z]+_[a-z]+_\d+[A-Z]+\d+)\b", r"#([\w#@/.+-]*\w)", r"\bid: (\d+)"),
    *(r"(?<![\w-])([\w-]+) failed\b", r"\b(ord_[A-Za-z0-9]+)\b"),
]
HAND_WRITTEN = [
    *(r"(\w+(?: \w+)*) is", r"(\d+(?:\.\d+)*)", r"(\d{1,3}(?:,\d{3})*)", r"((?:\d{1,3}\.){3}\d{1,3})", r"((?:\d\d)+)x"),
    *(r'"((?:\\.|[^"\\])*)"', r"((?:ab|ac)+)d", r"((?:\w+ ?)+)", r"((?:\w++ ?)+) is", r"((?:(?>\w+) ?)+) is"),
    *(
        r"^\s*(.*?)\s*$",
        r"name:\s*(.+?)\s*$",
        r".*id=(\d+).*",
        r"Order.*?(\d+) items",
        r"(\S+@\S+\.\S+)",
        r"<b>(.*?)</b>",
    ),
    *(r"\b(\w+)\s+\1\b", r"((?:(?!END).)*)END", r"(?=.*\d)(?=.*[a-z])(\w{8,})", r"((?:\d[ -]?){13,19})", r"a(.*)b.*c"),
    r"(?i:\bmy name is|\bI(?:'m| am))[^.\n]{0,40}?\b([A-Z][a-z]{1,20}) [A-Z][a-z'-]{1,30}(?![\w@])",
    "(" + "|".join(f"{number * 7919:x}-shop" for number in range(200)) + ")",
]
RECORDS = json.dumps([{"id": number, "note": f"Order of {number} items"} for number in range(1400)])


@pytest.mark.parametrize("pattern", STALLING)
def test_a_pattern_that_reads_text_in_too_many_ways_is_unfit(pattern):
    assert "could stall the agent" in stall_cause(pattern)


@pytest.mark.parametrize("pattern", HAND_WRITTEN, ids=range(len(HAND_WRITTEN)))
def test_a_harmless_pattern_is_fit(pattern):
    assert stall_cause(pattern) is None


@pytest.mark.parametrize("pattern", MINED)
def test_what_the_first_release_mined_runs_on_the_longest_result(pattern):
    assert stall_cause(pattern) is None
    assert not stalls_on(pattern, RECORDS)
    assert not any(stalls_on(pattern, letter * 2000) for letter in "aA1 /.#")


@pytest.mark.parametrize(
    ("pattern", "stalls"),
    [(r'"note": "(.*?)"', False), (r"(.+)", False), (r"^(.*)x", False), (r"(.*)x", True), (r"(\w)(?:.*x)?", True)],
)
def test_one_long_line_may_be_scanned_from_a_few_places_but_not_from_all(pattern, stalls):
    assert stall_cause(pattern) is None
    assert stalls_on(pattern, RECORDS) == stalls


@pytest.mark.parametrize("pattern", ["(((?:a{60}){60}){60})", "(?:" * 400 + "(a)" + ")+" * 400], ids=["long", "deep"])
def test_a_pattern_that_is_too_much_to_work_out_is_unfit(pattern):
    assert "too intricate" in stall_cause(pattern)


def test_a_pattern_that_is_slow_only_on_some_texts_is_not_run_on_those():
    pattern, hostile = r"Order.*?(\d+) items", json.dumps(["Order " * 5000 + "1" * 30_000])
    assert pick(pattern, "Order of 12 items") == "12"
    assert pick(pattern, RECORDS) == "0"
    with pytest.raises(NoValue, match="could stall"):
        pick(pattern, hostile, "Order of 12 items")
    assert pick_all(pattern, "Order of 12 items", hostile) == []


def test_a_rules_file_is_refused_with_the_line_and_the_cause():
    text = PLAIN.replace(
        "command: make test", f"name:\n                from: user\n                pattern: '{NESTED}'"
    )
    with pytest.raises(TokentaxError, match=r"^rules.yaml:13: `pattern` could stall the agent.*`\[\^,\]\*,`$"):
        parse_rules(text)


def test_a_program_is_rejected_and_would_not_stall_the_runner():
    source = f'get = tool("get")\ndef f(trigger):\n    get(name=said(r"{NESTED}"))\n'
    [problem] = check_source(source, Overrides()).problems
    assert problem.line == 3 and problem.reason.startswith("the pattern could stall the agent")
    assert Programs(source, lambda tool, args: "ok").after_user("Ann is here") == ""
