"""Effects of git's subcommands."""

from tokentax.effects.judges import Judge, at_most, effect_table, flags, judged, operands, subcommands, when
from tokentax.engine.rules import Effect

_LISTS = flags("-l --list --contains --no-contains --merged --no-merged --points-at")
_CHANGES_A_REF = (
    "-d -D -m -M -c -C -f -u --delete --move --copy --force --set-upstream-to --unset-upstream --edit-description"
)


def _refs(args: list[str]) -> Effect:
    """Judge `git branch` or `git tag`, which list unless they are given a name to create."""
    return "read" if _LISTS(args) or not operands(args, ("--sort", "--format")) else "write"


def _listing(reads: str, bare: Effect) -> Judge:
    return subcommands({"": bare, **effect_table(read=reads)}, default="write")


def _config(args: list[str]) -> Effect:
    words = operands(args)
    reads = words[:1] in (["get"], ["list"]) or (len(words) <= 1 and words != ["edit"])
    return "read" if reads else "write"


SUBCOMMANDS: dict[str, Judge] = {
    **effect_table(
        read="""status log diff show blame annotate grep shortlog describe rev-parse rev-list ls-files ls-tree ls-remote
            cat-file show-ref show-branch for-each-ref merge-base name-rev whatchanged check-ignore check-attr cherry
            count-objects diff-tree diff-files diff-index range-diff version help""",
        safe="fetch",
        write="""add commit push pull merge rebase reset restore checkout switch cherry-pick revert rm mv clean clone
            init am gc prune update-ref update-index filter-branch format-patch""",
    ),
    "branch": when(_CHANGES_A_REF, "write", _refs),
    "tag": when(_CHANGES_A_REF, "write", _refs),
    "config": when("-e --edit --unset --unset-all --remove-section --rename-section", "write", _config),
    "apply": when("--apply", "write", when("--check --stat", "read", "write")),
    "symbolic-ref": when("-d --delete", "write", at_most(1)),
    "remote": _listing("show get-url", bare="read"),
    "stash": lambda args: "read" if args[:1] in (["list"], ["show"]) else "write",
    "worktree": _listing("list", bare="unknown"),
    "submodule": _listing("status summary", bare="read"),
    "reflog": subcommands(effect_table(write="expire delete drop write"), default="read"),
}
_BY_SUBCOMMAND = subcommands(SUBCOMMANDS, valued="-C -c --git-dir --work-tree")
_WRITES_ASIDE = flags("--output --open-files-in-pager")


def git_effect(args: list[str]) -> Effect:
    """Return the effect of git with these arguments."""
    updates_a_branch = "fetch" in args and any(":" in arg and "://" not in arg for arg in args)
    if updates_a_branch or _WRITES_ASIDE(args):
        return "write"
    return judged(_BY_SUBCOMMAND, args)
