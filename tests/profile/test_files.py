import pytest

from tokentax.ingest.building.calls import new_action
from tokentax.profile.files import file_of

PATCH = "*** Begin Patch\n*** Update File: src/a.py\n@@\n-x\n+y\n*** End Patch"


@pytest.mark.parametrize(
    ("tool", "args", "file"),
    [
        ("Read", {"file_path": "/app/Makefile"}, "/app/Makefile"),
        ("read", {"filePath": "a.py"}, "a.py"),
        ("str_replace_editor", {"command": "view", "path": "/app/Makefile"}, "/app/Makefile"),
        ("Grep", {"pattern": "x", "path": "src/a.py"}, "src/a.py"),
        ("Grep", {"pattern": "x", "path": "src/.github"}, None),
        ("Read", {"file_path": 7}, None),
        ("apply_patch", {"input": PATCH}, "src/a.py"),
        ("apply_patch", {"input": f"{PATCH}\n*** Add File: b.py"}, None),
        ("exec_command", {"cmd": "cat a.py", "workdir": "/app"}, "/app/a.py"),
    ],
)
def test_the_file_of_a_tool(tool, args, file):
    assert file_of(new_action("1", tool, args)) == file


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("sed -n '1,80p' src/a.py", "src/a.py"),
        ("sed -n 1,80p a.py && sed -n 200,280p a.py", "a.py"),
        ("nl -ba a.py | sed -n '1,80p'", "a.py"),
        ("cd src && head -n 20 'my file.txt' 2>&1", "src/my file.txt"),
        ("cd ~/src && cat a.py", "~/src/a.py"),
        ("cd src && cat ~/a.py", "~/a.py"),
        ("tail -n +5 a.log 2>/dev/null", "a.log"),
        ("cat a.py b.py", None),
        ("cat a.py && make test", None),
        ("cat *.py", None),
        ("cat $FILE", None),
        ("cat a.py > b.py", None),
        ("git log | head -5", None),
        ("make test; cat a.py", None),
        ("cat\ta.py", "a.py"),
    ],
)
def test_the_file_of_a_command(command, file):
    assert file_of(new_action("1", "Bash", {"command": command})) == file
