"""Write the synthetic request logs in examples/worked/, whose README works out their figures on paper.

Usage: python scripts/make_worked_example.py [FOLDER]
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

PROMPT_TOKENS = (2000, 2400, 4000, 5000)
REPLY_TOKENS = (50, 40, 80, 200)

# What the user asks about, what the model looks up, and what it later searches the notes for.
QUESTIONS = [
    ("the old mill", "Alder Weir", "sluice repairs"),
    ("our campsite", "Birch Ford", "spring melt"),
    ("the rowing club", "Cold Reach", "regatta closures"),
    ("the allotments", "Dove Bridge", "blocked culvert"),
    ("the towpath", "Elm Lock", "bank erosion"),
    ("the cricket ground", "Fern Meadow", "storm drains"),
    ("my cellar", "Gull Quay", "tidal surge"),
    ("the trout farm", "Heron Pool", "summer drought"),
    ("the stepping stones", "Ivy Crossing", "fallen trees"),
    ("the boatyard", "Jay Wharf", "dredging schedule"),
    ("the school field", "Kiln Brook", "flash flooding"),
    ("the orchard", "Lark Bend", "irrigation permits"),
    ("the car park", "Moss Gate", "barrier tests"),
    ("the bird hide", "Newt Marsh", "reed cutting"),
    ("the ferry ramp", "Otter Point", "ice warnings"),
]
ANSWERED_RUNS = 10
"""The runs whose gauge is online. Only `failures.jsonl` has the rest."""


class Action(NamedTuple):
    tool: str
    args: Json
    result: Json


def actions_of(number: int) -> list[Action]:
    """Return the three tool calls of one run."""
    _, place, topic = QUESTIONS[number]
    gauge = f"G-{4100 + 37 * number}"
    if number < ANSWERED_RUNS:
        found = {"gauge_id": gauge}
        second = Action("get_levels", {"gauge_id": gauge}, {"level_cm": 90 + 7 * number})
    else:
        found = {"error": "the gauge is offline", "gauge_id": gauge}
        second = Action("search_news", {"query": f"river reports near {place.lower()}"}, {"articles": number})
    return [
        Action("find_gauge", {"place": place}, found),
        second,
        Action("search_notes", {"query": topic}, {"notes": number + 1}),
    ]


def question(number: int) -> Json:
    return {"role": "user", "content": f"Is the river a risk to {QUESTIONS[number][0]}?"}


def answer(number: int) -> str:
    return f"Not today, but keep an eye on {QUESTIONS[number][2]}."


def chat_completions(number: int) -> Iterator[Json]:
    """Yield one run's log lines for a model with no cache."""
    model, messages = "worked-no-cache", [question(number)]
    for index, action in enumerate([*actions_of(number), None]):
        call_id = f"call_gauge_{number}_{index}"
        if action:
            function = {"name": action.tool, "arguments": json.dumps(action.args)}
            reply = {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
        else:
            reply = {"role": "assistant", "content": answer(number)}
        response = {
            "id": f"chatcmpl-gauge-{number}-{index}",
            "object": "chat.completion",
            "model": model,
            "choices": [{"index": 0, "message": reply}],
            "usage": {"prompt_tokens": PROMPT_TOKENS[index], "completion_tokens": REPLY_TOKENS[index]},
        }
        yield {"request": {"model": model, "messages": messages}, "response": response}
        if action:
            result = {"role": "tool", "tool_call_id": call_id, "content": json.dumps(action.result)}
            messages = [*messages, reply, result]


def anthropic_messages(number: int) -> Iterator[Json]:
    """Yield one run's log lines for a model that reads the previous prompt from its cache and writes the rest."""
    model, messages = "worked-cache", [question(number)]
    cached = 0
    for index, action in enumerate([*actions_of(number), None]):
        call_id = f"toolu_gauge_{number}_{index}"
        if action:
            block = {"type": "tool_use", "id": call_id, "name": action.tool, "input": action.args}
        else:
            block = {"type": "text", "text": answer(number)}
        reply = {"role": "assistant", "content": [block]}
        usage = {
            "input_tokens": 0,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": PROMPT_TOKENS[index] - cached,
            "output_tokens": REPLY_TOKENS[index],
        }
        response = {"id": f"msg_gauge_{number}_{index}", "type": "message", "model": model, **reply, "usage": usage}
        yield {"request": {"model": model, "messages": messages}, "response": response}
        cached = PROMPT_TOKENS[index]
        if action:
            result = {"type": "tool_result", "tool_use_id": call_id, "content": json.dumps(action.result)}
            messages = [*messages, reply, {"role": "user", "content": [result]}]


def write(path: Path, lines_of: Callable[[int], Iterator[Json]], runs: int) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as log:
        for number in range(runs):
            for line in lines_of(number):
                print(json.dumps({"synthetic": True, **line}, separators=(",", ":")), file=log)


def main(folder: Path) -> None:
    write(folder / "no-cache.jsonl", chat_completions, ANSWERED_RUNS)
    write(folder / "cache.jsonl", anthropic_messages, ANSWERED_RUNS)
    write(folder / "failures.jsonl", chat_completions, len(QUESTIONS))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "examples" / "worked")
