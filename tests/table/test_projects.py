"""Projects and their files, in synthetic runs and logs."""

import pytest

from tests.ingest.readers.claude import logs as claude
from tests.ingest.readers.codex import logs as codex
from tests.ingest.readers.jsonl import read_logs
from tokentax.ingest.selection import Selection, select
from tokentax.table.projects import Projects
from tokentax.table.records import Run
from tokentax.table.worktrees import repository_name

SHOP = "/home/ann/src/shop"
POOLED = "/home/ann/.codex/worktrees/1a2b/shop"
REMOTE = "github.com/acme/shop"
OTHER = "github.com/rival/shop"


def runs_in(*places):
    """Each place is a folder, or a folder and its remote."""
    pairs = [place if isinstance(place, tuple) else (place, None) for place in places]
    return [Run(str(n), "h", "f", project=folder, repository=remote) for n, (folder, remote) in enumerate(pairs)]


def names(runs):
    return list(map(Projects(runs).of, runs))


@pytest.mark.parametrize(
    "worktree",
    [
        f"{SHOP}/.claude/worktrees/a",
        f"{SHOP}/.claude/worktrees/a/.claude/worktrees/b",
        f"{SHOP}/.worktrees/fix",
        f"{SHOP}/.worktrees/fix/login",
        f"{SHOP}.worktrees/a",
        f"{SHOP}-wt/a",
        f"{SHOP}/.conductor/oslo",
        POOLED,
        "/home/ann/.cursor/worktrees/shop/xyz",
        "/home/ann/.claude-worktrees/shop/calm-bohr",
        "/home/ann/conductor/workspaces/shop/oslo",
    ],
)
def test_a_worktree_is_its_main_checkouts_project(worktree):
    main, other = runs = runs_in(SHOP, worktree)
    projects = Projects(runs)
    assert names(runs) == [SHOP, SHOP]
    spellings = ["app/a.py", "./app/../app/a.py", f"{worktree}/app/a.py", f"{SHOP}/app/a.py", "~/src/shop/app/a.py"]
    assert {projects.file(run, path) for run in (main, other) for path in spellings} == {"app/a.py"}


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        ([f"{SHOP}/.claude/worktrees/a/web", f"{SHOP}/api"], [SHOP] * 2),
        ([(f"{SHOP}-fix", REMOTE), (f"{SHOP}/web", REMOTE), (POOLED, REMOTE)], [SHOP] * 3),
        ([(POOLED, REMOTE), SHOP], [SHOP] * 2),
        ([(POOLED, REMOTE), (POOLED.replace("1a2b", "3c"), REMOTE)], [REMOTE] * 2),
        ([POOLED, POOLED.replace("1a2b", "3c")], ["/home/ann/.codex/worktrees/shop"] * 2),
        ([(POOLED, OTHER), (SHOP, REMOTE)], [OTHER, SHOP]),
        ([(POOLED, OTHER), (POOLED.replace("1a2b", "3c"), REMOTE), SHOP], [OTHER, REMOTE, SHOP]),
        ([POOLED, SHOP, "/srv/shop"], ["/home/ann/.codex/worktrees/shop", SHOP, "/srv/shop"]),
        ([POOLED, "/home/bob/shop"], ["/home/ann/.codex/worktrees/shop", "/home/bob/shop"]),
        ([(SHOP, REMOTE), (f"{SHOP}/vendor/lib/src", "github.com/x/lib")], [SHOP, f"{SHOP}/vendor/lib"]),
        ([None, "checkout-service"], [None, "checkout-service"]),
    ],
)
def test_what_the_evidence_joins(places, expected):
    assert names(runs_in(*places)) == expected
    assert names(runs_in(*reversed(places))) == expected[::-1]


