import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokentax.engine.shell import command_name, command_of
from tokentax.engine.steps import request_key, step_name


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("make build", "make build"),
        ("cd x && make build -j8", "make build"),
        ("make -j8 -C sub build TARGET=a 2>&1 | tail -n 20", "make build"),
        ("CI=1 timeout 60 /usr/bin/npm run test -- --watch", "npm run test"),
        ("python -m pytest tests/a.py -x", "python -m pytest"),
        ("python repro.py", "python"),
        ("git -C repo status --short", "git status"),
        ("gh pr view 12 --json title", "gh pr view"),
        ("grep -rn 'a && b; c' src", "grep"),
        ("sleep 5; curl -s localhost/health  # wait; then look", "sleep && curl"),
        ("cat > a.py <<'EOF'\nimport os; os.remove('x')\nEOF\npython a.py", "cat > && python"),
        ("sed -i 's/a/b/' x.py", "sed -i"),
        ("cd only", ""),
    ],
)
def test_names(command, name):
    assert command_name(command) == name


@given(st.text("ab <>|&;()'\"\\\n#=-EOF1", max_size=60))
def test_any_text_has_a_name(command):
    assert len(command_name(command)) < 200


def test_only_shell_tools_have_commands():
    assert command_of("Bash", {"command": "ls"}) == "ls"
    assert command_of("shell", {"command": ["bash", "-lc", "ls -l"]}) == "ls -l"
    assert step_name("str_replace_editor", {"command": "view"}) == "str_replace_editor"


def test_captions_do_not_make_another_request():
    plain = request_key("Bash", {"command": "ls"})
    assert request_key("Bash", {"description": "List", "command": "ls", "cwd": None}) == plain
    assert request_key("open_ticket", {"description": "a"}) != request_key("open_ticket", {"description": "b"})
