"""Record a client, have tokentax plan from its logs, and run the same tasks under the settings that it wrote."""

import json
from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import isclose
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.measure import tokentax_command
from benchmarks.metered import script
from benchmarks.metered.apis import Json
from benchmarks.metered.clients import CLIENTS
from benchmarks.metered.recording import Recording, record


class Scenario(NamedTuple):
    title: str
    client: str
    model: str
    settings: str = ""
    """What the client's settings file holds before the plan."""


SCENARIOS = (
    Scenario("Claude Code, 1M window, 1h cache", "Claude Code", "claude-opus-4-6[1m]", '{"promptCacheTtl": "1h"}'),
    Scenario("Claude Code, 200k window", "Claude Code", "claude-sonnet-4-6", "{}"),
    Scenario("Codex", "Codex", "gpt-5.5"),
)


class Outcome(NamedTuple):
    """A plan, with what the meter saw before and after it."""

    assumed: Mapping[str, int]
    plan: Json
    before: Recording
    after: Recording

    @property
    def predicted_compactions(self) -> int:
        return self.before.compactions + sum(change["more_compactions"] or 0 for change in self.plan["changes"])


def run_scenario(scenario: Scenario, folder: Path) -> Iterator[Outcome]:
    """Yield the outcome of a plan that is given the script's assumptions, and then of one that is given none."""
    client = CLIENTS[scenario.client]
    before = _record_tasks(scenario, scenario.settings, folder / "before")
    probe = record(scenario.client, scenario.model, client.early_compaction, (script.PROBE_TASK,), folder / "probe")
    for name, assumed in (("script", script_assumptions(probe)), ("default", {})):
        written = folder / f"{name}-plan"
        flags = [f"--assume={key}={value}" for key, value in assumed.items()]
        plan = _report(folder, "plan", before.logs, "-o", written, *flags)["plan"]
        for change in plan["changes"]:
            if not change["setting"]:
                raise SystemExit(f"The plan for {scenario.title} counts a change with no setting: {change['summary']}")
        if not plan["changes"]:
            raise SystemExit(f"The plan for {scenario.title} has no change to try.")
        settings = (written / client.planned_file).read_text()
        yield Outcome(assumed, plan, before, _record_tasks(scenario, settings, folder / f"{name}-after"))


def script_assumptions(probe: Recording) -> dict[str, int]:
    """Return what the script does about a compaction, and how the client started again in the probe."""
    restarts = [after.tokens for charge, after in pairwise(probe.charges) if charge.is_summary]
    return {
        "summary_tokens": script.SUMMARY_TOKENS,
        "reorientation_tokens": script.REORIENTATION_TOKENS,
        "reorientation_calls": script.REORIENTATION_CALLS,
        "restart_tokens": round(mean(tokens.prompt for tokens in restarts)) - probe.charges[0].tokens.prompt,
        "cached_tokens": round(mean(tokens.read for tokens in restarts)),
    }


def _record_tasks(scenario: Scenario, settings: str, home: Path) -> Recording:
    """Record the tasks, and stop unless tokentax reads from the client's logs what the meter billed."""
    recording = record(scenario.client, scenario.model, settings, script.TASKS, home)
    found = _report(home, "analyze", recording.logs)["totals"]
    for name, metered in recording.totals().items():
        if not isclose(found[name], metered, abs_tol=1e-6):
            raise SystemExit(f"For {scenario.title}, tokentax found {name} {found[name]:,}, and the meter {metered:,}.")
    return recording


def _report(home: Path, *words: str | Path) -> Json:
    return json.loads(tokentax_command(home, *words, "--format", "json").run().stdout)
