"""Which rules a hook may run. It runs them with no permission prompt, so what the rules file claims is not enough."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tokentax.backtest.trigger_folders import FOLDER_RESET, end_folder, folder_of, start_folder
from tokentax.effects import outline_effect
from tokentax.effects.exit_codes import hides_exit_code, runs_in_background
from tokentax.effects.placeholders import Placeholder, holds_only_data, stand_in_action, with_placeholders
from tokentax.engine.guards import Reads, Running
from tokentax.engine.rules import Link, Match, Rule, RuleAction, requests
from tokentax.engine.shell import bare_name, command_key, command_of, quoted_name
from tokentax.engine.steps import START, USER, History, MatchContext, Step, essential_args, step_name
from tokentax.table.records import HARMLESS, Call, Run

Obstacle = Callable[[Link, Sequence[Link]], str | None]
"""Why a harness's hooks cannot run a link, given the links before it that they can."""

_CERTAIN_IN_CODEX = frozenset({START, USER, "apply_patch"})
"""The triggers whose outcome a Codex hook is told."""


class HookLimits(NamedTuple):
    """What one harness's hooks can run. The hook that is written and the saving that is counted both follow it."""

    obstacle: Obstacle
    has_exit_codes: bool
    keeps_folder: bool
    """After a command that succeeds, the agent's shell stays where its `cd` led."""

    def runnable_links(self, rule: Rule) -> tuple[tuple[Link, ...], str | None]:
        """Return the links that a hook may run, and why the first of the others is left out."""
        kept: list[Link] = []
        first_reason = None
        for link in rule.links:  # Each has its own trigger, so one can run without the rest.
            reason = self.why_not(link, kept)
            if reason is None:
                kept.append(link)
            first_reason = first_reason or reason
        if rule.effect == "write":
            return (), first_reason or "the rules file gives its effect as write"
        return tuple(kept), first_reason

    def why_not(self, link: Link, kept: Sequence[Link]) -> str | None:
        """Return why a hook cannot run a link beside those that are kept, if it cannot."""
        if Running() in link.guards:
            return "it waits for a process that is still running, and a hook acts only when one has finished"
        return _command_obstacle(link) or self.obstacle(link, kept)

    def acts_on(self, match: Match, history: History, run: Run, call: Call) -> bool:
        """Return whether the hook would make a call that the matcher makes on a log, where outcomes look certain."""
        trigger = match.trigger
        command = command_of(trigger.tool, trigger.args) or ""
        if trigger.running or runs_in_background(trigger.args, command) or FOLDER_RESET in trigger.text:
            return False
        if trigger.tool == "apply_patch" and trigger.failed:  # Codex calls no hook then.
            return False
        told = self.has_exit_codes or history[-1].by_rule or trigger.tool in _CERTAIN_IN_CODEX
        if _reads(match.link, "outcome") and (not told or hides_exit_code(command)):
            return False
        return self._runs_in_the_right_folder(match, call) and _is_due_without_header(match, history)

    def _runs_in_the_right_folder(self, match: Match, call: Call) -> bool:
        """Return whether the hook has a folder for the command, and the logged call does not want it in another."""
        trigger, request = match.trigger, match.request
        folder = folder_of(trigger.tool, trigger.args)
        start = folder and start_folder(folder, request.tool, request.args)
        if not start:
            return False
        if folder == "." or (self.keeps_folder and not trigger.failed):
            return True  # The model's own command would start there too.
        name = step_name(request.tool, request.args)
        wanted = [folder_of(action.tool, action.args) for action in call.actions if action.name == name]
        return not wanted or end_folder(start, request.tool, request.args) in wanted


def _is_due_without_header(match: Match, history: History) -> bool:
    """Return whether a call is still due without the lines that Codex puts above a command's output for the model."""
    trigger = match.trigger
    header, mark, output = trigger.text.partition("\nOutput:\n")
    if not (mark and "Wall time" in header and trigger.name.startswith("$ ")):
        return True
    bare = Step(trigger.tool, trigger.args, output, trigger.failed, trigger.exit_code)
    return any(request.key == match.request.key for request in requests(match.link, MatchContext(history, bare)))


def _claude_code_obstacle(link: Link, kept: Sequence[Link]) -> str | None:
    """Return why a Claude Code hook cannot run a link, if it cannot."""
    for name in _results_read(link):
        if not name.startswith(("$ ", "mcp__", "@")) and name != "Bash":
            return f"it reads the result of `{name}`, which a hook does not get as the model does"
    return None


def _codex_obstacle(link: Link, kept: Sequence[Link]) -> str | None:
    """Return why a Codex hook cannot run a link, if it cannot. It knows the exit codes of its own commands only."""
    for name in link.after:
        if not name.startswith(("$ ", "mcp__", "@")) and name != "apply_patch":
            return f"Codex calls no hook after `{name}`"
    own = set()
    for earlier in kept:
        for action in earlier.actions:
            own |= {action.name, bare_name(action.name)}
    if _reads(link, "outcome") and own.isdisjoint(link.after) and not set(link.after) <= _CERTAIN_IN_CODEX:
        return "it depends on whether its trigger succeeded, and Codex gives a hook no exit code"
    return None


HOOK_LIMITS = {
    "claude-code": HookLimits(_claude_code_obstacle, has_exit_codes=True, keeps_folder=True),
    "codex": HookLimits(_codex_obstacle, has_exit_codes=False, keeps_folder=False),
}
"""By the name of the target."""


def looks_back(rule: Rule) -> bool:
    """Return whether the rule needs more of the history than its trigger."""
    return any(link.once or START in link.after or link.reads_history() for link in rule.links)


def _reads(link: Link, what: Reads) -> bool:
    return any(what in guard.reads for guard in link.guards)


def _command_obstacle(link: Link) -> str | None:
    for action in link.actions:
        reason = _action_obstacle(action)
        if reason:
            return reason
    return None


def _action_obstacle(action: RuleAction) -> str | None:
    args = with_placeholders(action.args)
    stand_in = stand_in_action(action.tool, args)
    if command_of(action.tool, stand_in.args) is None:
        return f"it calls `{action.tool}`, and a hook can run only shell commands"
    key = command_key(args)
    for name, value in essential_args(action.tool, stand_in.args).items():
        if name not in (key, "workdir") and value is not False:
            return f"a hook cannot honour its argument `{name}`"
    if args[key] is Placeholder.ANYTHING:
        return "its command is copied from an earlier step, so it cannot be judged; write it out in the rules file"
    if not holds_only_data(args[key]):
        return "a value in its command could act as shell syntax, an option or a variable"
    effect = outline_effect(action)
    if effect not in HARMLESS:
        name = quoted_name(stand_in.name)
        return f"the effect of {name} is {effect}, and a hook runs only read and safe commands"
    return None


def _results_read(link: Link) -> Iterator[str]:
    """Yield the names of the steps whose output the link reads."""
    if _reads(link, "output"):
        yield from link.after
    for ref in link.refs():
        if ref.origin == "result" and ref.step is None:
            yield from link.after
        elif ref.origin == "result" and ref.step is not None:
            yield ref.step
