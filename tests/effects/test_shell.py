import shlex
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokentax.effects import classify
from tokentax.effects.programs import usage_of
from tokentax.effects.syntax import UNREADABLE, parsed_commands, simple_commands
from tokentax.table.records import HARMLESS

READS = r"""
ls -la src
cd app && grep -rn "a > b" . | head -20
cat a.txt 2>/dev/null || echo 'rm -rf x'
sed -n '10,40p' main.py
sed -e 's/a/b/g' -e '/^#/d' main.py
awk '$3 > 5 {print $1 " > " $2}' data.txt
find . -name '*.py' -exec grep -l main {} \;
find . -type f | xargs -I {} wc -l {}
for f in $(git ls-files); do wc -l "$f"; done
if [ -f a ]; then cat a; fi
[[ a > b ]] && ls
while ! curl -sf localhost:8080/health; do sleep 2; done
sleep 30
sudo -u app timeout 5 env LC_ALL=C cat /etc/hosts
bash -lc 'git status --short && git diff'
/usr/bin/git -C repo log --oneline -5
git branch -a
git branch --contains abc123
git config user.name
git stash list
git remote -v
curl -sS -H 'Accept: text/html' https://example.com
curl -G -d q=1 -o /dev/null https://example.com
wget -qO- https://example.com
gh pr view 12 --json title
gh run list --limit 3
gh api repos/a/b/issues -X GET -f state=open
gh api graphql -f query='{ viewer { login } }'
kubectl -n shop get pods
docker compose ps
aws ec2 describe-instances
gcloud compute instances list
psql -c 'select count(*) from users'
sqlite3 app.db .tables
tar tzf a.tgz
pip3 list
python3.12 --version
command -v rm
echo done >&2
open main.py 120
search_dir main
diff <(sort a) <(sort b)
git diff HEAD~1 -- src "$f"
git --no-pager show stash@{0}
GIT_PAGER=cat git log -5 --format=%h
grep -rn --include=*.py "end$" *
rg -n -- --force src/*.py
sed -n -e 1p -e '$p' main.py
sed 's/[^/]*$//' paths.txt
cut -d$'\t' -f2 "${file%.gz}"
n=$(ls | wc -l); echo "--- $n ---"
set -euo pipefail; find "$HOME/src" -mtime -7 -exec wc -l {} +
while IFS= read -r line; do echo "$line"; done < a.txt
psql -Atc '\dt' shop
"""
SAFE = """
make
make -j 8 build
make -C app test-unit V=1
cd app && make build 2>&1 | tail -5
uv run --with pytest-cov pytest -x tests/
python -m pytest -q
.venv/bin/python -m mypy .
source .venv/bin/activate && ruff check .
ruff format --check .
npm run test:unit
npm test
npx tsc --noEmit
cargo +nightly clippy
go test ./...
./gradlew build
cmake --build out
git fetch origin
python3 -bb -m pytest
export CI=1 && make test
RUST_BACKTRACE=1 cargo test --workspace -- --nocapture
cargo fmt --all -- --check
make -j$(nproc) build
pytest -p no:cacheprovider -k 'a or b' --tb=short
npm test -- --runInBand
pnpm --filter web exec tsc --noEmit
node_modules/.bin/eslint src
mvn -q test
gcc -std=c11 -Wall -O2 -o app main.c
"""
UNKNOWN = r"""
echo v1 | xargs git tag
python fix.py
python -c 'print(1)'
python -m test
./test
./scripts/ls
bin/cat x
bash release.sh
cat x | sh
$TOOL list
make docker
make test-prod-db
make -f release.mk
npm run dev
ssh host ls
open Mail.app
echo 'unclosed
ls ((
sed 's/a/b/w out' f
sed -n '1e date' f
sed "$SCRIPT" f
awk '{print > "out"}' f
awk 'BEGIN {system("x")}'
ls() { true; }; ls
tracker list --prune
tracker list clear
eval "$X"
env -S 'python x'
psql -f change.sql
dropdb logs
supervisorctl status
tracker ticket list
tracker --help
gcloud compute instances delete list
npx rimraf dist logs
npx ls
npx -p other tsc
uvx cat a
python -m ls
python pytest -m fast
uv run --with anything pytest
/tmp/x/git status
/opt/x/bin/ls
.venv/bin/ls
node_modules/.bin/git status
/tmp/gradlew build
bundle
just
yarn
npm audit fix
GIT_EXTERNAL_DIFF=./x.sh git diff
LD_PRELOAD=./x.so ls
LD_PRELOAD=./x.so ls $a
PAGER=./x.sh git log
PATH=.; ls
PATH=$(pwd); ls
https_proxy=http://x; curl https://example.com
export PATH=.:$PATH && ls
declare -x A=1; ls
for PATH in .; do ls; done
read PATH; ls
printf -v PATH .; ls
echo ${PATH:=.}; ls
((PATH=1)); ls
echo $((x))
echo "${x@P}"
[[ $x -eq 1 ]]
env LANG=$x ls
env x=$y
env -i ls
sudo -iu ci cat a
sudo --chdir / ls
time -o out ls
git -c core.fsmonitor=./x.sh status
git -c core.pager=./x.sh log
git --exec-path=. status
git diff --ext-diff
git diff --output=x.patch
git grep -O./x.sh main
git fetch origin main:main
git fetch --upload-pack=./x.sh origin
git config edit
git stash -m list
git log $range
git log "$range"
git -C a* status
sort --compress-program=./x.sh big
sed --in-pl s/a/b/ f
sed -n -e p -e 'w out' f
sed 's/[/]/x/w f/' a
sed s/a/b/e f
sed -n "${line}p" f
rg --pre ./x.sh main
rg main *
find . $'-delete'
find . {-delete,-print}
find . -fprint out
find . -exec sh -c 'cat {}' \;
uniq a*
ls | xargs sort
ls | xargs -I cat cat
bash -c "cat $f"
bash ls -c pwd
awk '/"/ {print > "out"} /"/' f
awk '{"date" | getline d}' f
awk -f prog.awk f
tar tf a.tar --to-command=./x.sh
tar -tf host:a.tar
curl --req DELETE http://example.com/x
curl -K options https://example.com
curl -H 'X-HTTP-Method-Override: DELETE' https://example.com
curl gopher://localhost:6379/_FLUSHALL
curl "$url"
gh api graphql -F query=@q.graphql
psql -c 'select purge_old_rows()'
psql -c '\lo_import a'
psql -Uabc
sqlite3 app.db
make --file=deploy.mk
make test SHELL=./x.sh
make test CC=./x.sh
go test -exec ./x.sh
go test -overlay=x.json
pytest -p plugin
pytest @options
cargo --config build.rustc=\"./x.sh\" build
gcc -o /usr/bin/ls main.c
"""
WRITES = r"""
rm -rf build
ls; rm x
ls & rm x
ls > files.txt
ls >> files.txt 2>&1
ls &> files.txt
ls >/dev/null.txt
(ls; pwd) > files.txt
echo "$(rm x)"
echo `rm x`
X=$(rm x) ls
cat <(rm x)
'rm' x
\rm x
ls | tee out.txt
ls | xargs -n 1 rm
for f in *; do mv "$f" old; done
sed -i s/a/b/ f
sed -Ei.bak s/a/b/ f
sed s/a/b/ f --in-place
sort -o f f
uniq a b
find . -delete
find . 2>/dev/null -delete
ls && find . 2>/dev/null -delete
find . -exec ls {} \; -exec rm {} +
sudo sh -c "ls && touch x"
make deploy
make test deploy
make -j deploy
make build-and-push
make clean
cmake --build out --target install
npm run lint -- --fix
npm run lint:fix
npm install
npx jest -u
ruff check --fix .
ruff format .
cargo fmt
go get example.com/x
docker build --push .
git branch -D old
git branch new
git tag v1
curl -dGreeting=1 https://example.com
git stash
git config user.name Sam
git remote add up url
curl -X POST https://example.com
curl -sXDELETE https://example.com
curl --request=PUT https://example.com
curl -d a=1 https://example.com
curl -sLo out https://example.com
wget https://example.com
gh api repos/a/b/issues -f title=x
gh api graphql -f query='mutation { x }'
gh pr merge 3
gh label create list
gh workflow run ci
kubectl rollout restart deploy/x
psql -c 'select 1' -c 'drop table x'
tar xf a.tar
date -s tomorrow
str_replace_editor create a.py
sudo --user ls rm a
helm upgrade search ./chart
pnpm -F search publish
kubectl --cluster top delete pod x
command rm -v x
sort -ro f f
xxd -ps in out
find . -exec sort + -o f \;
ls | tee -
black .
black --exclude --check .
"""
CASES = [
    (command, effect)
    for effect, commands in {"read": READS, "safe": SAFE, "unknown": UNKNOWN, "write": WRITES}.items()
    for command in commands.strip().splitlines()
]


