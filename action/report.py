"""The action's report step: run tokentax, write the job summary and annotate the run.

The action installs tokentax from the checkout that holds this script, so the script may use its internals.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tokentax.compare.model import Diff
from tokentax.compare.render import diff_markdown, fall_warning
from tokentax.errors import TokentaxError
from tokentax.figures import location
from tokentax.report.as_markdown import report_markdown
from tokentax.report.ci_logs import defuse
from tokentax.report.markdown import code, document
from tokentax.report.model import GateResult, Report

_SHARED = ("model", "prices", "task-from", "config")
_DIFF_GATES = ("fail-on-increase", "fail-on-success-drop")
_SWITCH = {"": (), "true": ("--gate-small-samples",), "false": ("--no-gate-small-samples",)}
_LEVELS = {"failed": "error", "undecided": "warning", "passed": "notice"}
_SHOWN_SKIPS = 5


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def _flags(*names: str) -> list[str]:
    return [f"--{name}={_input(name)}" for name in names if _input(name)]


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def _annotate(level: str, title: str, message: str) -> None:
    """The title must hold nothing from a trace."""
    escaped = defuse(message).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level} title=tokentax {title}::{escaped}", flush=True)


def _tokentax(command: str, flags: list[str], paths: list[str], output: Path) -> bytes:
    """The command's JSON, which is written whether or not a gate fails."""
    arguments = [command, *flags, "--format=json", f"--output={output}", "--", *paths]
    done = subprocess.run(
        [sys.executable, "-I", "-m", "tokentax", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    log = defuse(done.stderr)
    print(log, end="", flush=True)
    if not output.exists():
        raise TokentaxError(log.rpartition("error: ")[2].strip() or f"tokentax {command} exited with {done.returncode}")
    return output.read_bytes()


def _analyze(output: Path) -> Report:
    traces = [line.strip() for line in _input("traces").splitlines() if line.strip()]
    if not traces:
        raise TokentaxError("the traces input is empty")
    flags = _flags(*_SHARED, "max-cost-per-run", "max-avoidable-share")
    report = msgspec.json.decode(_tokentax("analyze", flags, traces, output), type=Report)
    skips = [each for each in report.diagnostics if each.kind.startswith("skipped")]
    for each in skips[:_SHOWN_SKIPS]:
        _annotate("warning", "skipped input", f"{location(each.path, each.line)}: {each.message}")
    return report


def _diff(saved: Path) -> Diff:
    switch = _SWITCH.get(_input("gate-small-samples").lower())
    if switch is None:
        raise TokentaxError("gate-small-samples must be true or false")
    flags = [*_flags(*_SHARED, *_DIFF_GATES), *switch]
    content = _tokentax("diff", flags, [_input("base"), str(saved)], saved.with_name("diff.json"))
    diff = msgspec.json.decode(content, type=Diff)
    for warning in diff.warnings:
        _annotate("warning", "pricing", warning)
    if diff.success and diff.success.fell:
        _annotate("warning", "success fell", fall_warning(diff.success))
    return diff


def _results(folder: Path) -> Iterator[tuple[str, tuple[GateResult, ...]]]:
    """The Markdown and the gates of each command."""
    saved = folder / "report.json"
    report = _analyze(saved)
    _append("GITHUB_OUTPUT", f"report={saved}\n")
    yield report_markdown(report), report.gates
    if _input("base"):
        diff = _diff(saved)
        yield diff_markdown(diff), diff.gates
        return
    for gate in filter(_input, _DIFF_GATES):
        _annotate("warning", gate, "There is no base to compare with, so this gate did not run.")


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="tokentax-", dir=os.environ["RUNNER_TEMP"]))
    pages: list[str] = []
    status = 0
    try:
        for page, gates in _results(folder):
            pages.insert(0, page)
            for gate in gates:
                _annotate(_LEVELS[gate.status], gate.name, gate.message)
                status = max(status, int(gate.status == "failed"))
    except TokentaxError as error:
        _annotate("error", "could not run", str(error))
        pages.insert(0, document("error", ["### tokentax could not run", code(str(error))]))
        status = 2
    markdown, path = "\n".join(pages), folder / "report.md"
    path.write_text(markdown, encoding="utf-8")
    _append("GITHUB_STEP_SUMMARY", markdown)
    _append("GITHUB_OUTPUT", f"markdown={path}\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
