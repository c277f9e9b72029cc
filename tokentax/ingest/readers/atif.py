"""Harbor's Agent Trajectory Interchange Format, and the trial results that say how each run went.

Checked against Harbor's Claude Code and Codex converters. From documentation or source alone: Terminus, subagent files
and `result.json`.
"""

import re
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.engine.steps import is_rule_turn
from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import new_action, with_usage
from tokentax.ingest.building.estimates import sized_by_length
from tokentax.ingest.building.events import (
    Reply,
    Reset,
    ToolOutput,
    UsageTotal,
    harness_text,
    system_text,
    tool_output,
    user_role_text,
)
from tokentax.ingest.building.totals import fit_to_total, share_total, sum_usage, usage_since
from tokentax.ingest.errors import MALFORMED, cause_of, skip_if_malformed
from tokentax.ingest.fields import Labels, first, labels_of, mapping, text_or_none, timestamp, whole_number, with_labels
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.redaction import is_redacted
from tokentax.providers.fields import count, number
from tokentax.providers.parse import tool_definitions
from tokentax.providers.usage import inclusive
from tokentax.table.records import Action, Call, Diagnostic, Run, Usage

_MAX_CALLS_IN_STEP = 1000
_INJECTED = re.compile(r"# AGENTS\.md")
_MAIN_AGENT = ""


class _Trajectory(NamedTuple):
    """A run, and the paths of its subagents' files from its own folder."""

    run: Run
    subagent_files: list[str]


class _TrialResult(NamedTuple):
    """What a `result.json` says of the runs in its folder."""

    folder: PurePath
    labels: Labels


_Part = _Trajectory | _TrialResult


class AtifReader(Reader[_Part]):
    """Reads ATIF trajectories. A subagent may be embedded, interleaved with its parent or in a file of its own."""

    title = "Harbor ATIF trajectories"
    joins_files = True
    message_key = "source"

    @staticmethod
    def recognises(record: Record) -> bool:
        return _is_trajectory(record) or _is_trial_result(record)

    def feed(self, record: Record, line: int | None) -> None:
        if _is_trajectory(record):
            self._read_trajectory(record, line, None)
        elif _is_trial_result(record):
            rewards = mapping(mapping(record.get("verifier_result")).get("rewards"))
            labels = labels_of({"task_id": record["task_name"], "reward": rewards.get("reward")})
            self.parts.append(_TrialResult(PurePath(self.path).parent, labels))

    @classmethod
    def combine(cls, parts: list[_Part], diagnostics: list[Diagnostic]) -> list[Run]:
        """Give each run the parent that names its file, and the labels of the nearest trial result above it."""
        trials = {part.folder: part.labels for part in parts if isinstance(part, _TrialResult)}
        runs = _with_parents([part for part in parts if isinstance(part, _Trajectory)])
        return [_with_trial_labels(run, trials) for run in runs]

    def _read_trajectory(self, document: Record, line: int | None, parent_id: str | None) -> None:
        agent = mapping(document.get("agent"))
        name = str(first(document, "trajectory_id", "session_id") or self.path)
        if parent_id:
            name = f"{parent_id}:{name}"
        tools = tool_definitions(agent.get("tool_definitions"))
        run = Run(name, f"atif:{agent.get('name')}", self.path, line, parent_id=parent_id, tools=tools, converted=True)
        translator = _StepTranslator(run, agent.get("model_name"), document, self.diagnostics)
        for place, step in enumerate(document["steps"], 1):
            try:
                translator.add(step, self.line_of(step, line))
            except MALFORMED as error:
                self.skip(line, f"step {place} was skipped: {cause_of(error)}")
        main, *interleaved = translator.runs()
        self.parts.append(_Trajectory(main, translator.subagent_files))
        self.parts += [_Trajectory(subagent, []) for subagent in interleaved]
        for child in document.get("subagent_trajectories") or ():
            self._read_trajectory(child, line, name)
        excess = translator.excess_tokens()
        if excess:
            self.note(line, f"the steps hold {excess:,} more input tokens than final_metrics; they were used")


