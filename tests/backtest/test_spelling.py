import pytest
from msgspec.structs import replace

from tokentax.backtest.folders import folders_of
from tokentax.backtest.spelling import spelling_key
from tokentax.ingest.building.calls import new_action
from tokentax.table.records import Call, Run


def key(command, folder="/app", **args):
    return spelling_key("bash", {"command": command, **args}, folder)


@pytest.mark.parametrize(
    "command",
    [
        "python x.py 2>&1",
        "cd /app && python x.py",
        'cd "/app/"; python  x.py 2>&1',
        "cd . && python3 './x.py';",
        "python /app/x.py",
    ],
)
def test_spellings_of_one_command(command):
    assert key(command) == key("python x.py")


@pytest.mark.parametrize(
    ("command", "other"),
    [
        ("cd /app/api && make test", "make test"),
        ("cd api && python /app/x.py", "cd api && python x.py"),
        ("make test 2>&1 | tail", "make test | tail"),
        ("make test | tail", "make test"),
        ("make test > log 2>&1", "make test > log"),
        ("./check.sh", "check.sh"),
        ("which python3", "which python"),
        ("echo 'a  b'", "echo 'a b'"),
        ("ls '*'", "ls *"),
    ],
)
def test_different_commands(command, other):
    assert key(command) != key(other)


def test_a_folder_is_dropped_only_where_the_shell_is_known_to_be():
    assert key("ls", workdir="/app") == key("ls") != key("ls", workdir="/app/api")
    assert key("cd /app && ls", folder=None) != key("ls", folder=None)
    assert key("cd /app && ls", workdir="/tmp") != key("ls", workdir="/tmp")


def folders(*steps, **fields):
    calls = []
    for command, result in steps:
        action = replace(new_action("", "bash", {"command": command}), result=result)
        calls.append(Call("", None, actions=(action,)))
    return folders_of(Run("", "", "", calls=tuple(calls), **fields))


def test_the_folder_is_unknown_from_a_cd_that_leads_away_until_one_leads_back():
    steps = [(command, "") for command in ("cd api && ls", "ls", "cd /app && ls", "ls")]
    assert folders(*steps, project="/app") == ["/app", None, None, "/app"]


@pytest.mark.parametrize(
    ("command", "after"),
    [
        ("test -d a || cd /tmp", None),
        ("cd", None),
        ("if true; then cd /x; fi", None),
        ("cd $PART && ls", None),
        ("cd ~/shop", None),
        ('cd "/my app" && ls', "/my app"),
        ('echo "x; cd /tmp"', "/my app"),
        ("cat > x.sh <<E\ncd /tmp\nE", "/my app"),
    ],
)
def test_only_a_real_cd_moves_the_shell_and_an_unclear_one_loses_it(command, after):
    steps = [(each, "") for each in (command, "cd '/my app'", "ls")]
    assert folders(*steps, project="/my app") == ["/my app", after, "/my app"]


@pytest.mark.parametrize(
    ("steps", "fields", "start"),
    [
        ([("ls", "")], {"system": "Your working directory is `/app`."}, "/app"),
        ([("pwd", "Exit code: 0\n/app\n")], {}, "/app"),
        ([("cd api", ""), ("pwd", "/app/api")], {}, None),
        ([("cat > x.py <<E\nE", ""), ("cd /app && python x.py", "1")], {}, "/app"),
        ([("cat > /app/x.py <<E\nE", ""), ("python x.py", "1")], {}, "/app"),
        ([("cat > x.py <<E\nE", ""), ("cd /app && python x.py", "No such file or directory")], {}, None),
        ([("cd /app/api && make test", "")], {"project": "shop"}, None),
    ],
)
def test_the_starting_folder_is_what_the_log_shows(steps, fields, start):
    assert folders(*steps, **fields)[0] == start
