"""What becomes of an exception in a call that a rule made. The model might never have made it, so the run goes on."""

import logging

from tokentax.engine.steps import RULE_ID_PREFIX

log = logging.getLogger("tokentax.runtime")


def is_rule_call(call_id: str | None) -> bool:
    return (call_id or "").startswith(RULE_ID_PREFIX)


def report_failure(tool: str, error: Exception) -> str:
    """Log the exception, and return the result for the model. That leaves out its message, which may hold secrets."""
    log.warning("%s raised in a call that a tokentax rule made. The model gets a failed result.", tool, exc_info=error)
    return f"Error: {tool} raised {type(error).__name__}."
