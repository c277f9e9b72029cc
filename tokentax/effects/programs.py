"""Every program that we know, with the judges for git and for file and text tools."""

import re

from tokentax.effects.builds import BUILD_PROGRAMS
from tokentax.effects.judges import Judge, at_most, effect_table, flags, judged, operands, subcommands, values, when
from tokentax.effects.services import SERVICE_PROGRAMS
from tokentax.engine.rules import Effect

_SED_ADDRESS = r"(?:\$\{?\w+\}?|\$\(\([^()]*\)\)|[\d$~+]+|/(?:[^/\\]|\\.)*+/I?)"
_SED_PRINTS = re.compile(
    rf"(?:[\s;{{}}!,]|{_SED_ADDRESS}|[pdqQnNPDgGhHxl=]"
    r"|[sy](?P<edge>[/|#,:@!])(?:(?:(?!(?P=edge))[^\\]|\\.)*+(?P=edge)){2}[gpiI\d]*)*+"
)
_VARIABLE = re.compile(r"\$(?:\{\w+\}|\w\w+)")
_SED_IN_PLACE = flags("-i -I --in-place")
_AWK_ACTS = re.compile(r"system\s*\(|\|&|\|\s*getline|\bprintf?\b[^;}\n]{0,2000}[>|]")
_AWK_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_TAR_ACTS = flags("-x -c -r -u -I --extract --create --delete --to-command")


def _sed(args: list[str]) -> Effect:
    """Judge sed. It is a read only if its script is made of commands known to print, since `w` and `e` do more."""
    if _SED_IN_PLACE(args):
        return "write"
    scripts = values(args, "-e", "--expression") or operands(args)[:1]
    for script in scripts:
        if _VARIABLE.fullmatch(script) or not _SED_PRINTS.fullmatch(script):
            return "unknown"
    return "read"


def _awk(args: list[str]) -> Effect:
    for arg in args:
        if _AWK_ACTS.search(_AWK_STRING.sub('""', arg)):
            return "unknown"
    return "read"


def _tar(args: list[str]) -> Effect:
    mode = "".join(args[:1]).lstrip("-")
    if re.fullmatch(r"list|[vzjJf]*t[vzjJf]*", mode) and not _TAR_ACTS(args[1:]):
        return "read"
    return "write"


def _date(args: list[str]) -> Effect:
    if any(arg.startswith(("-s", "--set")) for arg in args):
        return "write"
    for word in operands(args, ("-d", "--date", "-r", "-f", "-v")):
        if not word.startswith("+"):  # Any operand but a format is a time to set.
            return "write"
    return "read"


def _source(args: list[str]) -> Effect:
    return "safe" if args and args[0].endswith("/bin/activate") else "unknown"


_GIT_LISTS = flags("-l --list --contains --no-contains --merged --no-merged --points-at")
_CHANGES_A_REF = (
    "-d -D -m -M -c -C -f -u --delete --move --copy --force --set-upstream-to --unset-upstream --edit-description"
)


def _git_refs(args: list[str]) -> Effect:
    """Judge `git branch` or `git tag`, which list unless they are given a name to create."""
    if _GIT_LISTS(args) or not operands(args, ("--sort", "--format")):
        return "read"
    return "write"


def _listing(reads: str, bare: Effect) -> Judge:
    return subcommands({"": bare, **effect_table(read=reads)}, default="write")


def _git_config(args: list[str]) -> Effect:
    words = operands(args)
    if words[:1] in (["get"], ["list"]):
        return "read"
    if len(words) > 1 or words == ["edit"]:
        return "write"
    return "read"


