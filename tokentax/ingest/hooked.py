"""The output of tokentax's hooks, which harnesses log apart from the step that set it off."""

from tokentax.engine.attach import ATTACH_MARK
from tokentax.ingest.build import add_user_text, set_result
from tokentax.ingest.drafts import Action, Call


class HookOutput:
    """Puts it where other targets attach their results, so that it is folded into rule-made turns in the same way."""

    def __init__(self) -> None:
        self._waiting: list[str] = []
        self.carrier: Action | None = None
        """The latest action that has its result."""

    def add(self, text: object) -> None:
        """Takes any hook's output, and keeps only ours."""
        if isinstance(text, str) and text.startswith(ATTACH_MARK):
            self._waiting.append(text)

    def deliver(self, call: Call) -> None:
        """`call` is the next one that the model was asked for. It already has what the user said."""
        if not self._waiting:
            return
        text, action = "\n\n".join(self._waiting), self.carrier
        self._waiting = []
        if call.user_text is not None:
            add_user_text(call, f"\n{text}")
        elif action:
            chars = action.result_chars + len(text)
            set_result(action, f"{action.result}\n\n{text}", action.failed, action.exit_code)
            action.result_chars = chars