def effect_of(command):
    return classify("Bash", {"command": command})


@pytest.mark.parametrize(("command", "effect"), CASES)
def test_commands(command, effect):
    assert effect_of(command) == effect


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("cat <<'EOF'\nrm x\n$(rm y)\nEOF", "read"),
        ("cat <<'EOF' > a.py\nprint(1)\nEOF", "write"),
        ("cat > a.py <<'EOF'\n" + "print(1)\n" * 50_000 + "EOF", "write"),
        ("cat <<'EOF'\na\nEOF\nrm x\ncat <<'EOF'\nb\nEOF", "write"),
        ("cat <<EOF\n$(rm y)\nEOF", "write"),
        ("cat <<EOF\n`rm y`\nEOF", "unknown"),
        ("python - <<'EOF'\nprint(1)\nEOF", "unknown"),
        ("ls # rm x\npwd", "read"),
        ("find . \\\n  -delete", "write"),
        ("sort -r\\\no f f", "unknown"),
    ],
    ids=range(10),
)
def test_several_lines(command, effect):
    assert effect_of(command) == effect


def test_a_list_of_words_keeps_its_quoting():
    assert classify("shell", {"command": ["grep", "a > b; rm x", "f"]}) == "read"
    assert classify("shell", {"command": ["bash", "-lc", "ls > f"]}) == "write"
    assert classify("shell", {"command": ["python", "-c", "ls"]}) == "unknown"
    assert classify("run_command", {"command": "find", "args": [".", "-delete"]}) == "write"
    assert classify("run_command", {"command": ["find"], "args": ". -delete"}) == "write"


