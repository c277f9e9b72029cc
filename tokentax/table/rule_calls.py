"""What a logged action's id and size say about the rule that made it."""

from tokentax.engine.attach import ATTACHED_ID_SUFFIX, Attached, attach
from tokentax.engine.steps import RULE_ID_PREFIX
from tokentax.table.records import Action


def rule_mark(action: Action) -> str:
    """Return the id of the rule that made an action. A forged call has room for only the end of a long one."""
    return action.id.removeprefix(RULE_ID_PREFIX).partition("_")[0]


def is_forged(action: Action) -> bool:
    """Tell whether a rule's action was a turn of its own, rather than text attached to its trigger's result."""
    return not action.id.endswith(ATTACHED_ID_SUFFIX)


def output_chars(action: Action) -> int:
    """Return the size of an action's result, without the mark that an attached one has around it."""
    if not action.id.endswith(ATTACHED_ID_SUFFIX):
        return action.result_chars
    mark = attach("", [Attached(rule_mark(action), action.tool, action.args, "", action.failed, action.exit_code)])
    return max(len(action.result or ""), action.result_chars - len(mark))