GIT_SUBCOMMANDS: dict[str, Judge] = {
    **effect_table(
        read="""status log diff show blame annotate grep shortlog describe rev-parse rev-list ls-files ls-tree ls-remote
            cat-file show-ref show-branch for-each-ref merge-base name-rev whatchanged check-ignore check-attr cherry
            count-objects diff-tree diff-files diff-index range-diff version help""",
        safe="fetch",
        write="""add commit push pull merge rebase reset restore checkout switch cherry-pick revert rm mv clean clone
            init am gc prune update-ref update-index filter-branch format-patch""",
    ),
    "branch": when(_CHANGES_A_REF, "write", _git_refs),
    "tag": when(_CHANGES_A_REF, "write", _git_refs),
    "config": when("-e --edit --unset --unset-all --remove-section --rename-section", "write", _git_config),
    "apply": when("--apply", "write", when("--check --stat", "read", "write")),
    "symbolic-ref": when("-d --delete", "write", at_most(1)),
    "remote": _listing("show get-url", bare="read"),
    "stash": lambda args: "read" if args[:1] in (["list"], ["show"]) else "write",
    "worktree": _listing("list", bare="unknown"),
    "submodule": _listing("status summary", bare="read"),
    "reflog": subcommands(effect_table(write="expire delete drop write"), default="read"),
}
_GIT_BY_SUBCOMMAND = subcommands(GIT_SUBCOMMANDS, valued="-C -c --git-dir --work-tree")
_GIT_WRITES_ASIDE = flags("--output --open-files-in-pager")


def _git(args: list[str]) -> Effect:
    updates_a_branch = "fetch" in args and any(":" in arg and "://" not in arg for arg in args)
    if updates_a_branch or _GIT_WRITES_ASIDE(args):
        return "write"
    return judged(_GIT_BY_SUBCOMMAND, args)


_SWE_AGENT_COMMANDS: dict[str, Judge] = {
    **effect_table(read="find_file search_dir search_file filemap goto scroll_up scroll_down", write="create edit"),
    "str_replace_editor": lambda args: "read" if args[:1] == ["view"] else "write",
    # Without a line number, this could be the macOS program that launches an application.
    "open": lambda args: "read" if len(args) == 2 and args[1].isdigit() else "unknown",
}
PROGRAMS: dict[str, Judge] = {
    **effect_table(
        read="""ls cat head tail wc grep egrep fgrep zgrep ag ack pwd cd pushd popd echo printf true false : test [ [[ ]
            which whereis type file stat du df diff cmp comm cut tr nl tac rev paste join column fold fmt expand seq
            expr bc jq basename dirname realpath readlink od hexdump strings md5sum sha1sum sha256sum shasum cksum zcat
            whoami id groups uname uptime nproc free ps pgrep lsof netstat printenv locale sleep wait read less more
            man bat dig nslookup host ping getent nm objdump readelf lscpu jobs set exit break continue cloc tokei""",
        safe="export unset",
        unknown="ssh eval node ruby php java",
        write="""rm rmdir mv cp ln mkdir touch chmod chown chgrp dd truncate shred install patch apply_patch rsync scp
            kill pkill killall reboot shutdown mount umount zip gzip gunzip mktemp split mail sendmail >""",
    ),
    "sed": when("-f --file", "unknown", _sed),
    **dict.fromkeys(("awk", "gawk"), when("-i -f --file --include", "unknown", _awk)),
    **dict.fromkeys(("source", "."), _source),
    "perl": when("-i", "write", "unknown"),
    "rg": when("--pre", "unknown", "read"),
    "fd": when("-x -X --exec --exec-batch", "unknown", "read"),
    "sort": when("-o --output", "write", "read"),
    "tree": when("-o", "write", "read"),
    "base64": when("-o --output", "write", "read"),
    "yq": when("-i -s --inplace --in-place", "write", "read"),
    "uniq": at_most(1, "-f -s -w"),
    "xxd": at_most(1, "-l -s -c -g"),
    "hostname": at_most(0),
    "tee": lambda args: "write" if set(operands(args)) - {"/dev/null", "/dev/stderr"} else "read",
    "unzip": lambda args: "read" if args[:1] in (["-l"], ["-p"], ["-t"]) else "write",
    "journalctl": when("--rotate --flush --vacuum-size --vacuum-time --vacuum-files", "write", "read"),
    "json.tool": at_most(1, "--indent"),
    "tar": _tar,
    "date": _date,
    "git": _git,
    **_SWE_AGENT_COMMANDS,
    **BUILD_PROGRAMS,
    **SERVICE_PROGRAMS,
}
