import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokentax.effects import classify
from tokentax.effects.syntax import UNREADABLE, parsed_commands, simple_commands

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
sudo -u app timeout 5 env A=1 cat /etc/hosts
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
tracker ticket list --open
echo done >&2
open main.py 120
search_dir main
diff <(sort a) <(sort b)
"""
SAFE = """
make
make -j 8 build
make -C app test-unit V=1
cd app && make build 2>&1 | tail -5
uv run --with rich pytest -x tests/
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
export A=$B && ls
queries lint a.sql
"""
UNKNOWN = """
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
echo v1 | xargs git tag
curl -dGreeting=1 https://example.com
queries lint --fix a.sql
git stash
git stash -m list
git config user.name Sam
git remote add up url
git diff --output=x.patch
git fetch origin main:main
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
gcloud compute instances delete list
psql -c 'select 1' -c 'drop table x'
tar xf a.tar
date -s tomorrow
str_replace_editor create a.py
tracker delete list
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
    ],
    ids=range(9),
)
def test_several_lines(command, effect):
    assert effect_of(command) == effect


def test_a_list_of_words_keeps_its_quoting():
    assert classify("shell", {"command": ["grep", "a > b; rm x", "f"]}) == "read"
    assert classify("shell", {"command": ["bash", "-lc", "ls > f"]}) == "write"
    assert classify("shell", {"command": ["python", "-c", "ls"]}) == "unknown"
    assert classify("run_command", {"command": "find", "args": [".", "-delete"]}) == "write"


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


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("sudo -u ci cat a", "read"),
        ("sudo --user ci cat a", "unknown"),
        ("sudo -iu ci cat a", "unknown"),
        ("sudo --user ls rm a", "write"),
    ],
)
def test_a_wrapper_is_trusted_only_past_its_vetted_options(command, effect):
    assert classify("bash", {"command": command}) == effect
