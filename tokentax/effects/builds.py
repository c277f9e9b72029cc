"""Effects of build tools, test runners, linters and package managers."""

import re
from collections.abc import Collection

from tokentax.effects.judges import (
    Judge,
    effect_table,
    flags,
    judged,
    operands,
    strongest_or_unknown,
    subcommands,
    when,
    words_in,
)
from tokentax.effects.naming import words_of, write_or_unknown
from tokentax.engine.rules import Effect

_CHECKS = words_in("build test tests check lint typecheck compile vet clippy coverage assemble mypy pytest tsc")
_QUALIFIERS = words_in("all unit integration e ci fast quick slow smoke debug dev type types docs py js ts run cov")
_FORMATTING = words_in("format fmt")
_FIXES = """--fix --fix-only --write --apply --autofix --autocorrect --auto-correct --in-place --add-noqa --push
    --update-snapshots --updateSnapshot --snapshot-update --update -update --bless --init --install-types"""
_HAS_FIX = flags(_FIXES)
_TEST_RUNNERS = words_in("pytest py.test unittest mocha rspec phpunit ctest")
_LINTERS = words_in(
    """py_compile compileall mypy pyright pylint flake8 pyflakes pycodestyle bandit eslint stylelint tsc phpstan
    gosec staticcheck shellcheck hadolint yamllint markdownlint"""
)
_MAKE_VALUES = words_in("-C -f -I --directory --file")


def target_effect(target: str) -> Effect:
    """Judge a make target or a package script. It is safe only if every word of its name is about checking."""
    words = set(words_of(target))
    allowed = _CHECKS | _QUALIFIERS
    if "check" in words:
        allowed |= _FORMATTING
    if target == "all" or (words & _CHECKS and words <= allowed):
        return "safe"
    if words & {*_FORMATTING, "clean"}:
        return "write"
    return write_or_unknown(target)


def _target_names(args: list[str], valued: Collection[str]) -> list[str]:
    # `-j` may or may not take a value, so numbers are dropped instead.
    return [word for word in operands(args, valued) if "=" not in word and not word.isdigit()]


def _targets(args: list[str]) -> Effect:
    return strongest_or_unknown(target_effect, _target_names(args, _MAKE_VALUES))


def _make(args: list[str]) -> Effect:
    if not _target_names(args, ("-C",)):  # With no target, make builds.
        return "safe"
    return _targets(args)


def _script(args: list[str]) -> Effect:
    if _HAS_FIX(args) or "-u" in args:
        return "write"
    return strongest_or_unknown(target_effect, operands(args)[:1])


def _cmake(args: list[str]) -> Effect:
    if "--build" not in args:
        return "write" if "--install" in args else "unknown"
    chosen = re.search(r" (?:--target|-t|--)[ =](.*)", " ".join(args))
    return _make(chosen[1].split()) if chosen else "safe"


_CHECKER = when(_FIXES, "write", "safe")
_FORMATTER = when(
    "-w --write", "write", when("--check --diff --check-only --dry-run --list-different", "safe", "write")
)
_PACKAGES = effect_table(
    read="list ls show view info freeze outdated why search tree",
    write="install i ci add remove rm uninstall update upgrade sync lock publish link init create new clean",
)
_PIP = subcommands({**_PACKAGES, "check": "read"})
_NODE = subcommands(
    {**_PACKAGES, "run": _script, "run-script": _script}, "--prefix -C --cwd --dir --filter -w --workspace", _script
)


def _toolchain(checks: str, valued: str = "", **others: Judge) -> Judge:
    return subcommands({**_PACKAGES, **dict.fromkeys(checks.split(), _CHECKER), "version": "read", **others}, valued)


_CARGO = _toolchain("build check test clippy doc bench nextest", fmt=_FORMATTER, fix="write", metadata="read")

BUILD_PROGRAMS: dict[str, Judge] = {
    **dict.fromkeys(_TEST_RUNNERS, when("--snapshot-update", "write", "safe")),
    **dict.fromkeys(_LINTERS, _CHECKER),
    **dict.fromkeys(("gcc", "g++", "cc", "clang", "clang++", "rustc", "javac"), "safe"),
    **dict.fromkeys(("black", "isort", "rustfmt"), _FORMATTER),
    **dict.fromkeys(("make", "gmake", "ninja"), _make),
    **dict.fromkeys(("just", "rake", "task", "mvn", "mvnw", "gradle", "gradlew"), _targets),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NODE),
    **dict.fromkeys(("pip", "poetry", "conda", "gem", "bundle", "brew", "apt", "apt-get"), _PIP),
    **dict.fromkeys(("jest", "vitest"), when("-u", "write", _CHECKER)),
    "prettier": when("-w --write", "write", "safe"),
    "gofmt": when("-w", "write", "safe"),
    "rubocop": when("-a -A -x --autocorrect-all --auto-gen-config", "write", _CHECKER),
    "golangci-lint": _toolchain("run"),
    "playwright": when("-u", "write", _toolchain("test")),
    "ruff": subcommands({"check": _CHECKER, "format": _FORMATTER}),
    "uv": _toolchain("build", pip=_PIP, venv="write", version="unknown"),
    "cargo": lambda args: judged(_CARGO, [arg for arg in args if not arg.startswith("+")]),
    "go": _toolchain("build test vet", "-C", fmt="write", get="write", doc="read", env=when("-w -u", "write", "read")),
    "dotnet": _toolchain("build test"),
    "swift": _toolchain("build test"),
    "bazel": _toolchain("build test", query="read"),
    "deno": _toolchain("test check lint", fmt=_FORMATTER),
    "mix": _toolchain("compile test", format="write"),
    "cmake": _cmake,
}