@pytest.mark.parametrize(
    "places",
    [
        [SHOP, "/home/ann/old/shop", f"{SHOP}-admin"],
        ["/", "/home/ann", "/home/ann/src", SHOP],
        [("/home/ann", "github.com/ann/dotfiles"), SHOP],
        ["/home/ann/src/.worktrees/a", SHOP, "/home/ann/src/blog"],
        ["/srv/git-worktrees/a", "/srv/git-worktrees/b"],
        [("/app", REMOTE), ("/app", OTHER), ("/srv/one", REMOTE), ("/srv/two", OTHER)],
    ],
)
def test_unrelated_folders_stay_apart(places):
    runs = runs_in(*places)
    assert names(runs) == [run.project for run in runs]


def test_a_subagent_is_in_its_parents_project_unless_it_is_in_another_repository():
    folders = [None, f"{SHOP}/web", "/tmp/a", "/srv/blog/.claude/worktrees/a"]
    subagents = [Run(f"s{n}", "h", "f", parent_id="0", project=folder) for n, folder in enumerate(folders)]
    runs = runs_in(SHOP) + subagents
    assert names(runs) == [SHOP] * 4 + ["/srv/blog"]
    assert [Projects(runs).file(run, "a.py") for run in subagents[:2]] == ["shop/a.py", "shop/web/a.py"]


def test_windows_paths():
    runs = runs_in(r"C:\src\shop", r"c:\src\shop\.claude\worktrees\a", r"C:\Users\ann\.codex\worktrees\1a\shop")
    assert names(runs) == [r"C:\src\shop"] * 3
    paths = [r"app\a.py", "app/a.py", r"c:\src\shop\app\a.py", r"\\?\C:\src\shop\app\a.py", "/c/src/shop/app/a.py"]
    assert {Projects(runs).file(run, path) for run in runs for path in paths} == {"app/a.py"}


def test_files_of_several_projects():
    runs = runs_in(SHOP, "/srv/api", "/opt/api", POOLED, None)
    files = {
        "a.py": "shop/a.py",
        f"{SHOP}/.claude/worktrees/unvisited/a.py": "shop/a.py",
        "/home/ann/.codex/worktrees/unvisited/shop/a.py": "shop/a.py",
        "/srv/api/a.py": "/srv/api/a.py",
        "/opt/api/a.py": "/opt/api/a.py",
        "../notes.md": "/home/ann/src/notes.md",
    }
    projects = Projects(runs)
    assert {path: projects.file(runs[0], path) for path in files} == files
    assert projects.file(runs[-1], "./a.py") == "a.py"


@pytest.mark.parametrize(
    "url",
    [
        "https://ann:secret@github.com/Acme/shop.git",
        "git@github.com:acme/shop.git",
        "ssh://git@github.com:22/acme/shop/",
        "https://github.com/acme/shop?token=secret",
    ],
)
def test_a_remote_has_one_name(url):
    assert repository_name(url) == REMOTE


def test_logs_give_the_evidence_for_sibling_folders(tmp_path):
    def thread(name, folder, git):
        lines = codex.rollout(name, codex.message("assistant", name), codex.counted(100, 100), git=git)
        lines[0]["payload"]["cwd"] = folder
        return lines

    def state(session):
        return {"type": "worktree-state", "sessionId": "s", "worktreeSession": session}

    git = {"repository_url": "git@github.com:acme/shop.git"}
    entered = state({"originalCwd": SHOP, "worktreePath": "/tmp/b"})
    transcript = claude.transcript(claude.reply("m", claude.usage(10, 1)), cwd="/tmp/b")
    logs = {"a": thread("a", SHOP, git), "b": thread("b", "/tmp/a", git), "c": thread("c", "/tmp/c", 7)}
    runs = read_logs(tmp_path, **logs, d=[*transcript, entered, state(None)]).runs
    found = dict(zip([run.project for run in runs], names(runs), strict=True))
    assert found == {SHOP: SHOP, "/tmp/a": SHOP, "/tmp/b": SHOP, "/tmp/c": "/tmp/c"}


@pytest.mark.parametrize(("text", "ids"), [("src/Shop/", ["0", "1"]), ("1a2b", ["1"]), (r"src\blog", ["2"])])
def test_selecting_a_project_selects_its_worktrees(text, ids):
    runs = runs_in(SHOP, POOLED, r"C:\src\blog")
    assert [run.id for run in select(runs, Selection(project=text), [])] == ids
