"""Work out what holds for a run in any format: rule turns, context resets, durations and the size of each step."""

import re
from collections import defaultdict

from tokentax.engine.attach import ATTACHED_ID_SUFFIX, Attached, attach, detach
from tokentax.engine.output import CUT_MARK, clip
from tokentax.engine.steps import RULE_ID_PREFIX, is_rule_turn
from tokentax.ingest.build import has_attachment, new_action, set_result
from tokentax.ingest.drafts import Action, Call, Run, freeze
from tokentax.table import records

MAX_GAP_S = 1800
"""A longer gap between two calls is a pause, not the time that a model took."""
_WHOLE_SIZE = re.compile(re.escape(CUT_MARK) + r"(\d{1,12}) characters")


def fold_rule_turns(run: Run) -> None:
    """Move what tokentax rules did into the next real call. Turns that no call follows cost nothing."""
    if any(map(_made_by_rule, run.calls)):
        _fold_forged(run)
    _fold_attached(run)


def _fold_forged(run: Run) -> None:
    calls: list[Call] = []
    turns: list[Call] = []
    for call in run.calls:
        if _made_by_rule(call):
            turns.append(call)
            continue
        if turns:
            _absorb(call, turns)
            turns = []
        calls.append(call)
    run.calls = calls


def _made_by_rule(call: Call) -> bool:
    return (not call.usage.input_tokens or call.estimated) and is_rule_turn(call.actions)


def _absorb(call: Call, turns: list[Call]) -> None:
    call.rule_turns = tuple(turn.actions for turn in turns)
    call.new_context = call.new_context or any(turn.new_context for turn in turns)
    call.user_chars += sum(turn.user_chars for turn in turns)
    if said := [turn.user_text for turn in (*turns, call) if turn.user_text is not None]:
        call.user_text = clip("\n".join(said))


def _fold_attached(run: Run) -> None:
    """Take the results that rules attached out of the results and messages that carried them."""
    waiting: list[tuple[int, Action]] = []
    for call in run.calls:
        if call.user_text and has_attachment(call.user_text):
            call.user_text, found, chars = _detached(call.user_text)
            call.user_chars = max(len(call.user_text), call.user_chars - chars)
            waiting += found
        if waiting:
            turns: dict[int, list[Action]] = defaultdict(list)
            for number, action in waiting:
                turns[number].append(action)
            call.rule_turns = (*(turns[number] for number in sorted(turns)), *call.rule_turns)
            waiting = []
        for action in call.actions:
            if action.result and has_attachment(action.result):
                action.result, found, chars = _detached(action.result)
                action.result_chars = max(len(action.result), action.result_chars - chars)
                waiting += found


def _detached(text: str) -> tuple[str, list[tuple[int, Action]], int]:
    """The rest of the text, each attached action with the number of its turn, and their size."""
    rest, attached = detach(text)
    found = [(each.turn, _attached_action(each)) for each in attached]
    return rest, found, sum(action.result_chars for _, action in found)


def _attached_action(attached: Attached) -> Action:
    """Its size is that of the whole output, and of the mark around it."""
    action = new_action(f"{RULE_ID_PREFIX}{attached.rule}{ATTACHED_ID_SUFFIX}", attached.tool, attached.args)
    set_result(action, attached.output, attached.failed, attached.exit_code)
    cut = _WHOLE_SIZE.search(attached.output)
    mark = attach("", [attached._replace(output="")])
    action.result_chars = (int(cut[1]) if cut else len(attached.output)) + len(mark)
    return action


def frozen(run: Run | records.Run) -> records.Run:
    if isinstance(run, records.Run):
        return run
    fold_rule_turns(run)
    return freeze(run)