class _StepTranslator:
    """Translates one trajectory's steps into events.

    Converted Claude Code sessions interleave their subagents' steps with their own, so each agent has a builder.
    """

    def __init__(self, run: Run, model: object, document: Record, diagnostics: list[Diagnostic]) -> None:
        self.subagent_files: list[str] = []
        self._diagnostics = diagnostics
        self._main = run
        self._model = text_or_none(model)
        self._builders = {_MAIN_AGENT: RunBuilder(run)}
        self._last_replies: dict[RunBuilder, Reply] = {}
        self._without_metrics: set[Reply] = set()
        self._totals = mapping(document.get("final_metrics"))
        self._totals_match = not first(document, "subagent_trajectories", "continued_trajectory_ref")
        """The totals cover these steps and no others."""
        self._total_prompt_tokens = count(self._totals.get("total_prompt_tokens"))
        self._steps_prompt_tokens = sum(map(_own_prompt_tokens, document["steps"]))

    def add(self, step: Record, line: int | None) -> None:
        """Take the next step."""
        extra = mapping(step.get("extra"))
        builder = self._builder_for(extra)
        if not builder.run.project and extra.get("cwd"):
            builder.update(project=str(extra["cwd"]))
        self._note_subagent_files(step)
        if mapping(extra.get("context_management")).get("boundary") == "replace":
            builder.add(Reset("compaction"))
        source, text = step["source"], text_of(step.get("message"))
        is_copied = step.get("is_copied_context")
        if is_copied:
            self._totals_match = False
        if source == "system" and builder not in self._last_replies:
            builder.add(system_text(text))
        elif is_copied or source == "system":
            builder.add(harness_text(text))
        elif source == "user":
            builder.add(*user_role_text(text, injected=_INJECTED))
        elif source == "agent" or step.get("metrics"):
            self._add_reply(builder, step, text, line)
        else:
            builder.add(harness_text(text))

    def excess_tokens(self) -> int:
        """Count the input tokens that the steps hold beyond the logged total, if there is one."""
        if not self._total_prompt_tokens:
            return 0
        return max(0, self._steps_prompt_tokens - self._total_prompt_tokens)

    def runs(self) -> list[Run]:
        """Return the main run, then those of the interleaved subagents."""
        calls = {builder: builder.calls() for builder in self._builders.values()}
        if self._totals_match:
            with skip_if_malformed("final_metrics", self._main.path, self._main.line, self._diagnostics):
                self._apply_totals(calls)
        return [builder.run_of(own.values()) for builder, own in calls.items()]

    def _builder_for(self, extra: Record) -> RunBuilder:
        if not extra.get("is_sidechain"):
            return self._builders[_MAIN_AGENT]
        agent = str(extra.get("agent_id") or "subagent")
        if agent not in self._builders:
            main = self._main
            self._builders[agent] = RunBuilder(replace(main, id=f"{main.id}:{agent}", parent_id=main.id, tools=()))
        return self._builders[agent]

    def _note_subagent_files(self, step: Record) -> None:
        for result in _results(step):
            for reference in result.get("subagent_trajectory_ref") or ():
                self.subagent_files.append(str(reference.get("trajectory_path") or ""))
                self._totals_match = False

    def _add_reply(self, builder: RunBuilder, step: Record, text: str, line: int | None) -> None:
        path = self._main.path
        actions: tuple[Action, ...] = ()
        outputs: list[ToolOutput] = []
        with skip_if_malformed("a tool call or its result", path, line, self._diagnostics):
            actions, outputs = _actions_and_outputs(step)
        model = text_or_none(step.get("model_name")) or self._model
        call = Call(path, line, model=model, time=timestamp(step.get("timestamp")), text=text, actions=actions)
        call = _with_metrics(call, step)
        inferences = number(step.get("llm_call_count"))
        lacks_metrics = call.usage == Usage() and not is_rule_turn(actions)
        if lacks_metrics and (inferences == 0 or self._metrics_cover_all_calls()):  # A further part of the last call.
            if builder in self._last_replies:
                self._last_replies[builder].extend("", *actions)
                builder.add(*outputs)
            return
        if call.usage != Usage() and inferences and inferences > 1:
            *earlier, call = _split(call, min(int(inferences), _MAX_CALLS_IN_STEP))
            builder.add(*map(Reply, earlier))
        reply = self._last_replies[builder] = Reply(call)
        builder.add(reply, *outputs)
        if lacks_metrics:
            self._without_metrics.add(reply)

    def _metrics_cover_all_calls(self) -> bool:
        return bool(self._total_prompt_tokens) and self._steps_prompt_tokens >= self._total_prompt_tokens

    def _apply_totals(self, calls: dict[RunBuilder, dict[Reply, Call]]) -> None:
        """Share what the totals hold beyond the steps' metrics between the calls with none, or else add a side call."""
        main = self._builders[_MAIN_AGENT]
        all_calls: dict[Reply, Call] = {}
        for own in calls.values():
            all_calls.update(own)
        if all(call.logged_cost_usd is None for call in all_calls.values()):
            main.update(logged_cost_usd=number(self._totals.get("total_cost_usd")) or None)
        logged = sum_usage(call.usage for reply, call in all_calls.items() if reply not in self._without_metrics)
        rest = _usage_beyond_steps(self._totals, logged)
        if self._total_prompt_tokens <= logged.input_tokens:
            return
        estimated = {reply: call for reply, call in all_calls.items() if reply in self._without_metrics}
        if not estimated:
            unlogged = Call(self._main.path, self._main.line, model=self._model, purpose="unlogged")
            reply = Reply(unlogged)
            estimated[reply] = calls[main][reply] = unlogged
        total = UsageTotal(rest, cache_logged=self._totals.get("total_cached_tokens") is not None)
        shares = dict(zip(estimated, fit_to_total(total, list(estimated.values())), strict=True))
        for own in calls.values():
            for reply in own.keys() & shares.keys():
                own[reply] = shares[reply]