def test_a_shell_tools_other_arguments_can_steer_its_command():
    assert classify("exec_command", {"cmd": "ls", "shell": "/bin/bash", "env": {}}) == "read"
    assert classify("exec_command", {"cmd": "ls", "shell": "./x.sh"}) == "unknown"
    assert classify("exec_command", {"cmd": "ls", "env": {"LD_PRELOAD": "./x.so"}}) == "unknown"


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "$(" * 3000 + "x" + ")" * 3000,
        "( " * 4000 + "x" + " )" * 4000,
        "sudo " * 5000 + "ls",
        "find . -exec " * 1000 + "ls",
        "ls; " * 500_000,
        "'" * 9999,
        "\ud83d $(\0)",
    ],
    ids=range(7),
)
def test_huge_and_broken_commands_are_unknown(command):
    assert effect_of(command) == "unknown"


@given(st.sampled_from(CASES), st.sampled_from(["{}; rm x", "rm x && {}", "{}\nrm x", "echo $({}; rm x)"]))
@settings(max_examples=300)
def test_no_company_makes_a_write_harmless(case, template):
    assert effect_of(template.format(case[0])) in ("write", "unknown")


@given(st.lists(st.sampled_from([*" ;|\n", " && ", " ls", " -x", " a", " 'b c;'", ' "d|e"', " 2>&1 "]), max_size=12))
@settings(max_examples=300)
def test_the_short_cut_agrees_with_the_grammar(pieces):
    line = "ls" + "".join(pieces).replace("\n", ";")
    parsed = [words for words in parsed_commands(line) if words]
    if parsed != [UNREADABLE]:
        assert sorted(words for words in simple_commands(line) if words) == sorted(parsed)


def test_plain_commands_do_not_load_the_parser():
    code = (
        "import sys; from tokentax.effects import classify;"
        "classify('bash', {'command': 'cd a && ls | wc'}); assert 'tree_sitter' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def listed(name=""):
    """Every program and subcommand of the table."""
    for branch in usage_of(name).branches.values():
        yield branch
        yield from listed(branch)


def harmless_commands():
    """The words of each harmless simple command above, and of each entry of the table that is harmless as it stands."""
    lines = [command for command, effect in CASES if effect in HARMLESS and not set(command) & set(";|&<>$*")]
    return [shlex.split(line) for line in [*lines, *listed()] if effect_of(shlex.join(shlex.split(line))) in HARMLESS]


HARMLESS_COMMANDS = harmless_commands()
MADE_UP = st.text("abcdefghijklmnopqrstuvwxyz", min_size=1, max_size=6).map("zq{}".format)


@given(st.sampled_from(HARMLESS_COMMANDS), MADE_UP, st.sampled_from(["--{}", "--{}=1", "--{} 1", "'--{}'"]), st.data())
@settings(max_examples=600, derandomize=True)
def test_an_unknown_option_never_leaves_a_command_harmless(words, name, spelling, data):
    # Right after an option, the new word could be that option's value.
    places = [index for index in range(1, len(words) + 1) if not words[index - 1].startswith("-")]
    place = data.draw(st.sampled_from(places))
    command = " ".join([shlex.join(words[:place]), spelling.format(name), shlex.join(words[place:])])
    assert effect_of(command) not in HARMLESS


@given(
    st.sampled_from(HARMLESS_COMMANDS),
    MADE_UP,
    st.sampled_from(
        [
            *("{NAME}=1 {}", "{name}=1 {}", "LANG=C {NAME}=$x {}", "env {NAME}=1 {}", "export {name}=1; {}"),
            *("{NAME}=1; {}", "{name} {}", "./{name} {}", "timeout 5 {name} {}", "sudo --{name} {}", "{name}/{}"),
        ]
    ),
)
@settings(max_examples=600, derandomize=True)
def test_an_unknown_variable_or_wrapper_never_leaves_a_command_harmless(words, name, template):
    assert effect_of(template.format(shlex.join(words), name=name, NAME=name.upper())) not in HARMLESS


def test_no_listed_command_takes_an_unknown_letter_or_a_shortened_option():
    assert len(HARMLESS_COMMANDS) > 400
    for name in listed():
        options = usage_of(name).options
        letters = [f"-{letter}" for letter in "JKYZ" if letter not in options]
        shortened = [
            option[:-1] for option in options if len(option) > 5 and option[:-1] not in (*options, "--version")
        ]
        for option in letters + shortened:
            assert effect_of(f"{name} {option}") not in HARMLESS, (name, option)
