import pytest

from tokentax.effects import Overrides
from tokentax.ingest.building.calls import new_action
from tokentax.table.records import Action, Call, Run


def applied(overrides, *steps):
    """The effects and the warnings. A step that starts with `$ ` is a shell command."""
    actions = [
        new_action("", "bash", {"command": step[2:]}) if step.startswith("$ ") else new_action("", step, {})
        for step in steps
    ]
    runs = [Run("r", "test", "log", calls=[Call("log", 1, actions=actions)])]
    return [action.effect for action in overrides.apply(runs)[0].all_actions()], overrides.unmatched(
        runs[0].all_actions()
    )


def test_write_wins_over_read():
    overrides = Overrides(read=("crm_*",), write=("crm_touch", "git status"))
    assert applied(overrides, "crm_ask", "crm_touch", "$ ls && git status", "$ ls") == (
        ["read", "write", "write", "read"],
        [],
    )


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("python report.py", "read"),
        ("cd x && python3 report.py | head && ls", "read"),
        ("python report.py && make test", "safe"),
        ("python report.py && rm x", "write"),
        ("python report.py | xargs rm", "write"),
        ("python report.py > out", "write"),
        ("python report.py; ls; pwd; rm x", "write"),
    ],
)
def test_read_covers_only_the_commands_that_it_names(command, effect):
    assert applied(Overrides(read=("python*",)), f"$ {command}") == ([effect], [])


def test_a_glob_can_name_a_whole_compound():
    assert applied(Overrides(read=("foo && bar",)), "$ foo && bar", "$ foo")[0] == ["read", "unknown"]


def test_safe_changes_no_effect():
    assert applied(Overrides(safe=("*",)), "send_mail", "get_mail") == (["write", "read"], [])


@pytest.mark.parametrize(
    ("glob", "name", "marked"),
    [
        ("bash", "$ rm", True),
        ("make deploy", "$ make deploy", True),
        ("$ make deploy", "$ make deploy", True),
        ("make deploy", "$ make clean", False),
        ("python*", "$ python3", True),
        ("python*", "$ make build && python && git status", True),
        ("python*", "$ pytest && python", True),
        ("python*", "$ python && rm", False),
        ("python*", "$ python && curl", False),
        ("python*", "$ python && git branch", False),
        ("python*", "$ python && ruff check", False),
        ("python*", "$ ls", False),
        ("python && rm", "$ python && rm", True),
    ],
)
def test_marks_safe(glob, name, marked):
    assert Overrides(safe=(glob,)).marks_safe(Action("", "bash", name, {}, "unknown")) is marked


def test_a_glob_that_matches_nothing_is_reported_with_the_closest_name():
    _, warnings = applied(Overrides(safe=("make deplyo",), write=("zzz",)), "$ make deploy", "get_mail")
    assert warnings == [
        "--safe 'make deplyo' matches no tool or command in these runs. The closest is 'make deploy'.",
        "--write 'zzz' matches no tool or command in these runs.",
    ]


@pytest.mark.parametrize("glob", ["make", "make deploy"])
def test_a_glob_may_use_the_name_that_the_first_release_gave(glob):
    assert Overrides(safe=(glob,)).marks_safe(
        Action("", "bash", "$ make deploy", {"command": "make V=1 deploy"}, "write")
    )
    assert applied(Overrides(read=(glob,)), "$ make V=1 deploy") == (["read"], [])


def test_a_write_glob_keeps_its_commands():
    assert applied(Overrides(write=("make",)), "$ make V=1 test", "$ make test") == (["write", "safe"], [])