def _is_trajectory(record: Record) -> bool:
    version = record.get("schema_version")
    return isinstance(version, str) and version.startswith("ATIF-") and "steps" in record


def _is_trial_result(record: Record) -> bool:
    return "trial_name" in record and "task_name" in record and "agent_info" in record


# Usage


def _own_prompt_tokens(step: Record) -> int:
    try:
        return 0 if step.get("is_copied_context") else count(step["metrics"]["prompt_tokens"])
    except MALFORMED:  # A bad step is reported when it is read.
        return 0


def _with_metrics(call: Call, step: Record) -> Call:
    """Return the call with a step's usage and cost, and an id that its copies share.

    `extra` holds what is left of the provider's usage object, under the provider's names.
    """
    metrics = mapping(step.get("metrics"))
    fields = dict(mapping(metrics.get("extra")))
    if "thoughts_tokens" in fields:
        fields["reasoning_tokens"] = fields["thoughts_tokens"]
    for name in ("prompt_tokens", "completion_tokens", "cached_tokens"):
        fields[name] = metrics.get(name)
    call = replace(with_usage(call, fields), logged_cost_usd=number(metrics.get("cost_usd")) or None)
    usage = call.usage
    if call.time and usage != Usage():
        return replace(call, id=f"atif:{call.time}:{step.get('step_id')}:{usage.input_tokens}:{usage.output_tokens}")
    return call


def _split(call: Call, inferences: int) -> list[Call]:
    """Share a step's usage and cost equally between its inferences. The last keeps the content."""
    last = replace(call, usage=Usage(), logged_cost_usd=call.logged_cost_usd and call.logged_cost_usd / inferences)
    side_call = Call(
        call.path,
        call.line,
        model=call.model,
        logged_cost_usd=last.logged_cost_usd,
        service_tier=call.service_tier,
        time=call.time,
        purpose="unlogged",
    )
    earlier = [replace(side_call, id=call.id and f"{call.id}:{place}") for place in range(1, inferences)]
    return share_total(call.usage, [*earlier, last], call.cache_logged)


def _usage_beyond_steps(totals: Record, logged: Usage) -> Usage:
    """Return what `final_metrics` holds beyond the steps' usage. Either may lack counts that the other has."""
    written = first(mapping(totals.get("extra")), "total_cache_creation_input_tokens", "total_cache_write_input_tokens")
    total = Usage(
        count(totals.get("total_prompt_tokens")),
        max(count(totals.get("total_completion_tokens")), logged.output_tokens),
        count(totals.get("total_cached_tokens")),
        count(written),
    )
    return usage_since(inclusive(total), logged)


# Actions


def _results(step: Record) -> list[Record]:
    return mapping(step.get("observation")).get("results") or []


def _actions_and_outputs(step: Record) -> tuple[tuple[Action, ...], list[ToolOutput]]:
    """Return a step's tool calls, and the last result of each.

    Results with no id answer the last actions: one screen of a terminal follows all the commands typed.
    """
    actions = tuple(map(_action, step.get("tool_calls") or ()))
    by_id = {action.id: action for action in actions if not is_redacted(action.id)}
    results = [result for result in _results(step) if result.get("content") is not None]
    outputs: dict[Action, ToolOutput] = {}
    for place, result in enumerate(results, len(actions) - len(results)):
        action = by_id.get(str(result.get("source_call_id")))
        if action is None and place >= 0:
            action = actions[place]
        if action:
            extra = mapping(result.get("extra"))
            failed = first(extra, "tool_result_is_error", "is_error") is True
            outputs[action] = tool_output(action, result["content"], failed, whole_number(extra.get("exit_code")))
    return actions, list(map(sized_by_length, outputs.values()))


def _action(tool_call: Record) -> Action:
    call_id, name = tool_call.get("tool_call_id"), tool_call.get("function_name")
    keys = mapping(tool_call.get("arguments")).get("keystrokes")
    if name == "bash_command" and isinstance(keys, str):  # Terminus's text actions.
        return new_action(call_id, "bash", {"command": keys.rstrip("\n")})
    return new_action(call_id, name, tool_call.get("arguments"))


# Across files


def _with_parents(trajectories: list[_Trajectory]) -> list[Run]:
    """Return the runs, each under the one that names its file. One with its parent's id gets its file's name too."""
    parents = {}
    for run, names in trajectories:
        for name in names:
            parents[PurePath(run.path).parent / name] = run
    latest = {run: run for run, _ in trajectories}
    for run in latest:
        path = PurePath(run.path)
        parent = parents.get(path)
        if parent and parent is not run and run.parent_id is None:
            parent_id = latest[parent].id
            run_id = f"{run.id}:{path.stem}" if run.id == parent_id else run.id
            latest[run] = replace(run, id=run_id, parent_id=parent_id)
    return list(latest.values())


def _with_trial_labels(run: Run, trials: dict[PurePath, Labels]) -> Run:
    for folder in PurePath(run.path).parents:
        if folder in trials:
            return with_labels(run, trials[folder])
    return run
