"""Harbor's Agent Trajectory Interchange Format, and the trial results that say how each run went."""

from pathlib import PurePath
from typing import NamedTuple

from tokentax.engine.output import text_of
from tokentax.engine.steps import is_rule_turn
from tokentax.ingest.build import apply_labels, new_action, set_result, set_system
from tokentax.ingest.building.calls import inclusive
from tokentax.ingest.dialogue import Dialogue
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.errors import MALFORMED, cause_of, skip_if_malformed
from tokentax.ingest.fields import Labels, first, labels_of, mapping, timestamp
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.responses import set_usage
from tokentax.ingest.spread import share_total
from tokentax.providers.fields import count, number
from tokentax.providers.parse import tool_definitions
from tokentax.table.records import Diagnostic, Usage

_MAX_CALLS_IN_STEP = 1000
_INJECTED = ("<environment_context>", "# AGENTS.md", "<system-reminder>", "<task-notification>", "<local-command-")


class Trajectory(NamedTuple):
    run: Run
    subagent_files: list[str]


class Trial(NamedTuple):
    folder: PurePath
    labels: Labels


class AtifReader(Reader[Trajectory | Trial]):
    title = "Harbor ATIF trajectories"
    joins_files = True
    message_key = "source"

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._parts: list[Trajectory | Trial] = []

    @staticmethod
    def recognises(record: Record) -> bool:
        return _is_trajectory(record) or ("trial_name" in record and "task_name" in record and "agent_info" in record)

    def feed(self, record: Record, line: int | None) -> None:
        if _is_trajectory(record):
            self._read(record, line, None)
        elif self.recognises(record):
            rewards = mapping(mapping(record.get("verifier_result")).get("rewards"))
            labels = labels_of({"task_id": record["task_name"], "reward": rewards.get("reward")})
            self._parts.append(Trial(PurePath(self.path).parent, labels))

    def finish(self) -> list[Trajectory | Trial]:
        return self._parts

    @classmethod
    def combine(cls, parts: list[Trajectory | Trial], diagnostics: list[Diagnostic]) -> list[Run]:
        trials = {part.folder: part.labels for part in parts if isinstance(part, Trial)}
        trajectories = [part for part in parts if isinstance(part, Trajectory)]
        parents = {PurePath(run.path).parent / name: run for run, names in trajectories for name in names}
        for run, _ in trajectories:
            path, run.converted = PurePath(run.path), True
            if (parent := parents.get(path)) and parent is not run and run.parent_id is None:
                run.parent_id = parent.id
                run.id = f"{run.id}:{path.stem}" if run.id == parent.id else run.id
            apply_labels(run, next((trials[folder] for folder in path.parents if folder in trials), Labels()))
        return [run for run, _ in trajectories]

    def _read(self, document: Record, line: int | None, parent: Run | None) -> None:
        agent = mapping(document.get("agent"))
        name = first(document, "trajectory_id", "session_id") or self.path
        run = Run(f"{parent.id}:{name}" if parent else str(name), f"atif:{agent.get('name')}", self.path, line)
        run.parent_id = parent.id if parent else None
        run.tools = tool_definitions(agent.get("tool_definitions"))
        steps = _Steps(run, agent.get("model_name"), document, self.diagnostics)
        for place, step in enumerate(document["steps"], 1):
            try:
                steps.add(step, self.line_of(step, line))
            except MALFORMED as error:
                self.skip(line, f"step {place} was skipped: {cause_of(error)}")
        self._parts += [Trajectory(each, steps.subagent_files if each is run else []) for each in steps.runs()]
        for child in document.get("subagent_trajectories") or ():
            self._read(child, line, run)
        steps.settle()
        if steps.excess_tokens > 0:
            self.note(
                line, f"the steps hold {steps.excess_tokens:,} more input tokens than final_metrics; they were used"
            )


