"""The benchmarks. Each generates its input, checks the answers, and compares a figure with its target."""

import gzip
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import ccusage
from benchmarks.generate import generate
from benchmarks.measure import Command, Measurement, measure, tokentax_command
from benchmarks.metered.experiment import SCENARIOS, Outcome, run_scenario
from benchmarks.metered.recording import obstacle

_GB = 10**9
_FIRST_RELEASE = "99a679e"
_HEAVY_MODULE = re.compile(r"\| +(polars|tiktoken|tokentax\.ingest\.readers)\b")


class Result(NamedTuple):
    work: str
    target: str
    measured: str
    verdict: str


class Workload(NamedTuple):
    folder: Path
    totals: dict[str, int]

    def analyze(self) -> Command:
        return tokentax_command(self.folder, "analyze", self.folder, "--format", "json")

    def check(self, tool: str, found: Mapping[str, int]) -> None:
        """A time for the wrong answer is worth nothing."""
        for name, expected in self.totals.items():
            if found.get(name, expected) != expected:
                raise SystemExit(f"{tool} found {found[name]:,} {name} in {self.folder.name}, not {expected:,}.")


class Bench(NamedTuple):
    scratch: Path
    repeats: int
    corpus: Path | None = None

    @property
    def cache(self) -> Path:
        return self.scratch / "cache"

    def workload(self, kind: str, size: int) -> Workload:
        folder = self.scratch / f"{kind}-{size}"
        return Workload(folder, asdict(generate(kind, folder, size)))

    def mined_rules(self) -> Path:
        runs, folder = self.workload("small", 4000).folder, self.scratch / "rules"
        tokentax_command(runs, "rules", runs, "-o", folder, "--force").run()
        return folder / "rules.yaml"

    def analyze(self, kind: str, *sizes: int) -> list[Measurement]:
        workloads = [self.workload(kind, size) for size in sizes]
        measurements = measure([each.analyze().with_empty_cache(self.cache) for each in workloads], self.repeats)
        for workload, measurement in zip(workloads, measurements, strict=True):
            workload.check("tokentax", json.loads(measurement.output)["totals"])
        return measurements


def against_ccusage(bench: Bench) -> Iterator[Result]:
    workload = bench.workload("claude", 400)
    workload.check("tokentax", json.loads(workload.analyze().run().stdout)["totals"])
    workload.check("ccusage", ccusage.token_totals(ccusage.daily_report(workload.folder).run().stdout))
    yield from _beside_ccusage(bench, "generated", workload.folder, "claude")


def real_logs_against_ccusage(bench: Bench) -> Iterator[Result]:
    if not bench.corpus:
        yield Result("real logs", "as for `ccusage`", "no --corpus was given", "skipped")
        return
    for harness, place in (("claude", ".claude/projects"), ("codex", ".codex/sessions")):
        home = bench.scratch / harness
        for path in bench.corpus.glob(f"long-{harness}*/*.gz"):
            unpacked = home / place / path.parent.name / path.stem
            unpacked.parent.mkdir(parents=True, exist_ok=True)
            unpacked.write_bytes(gzip.decompress(path.read_bytes()))
        yield from _beside_ccusage(bench, f"`long-{harness}*`", home, harness)


def against_first_release(bench: Bench) -> Iterator[Result]:
    work, target = "`analyze` on `retail-gpt5mini`", f"3 times as fast as commit {_FIRST_RELEASE}"
    if not bench.corpus:
        yield Result(work, target, "no --corpus was given", "skipped")
        return
    old = bench.scratch / _FIRST_RELEASE
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parent.parent, old], check=True)
    subprocess.run(["git", "checkout", "--quiet", _FIRST_RELEASE], cwd=old, check=True)
    words = "analyze", bench.corpus / "retail-gpt5mini"
    now = tokentax_command(bench.scratch, *words).with_empty_cache(bench.cache)
    ours, first = measure([now, tokentax_command(old, *words)], bench.repeats)
    speed = first.seconds / ours.seconds
    yield Result(
        work, target, f"{speed:.1f}×: {ours.seconds:.2f} s against {first.seconds:.2f} s", _verdict(speed >= 3)
    )


