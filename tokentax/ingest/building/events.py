"""The events into which every reader translates its format. `RunBuilder` makes a run of them."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentax.engine.attach import ATTACH_MARK, ATTACHED_ID_SUFFIX, attach, detach
from tokentax.engine.output import clip, exit_code_in, reports_failure, text_of
from tokentax.engine.steps import RULE_ID_PREFIX
from tokentax.ingest.building.calls import new_action
from tokentax.providers.messages import Message, spoken_text
from tokentax.table.records import Action, Call, ResetKind, Usage

MEDIA_CHARS = 6000
"""An image or a document weighs about as much as this much text, whatever the size of its encoding."""


class Input(Struct, gc=False, array_like=True):
    """Text that the next prompt holds and the model did not write. The functions below make each kind."""

    text: str
    """A bounded extract."""
    chars: int
    """The size of the whole text."""
    whole: str = ""
    """The whole text, if the extract is shorter, until it is known whether an estimate needs it."""
    time: float | None = None
    """When it was ready for the model. The next reply's duration is counted from the last input."""
    attached: tuple[tuple[int, Action], ...] = ()
    """The actions whose results tokentax rules attached to it, each with the number of its turn."""
    tokens: int = 0
    """The tokens of the whole text, if they were counted."""


class System(Input):
    """The system prompt. A run's first one stands for it."""


class UserText(Input):
    """What a person said."""


class HarnessText(Input):
    """Anything else that the harness put in the prompt, such as a reminder or a hook's output."""


class ToolOutput(Input):
    """The result of an action. Of two for one action, the first gives the text."""

    answers: Action | str = ""
    """The action, or its id. With no id, it answers the last reply's first action that has no result."""
    by_position: bool = False
    """If no action has its id, it is treated as having none. Some harnesses rewrite ids."""
    failed: bool = False
    exit_code: int | None = None


class Reply(Struct, eq=False, gc=False, array_like=True):
    """One request's reply. A reader may update it until the run is built.

    Its call has what the log says of the request itself. The builder adds the results of its actions, what the user
    said, the reset, the rule turns and estimates of missing counts. A call with a `purpose` is a side call.
    """

    call: Call
    exact: bool = False
    """Its counts stand even where they are 0."""
    tokens: int = 0
    """An estimate of its output, where the reader saw more of it than the call holds."""

    def update(self, **fields: Any) -> None:
        """Change these fields of the call."""
        self.call = replace(self.call, **fields)

    def extend(self, text: str = "", *actions: Action) -> None:
        """Add more text and actions, for formats that log a reply in pieces."""
        call = self.call
        joined = f"{call.text}\n{text}" if call.text and text else call.text or text
        self.call = replace(call, text=clip(joined), actions=call.actions + actions)


class Reset(Struct, gc=False, array_like=True):
    """The next prompt does not extend the last."""

    kind: ResetKind | None
    """None if no call was lost, as when only a message is taken back."""
    retracts: bool = False
    """What the user said since the last reply was taken back."""
    summarised: bool = False
    """A model wrote a summary for it, in a call that the log may lack."""


class UsageTotal(Struct, gc=False, array_like=True):
    """The tokens of all the replies since the previous total that have no usage of their own."""

    usage: Usage
    cache_logged: bool = False
    hides_opening: bool = False
    """The log does not show how the prompts open, so each has an equal share of what its events do not explain."""


Event = Input | Reply | Reset | UsageTotal


def system_text(text: str) -> System:
    return System(*_extract(text))


def harness_text(text: str, time: float | None = None) -> HarnessText:
    """Return the event for a harness's text. One that opens with a rule's mark is the output of a tokentax hook."""
    if not text.startswith(ATTACH_MARK):
        return HarnessText(*_extract(text), time)
    text, attached = _without_attached(text)
    return HarnessText(*_extract(text), time, attached)


def user_role_text(text: str, time: float | None = None, injected: re.Pattern[str] | None = None) -> list[Input]:
    """Split a text in the user's role into what the harness put there and what a person said.

    `injected` matches the start of the texts that one particular harness writes whole.
    """
    spoken = spoken_text(text, injected)
    if text and not spoken:
        return [harness_text(text, time)]
    events: list[Input] = []
    if len(spoken) < len(text):
        events.append(HarnessText("", len(text) - len(spoken), time=time))
    spoken, attached = _without_attached(spoken)
    events.append(UserText(*_extract(spoken), time, attached))
    return events


def tool_output(
    answers: Action | str,
    content: Any,
    is_error: bool = False,
    exit_code: int | None = None,
    time: float | None = None,
) -> ToolOutput:
    """Return the event for a result. Pass the flag and the exit code where the log has them; the text is read too."""
    text, attached = _without_attached(text_of(content))
    extract, chars, whole = _extract(text)
    if not isinstance(content, str):
        chars += text.count("[media]") * MEDIA_CHARS
    if exit_code is None:
        exit_code = exit_code_in(extract)
    elif abs(exit_code) >= 1 << 32:
        exit_code = None
    failed = is_error or reports_failure(extract, exit_code)
    return ToolOutput(extract, chars, whole, time, attached, 0, answers, False, failed, exit_code)


def message_inputs(message: Message, time: float | None = None) -> list[Input]:
    """Return the events for a provider's message that is not a reply."""
    events: list[Input] = []
    for result in message.results:
        output = tool_output(result.id, result.content, result.is_error, result.exit_code, time)
        output.by_position = True
        events.append(output)
    if message.media:
        events.append(HarnessText("", message.media * MEDIA_CHARS, time=time))
    if message.role == "system":
        events.append(system_text(message.text))
    elif message.role == "user" and message.text:
        events += user_role_text(message.text, time)
    elif message.text or not events:
        events.append(harness_text(message.text, time))
    return events


def shortened(events: list[Input]) -> list[Input]:
    """Forget the events' whole texts, and return the events. For those that wait long for a builder."""
    for event in events:
        event.whole = ""
    return events


def answered(action: Action, output: ToolOutput) -> Action:
    """Return the action with this result."""
    return replace(
        action, result=output.text, result_chars=output.chars, failed=output.failed, exit_code=output.exit_code
    )


def _extract(text: str) -> tuple[str, int, str]:
    """Return the `text`, `chars` and `whole` of an input."""
    extract = clip(text)
    return extract, len(text), "" if extract is text else text


def _without_attached(text: str) -> tuple[str, tuple[tuple[int, Action], ...]]:
    """Take the results that rules attached out of a text. The size of each includes the mark around it."""
    # A search of source code is far quicker if it does not end in a space, as the mark does.
    if "[tokentax" not in text:
        return text, ()
    rest, found = detach(text)
    attached = []
    for each in found:
        action = new_action(f"{RULE_ID_PREFIX}{each.rule}{ATTACHED_ID_SUFFIX}", each.tool, each.args)
        output = tool_output(action, each.output, each.failed, each.exit_code)
        output.chars = len(attach("", [each]))
        attached.append((each.turn, answered(action, output)))
    return rest, tuple(attached)