class _Steps:
    """One trajectory's steps. Converted Claude Code sessions interleave their subagents' steps with their own."""

    def __init__(self, run: Run, model: str | None, document: Record, diagnostics: list[Diagnostic]) -> None:
        self._diagnostics = diagnostics
        self.subagent_files: list[str] = []
        self._main = run
        self._model = model
        self._totals = mapping(document.get("final_metrics"))
        self._whole = not first(document, "subagent_trajectories", "continued_trajectory_ref")
        """The totals cover these steps and no others."""
        self._dialogues = {"": Dialogue(run)}
        self._unmetered: list[Call] = []
        logged = list(map(_own_prompt_tokens, document["steps"]))
        total = count(self._totals.get("total_prompt_tokens"))
        self.excess_tokens = sum(logged) - total if total else 0
        self._accounted = 0 < total <= sum(logged)
        """The steps with metrics are all the calls, so any other is a further part of one."""

    def runs(self) -> list[Run]:
        return [dialogue.run for dialogue in self._dialogues.values()]

    def add(self, step: Record, line: int | None) -> None:
        extra = mapping(step.get("extra"))
        dialogue = self._dialogue(str(extra.get("agent_id") or "subagent") if extra.get("is_sidechain") else "")
        run, text = dialogue.run, text_of(step.get("message"))
        run.project = run.project or (str(extra["cwd"]) if extra.get("cwd") else None)
        for result in _results(step):
            for reference in result.get("subagent_trajectory_ref") or ():
                self.subagent_files.append(str(reference.get("trajectory_path") or ""))
                self._whole = False
        if mapping(extra.get("context_management")).get("boundary") == "replace":
            dialogue.restart()
        if step["source"] == "system" and not run.calls and not run.system:
            set_system(run, text)
        if step.get("is_copied_context"):
            self._whole = False
            dialogue.inject(text)
        elif step["source"] == "agent" or (step["source"] not in ("user", "system") and step.get("metrics")):
            self._add_reply(dialogue, step, text, line)
        elif step["source"] == "user" and not text.startswith(_INJECTED):
            dialogue.say(text)
        else:
            dialogue.inject(text)

    def settle(self) -> None:
        """Share what the totals hold beyond the steps' metrics between the calls that have none."""
        if not self._whole:
            return
        calls = [call for run in self.runs() for call in run.billed_calls()]
        if all(call.logged_cost_usd is None for call in calls):
            self._main.logged_cost_usd = number(self._totals.get("total_cost_usd")) or None
        unmetered = set(map(id, self._unmetered))
        logged = [call.usage for call in calls if id(call) not in unmetered]
        extra = mapping(self._totals.get("extra"))
        written = first(extra, "total_cache_creation_input_tokens", "total_cache_write_input_tokens")
        cached = self._totals.get("total_cached_tokens")
        prompt = count(self._totals.get("total_prompt_tokens")) - sum(usage.input_tokens for usage in logged)
        output = count(self._totals.get("total_completion_tokens")) - sum(usage.output_tokens for usage in logged)
        read = count(cached) - sum(usage.cache_read_tokens for usage in logged)
        write = count(written) - sum(usage.cache_write_tokens for usage in logged)
        if prompt > 0:
            if not self._unmetered:
                self._main.side_calls.append(Call(self._main.path, self._main.line, purpose="unlogged"))
                self._main.side_calls[-1].model = self._model
            rest = inclusive(Usage(prompt, max(output, 0), max(read, 0), max(write, 0)))
            share_total(rest, self._unmetered or self._main.side_calls[-1:], cached is not None)

    def _dialogue(self, agent: str) -> Dialogue:
        if agent not in self._dialogues:
            main = self._main
            run = Run(f"{main.id}:{agent}", main.harness, main.path, main.line, parent_id=main.id)
            self._dialogues[agent] = Dialogue(run)
        return self._dialogues[agent]

    def _add_reply(self, dialogue: Dialogue, step: Record, text: str, line: int | None) -> None:
        run = dialogue.run
        call = Call(run.path, line, text=text, time=timestamp(step.get("timestamp")))
        with skip_if_malformed("a tool call or its result", run.path, line, self._diagnostics):
            call.actions = _actions(step)
        model = step.get("model_name") or self._model
        call.model = str(model) if model else None
        _set_metrics(call, mapping(step.get("metrics")))
        metered, inferences = call.usage != Usage(), number(step.get("llm_call_count"))
        by_rule = is_rule_turn(call.actions)
        if not metered and not by_rule and (inferences == 0 or self._accounted):
            if run.calls:
                run.calls[-1].actions += call.actions
            return
        if metered and call.time:
            call.id = f"atif:{call.time}:{step.get('step_id')}:{call.usage.input_tokens}:{call.usage.output_tokens}"
        if metered and inferences and inferences > 1:
            run.side_calls += _split(call, min(int(inferences), _MAX_CALLS_IN_STEP))
        dialogue.add(call)
        if not metered and not by_rule:
            self._unmetered.append(call)


def _is_trajectory(record: Record) -> bool:
    version = record.get("schema_version")
    return isinstance(version, str) and version.startswith("ATIF-") and "steps" in record


def _own_prompt_tokens(step: Record) -> int:
    try:
        return 0 if step.get("is_copied_context") else count(step["metrics"]["prompt_tokens"])
    except MALFORMED:  # A bad step is reported when it is read.
        return 0


def _set_metrics(call: Call, metrics: Record) -> None:
    """`extra` holds what is left of the provider's usage object, under the provider's names."""
    extra = mapping(metrics.get("extra"))
    counts = {name: metrics.get(name) for name in ("prompt_tokens", "completion_tokens", "cached_tokens")}
    reasoning = {"reasoning_tokens": extra["thoughts_tokens"]} if "thoughts_tokens" in extra else {}
    set_usage(call, extra | reasoning | counts)
    call.logged_cost_usd = number(metrics.get("cost_usd")) or None


def _split(call: Call, parts: int) -> list[Call]:
    """Share a step's sum between its inferences. The last keeps the actions; returns the others."""
    others = [
        Call(call.path, call.line, call.id and f"{call.id}:{place}", call.model, time=call.time, purpose="unlogged")
        for place in range(1, parts)
    ]
    total, call.usage = call.usage, Usage()
    share_total(total, [*others, call], call.cache_logged)
    if call.logged_cost_usd:
        call.logged_cost_usd /= parts
    for other in others:
        other.logged_cost_usd, other.service_tier = call.logged_cost_usd, call.service_tier
    return others


def _results(step: Record) -> list[Record]:
    return mapping(step.get("observation")).get("results") or []


def _actions(step: Record) -> list[Action]:
    actions = [_action(call) for call in step.get("tool_calls") or ()]
    by_id = {action.id: action for action in actions}
    results = [result for result in _results(step) if result.get("content") is not None]
    # Results with no id answer the last actions: one screen of a terminal follows all the commands typed.
    for place, result in enumerate(results, len(actions) - len(results)):
        if action := by_id.get(str(result.get("source_call_id"))) or (place >= 0 and actions[place]):
            extra = mapping(result.get("extra"))
            failed = first(extra, "tool_result_is_error", "is_error") is True
            code = number(extra.get("exit_code"))
            set_result(action, result["content"], failed, None if code is None else int(code))
    return actions


def _action(call: Record) -> Action:
    keys = mapping(call.get("arguments")).get("keystrokes")
    if call.get("function_name") == "bash_command" and isinstance(keys, str):  # Terminus's text actions.
        return new_action(call.get("tool_call_id"), "bash", {"command": keys.rstrip("\n")})
    return new_action(call.get("tool_call_id"), call.get("function_name"), call.get("arguments"))