def ten_times_the_transcripts(bench: Bench) -> Iterator[Result]:
    large, small = bench.analyze("claude", 4000, 400)
    work = "4 GB of Claude Code transcripts"
    yield _time_ratio(work, large, small, 11, "400 MB")
    yield _memory(work, large, 1.5)


def small_calls(bench: Bench) -> Iterator[Result]:
    large, small = bench.analyze("small", 1_000_000, 100_000)
    work = "1,000,000 small calls in 50,000 runs"
    yield _time_ratio(work, large, small, 11, "a tenth of them")
    yield _memory(work, large, 4)


def request_log(bench: Bench) -> Iterator[Result]:
    yield _memory("one 2 GB request log that repeats the history", bench.analyze("requests", 2000)[0], 1)


def long_run(bench: Bench) -> Iterator[Result]:
    large, small = bench.analyze("long", 10_000, 1000)
    yield _time_ratio("one run of 10,000 calls", large, small, 15, "1,000 calls")


def help_imports(bench: Bench) -> Iterator[Result]:
    imports = Command([sys.executable, "-X", "importtime", "-m", "tokentax", "--help"], bench.scratch).run().stderr
    heavy = sorted(set(_HEAVY_MODULE.findall(imports.decode())))
    seconds = measure([tokentax_command(bench.scratch, "--help")], bench.repeats)[0].seconds
    measured = f"{', '.join(heavy) or 'none'}, in {seconds:.2f} s"
    yield Result("`--help`", "imports none of polars, tiktoken or the readers", measured, _verdict(not heavy))


def rule_check(bench: Bench) -> Iterator[Result]:
    from benchmarks.rule_check import time_check

    checks, request = time_check(bench.mined_rules(), steps=200)
    target = "under 5% of a loopback request through the OpenAI client"
    for case, check in (("median", median(checks)), ("slowest", max(checks))):
        measured = f"{check / request:.1%}: {check * 1000:.2f} ms against {request * 1000:.1f} ms"
        verdict = _verdict(check < 0.05 * request)
        yield Result(f"a runtime rule check on a 200-step history, {case}", target, measured, verdict)


def through_the_proxy(bench: Bench) -> Iterator[Result]:
    from benchmarks import proxy
    from benchmarks.rule_check import unanswered_request

    rules = bench.mined_rules()
    request, options = unanswered_request(rules, steps=200), ("--rules", rules, "--holdout", "10%")
    work = f"a request with a 200-step history ({len(json.dumps(request)) / 1000:.0f} kB) through the proxy"
    for name, sender in (("the OpenAI client", proxy.openai_client), ("`http.client`", proxy.bare_client)):
        with proxy.running(bench.scratch, *options) as pair:
            through, direct = proxy.median_seconds(pair, sender, request)
        measured = f"{through / direct:.2f}×: {through * 1000:.2f} ms against {direct * 1000:.2f} ms"
        yield Result(f"{work}, from {name}", "at most 2× a direct one", measured, _verdict(through <= 2 * direct))
    with proxy.running(bench.scratch, *options) as pair:
        load = proxy.load(pair, request, requests=10_000, at_once=200)
    work = "10,000 such requests, streamed, 200 at a time"
    measured = f"{load.logged:,} whole lines, in {load.seconds:.0f} s"
    yield Result(work, "no line lost", measured, _verdict(load.logged == 10_000))
    early, late = max(load.resident_bytes[:2]), max(load.resident_bytes[-2:])
    measured = f"{late / 1e6:.0f} MB in the last fifth, against {early / 1e6:.0f} MB in the first"
    yield Result(work, "memory grows by under 10%", measured, _verdict(late < 1.1 * early))


def plan_against_meter(bench: Bench) -> Iterator[Result]:
    reason = obstacle()
    if reason:
        yield Result("the real Claude Code and Codex", "within 10% of the meter", reason, "skipped")
        return
    for number, scenario in enumerate(SCENARIOS):
        for outcome in run_scenario(scenario, bench.scratch / str(number)):
            yield from _against_meter(scenario.title, outcome)


