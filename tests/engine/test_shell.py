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
        ("make V=1 test", "make test"),
        ("make V=1 clean", "make clean"),
        ("make -j 8 build", "make build"),
        ("make -j build", "make build"),
        ("make -k CC='gcc -O2' -sC sub --jobs 4 test", "make test"),
        ("make V=1", "make"),
        ("sudo -u ci make test", "make test"),
        ("sudo -iu ci env -u CC A=1 nice -n 5 timeout -s KILL $LIMIT make test", "make test"),
        ("/usr/bin/time -f %e stdbuf -o L make test", "make test"),
        ("2>&1 >log make test", "make test"),
        ("command -v make", "command -v"),
        ("7z list a.7z", "7z list"),
        ("git --git-dir repo status", "git status"),
        ("cargo +nightly build", "cargo build"),
        ("pnpm --filter api test", "pnpm test"),
        ("npm run --silent lint", "npm run lint"),
        ("docker compose -f ci.yml up", "docker compose up"),
        ("docker run --rm -it ubuntu", "docker run"),
        ("aws --profile dev sts get-caller-identity", "aws sts get-caller-identity"),
        ("uv run --with requests pytest", "uv run pytest"),
        ("npx -p typescript tsc", "npx tsc"),
        ("python -W ignore -m pytest", "python -m pytest"),
        ("python run.py -m fast", "python"),
        ("tracker --team core list", "tracker"),
    ],
)
def test_names(command, name):
    assert command_name(command) == name


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cd x && make build -j8", "make build"),
        ("make V=1 test", "make"),
        ("make -j 8 build", "make"),
        ("sudo -u ci make test", "ci make"),
        ("pnpm --filter api test", "pnpm api"),
        ("uv run --with requests pytest && git push", "uv run && git push"),
    ],
)
def test_the_first_releases_names_stay_as_they_were(command, name):
    assert command_name(command, legacy_naming=True) == name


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


@pytest.mark.parametrize(
    ("program", "name"),
    [("/bin/zsh", "$ ls && pwd"), ("pwsh.exe", "$ ls && pwd"), ("python", "$ python"), ("./deploy.sh", "$ deploy.sh")],
)
def test_only_a_shell_is_seen_through_except_in_the_first_releases_names(program, name):
    args = {"command": [program, "-c", "ls; pwd"]}
    assert step_name("shell", args) == name
    assert step_name("shell", args, legacy_naming=True) == "$ ls && pwd"