ROWS: dict[str, Callable[[Bench], Iterator[Result]]] = {
    "ccusage": against_ccusage,
    "real": real_logs_against_ccusage,
    "retail": against_first_release,
    "scale": ten_times_the_transcripts,
    "small": small_calls,
    "requests": request_log,
    "long": long_run,
    "help": help_imports,
    "runtime": rule_check,
    "proxy": through_the_proxy,
    "meter": plan_against_meter,
}


def _beside_ccusage(bench: Bench, name: str, home: Path, harness: str) -> Iterator[Result]:
    """Time the text reports of the logs under a home folder, with the cache in each state."""
    logs = sorted(home.rglob("*.jsonl"), key=lambda path: path.stat().st_size)
    megabytes = sum(path.stat().st_size for path in logs) / 1e6
    cold = tokentax_command(home, "analyze", home).with_empty_cache(bench.cache)
    by_day = tokentax_command(home, "profile", home, "--by", "day").with_empty_cache(bench.cache)
    cases = (
        ("`analyze`, empty cache", cold, 4),
        ("`profile --by day`, empty cache", by_day, 2.5),
        ("`analyze` again", cold._replace(prepare=cold.run), 1),
        ("`analyze`, one file grown", cold._replace(prepare=partial(_run_before_growth, cold, logs[-1])), 2),
    )
    theirs, *ours = measure([ccusage.daily_report(home, harness), *(case[1] for case in cases)], bench.repeats)
    if not ours[0].output == ours[2].output == ours[3].output:
        raise SystemExit(f"The cache changed the report of {name}.")
    for (work, _, limit), measurement in zip(cases, ours, strict=True):
        yield _time_ratio(f"{name}, {megabytes:.0f} MB: {work}", measurement, theirs, limit, "ccusage")


def _run_before_growth(command: Command, log: Path) -> None:
    """Fill an empty cache while the log lacks the last tenth of its lines, and then append those."""
    lines = log.read_bytes().splitlines(keepends=True)
    cut = len(lines) * 9 // 10
    log.write_bytes(b"".join(lines[:cut]))
    command.prepare()
    command.run()
    with log.open("ab") as file:
        file.writelines(lines[cut:])


def _against_meter(title: str, outcome: Outcome) -> Iterator[Result]:
    plan, before, after = outcome.plan, outcome.before.usd, outcome.after.usd
    saving = plan["usd"], before - after
    if not outcome.assumed:
        spread = f"; range ${plan['low_usd']:.2f} to ${plan['high_usd']:.2f}"
        yield Result(f"{title}: saving, default assumptions", "none", _against(*saving) + spread, "")
        return
    kinds = ", ".join(change["kind"] for change in plan["changes"])
    for name, (predicted, metered) in ((f"saving by {kinds}", saving), ("bill", (before - plan["usd"], after))):
        verdict = _verdict(abs(predicted / metered - 1) <= 0.1)
        yield Result(f"{title}: {name}", "within 10% of the meter", _against(predicted, metered), verdict)
    counts = f"{outcome.predicted_compactions} against {outcome.after.compactions}"
    yield Result(f"{title}: compactions", "none", counts, "")


def _against(predicted: float, metered: float) -> str:
    return f"{predicted / metered - 1:+.1%}: ${predicted:.2f} against ${metered:.2f}"


def _verdict(passed: bool) -> str:
    return "pass" if passed else "**miss**"


def _time_ratio(work: str, ours: Measurement, other: Measurement, limit: float, name: str) -> Result:
    ratio = ours.seconds / other.seconds
    measured = f"{ratio:.1f}×: {ours.seconds:.2f} s against {other.seconds:.2f} s"
    return Result(work, f"at most {limit}× the time of {name}", measured, _verdict(ratio <= limit))


def _memory(work: str, ours: Measurement, gigabytes: float) -> Result:
    measured = f"{ours.peak_bytes / _GB:.2f} GB, in {ours.seconds:.1f} s"
    verdict = _verdict(ours.peak_bytes < gigabytes * _GB)
    return Result(work, f"under {gigabytes:g} GB over all processes", measured, verdict)
