"""The format in which a conversation was logged changes nothing about its calls."""

import pytest

import tokentax
from tests.ingest.api_logs import write
from tests.ingest.renderings import MODEL, RENDERINGS
from tokentax.ingest import read_traces
from tokentax.table.records import Usage

P1, P2, P3 = ({"parcel": name} for name in ("P1", "P2", "P3"))
CALLS = [
    (
        Usage(1000, 40),
        "Where are P1 and P2?",
        "Looking.",
        [("track", P1, "in Leeds", False), ("track", P2, "Error: no such parcel", True)],
    ),
    (Usage(5000, 40), None, "", [("track", P3, "in York", False)]),
    (Usage(4500, 40), None, "P1 is in Leeds.", []),
    (Usage(4800, 40), "Thanks", "You are welcome.", []),
]


@pytest.fixture(params=RENDERINGS, ids=lambda render: render.__name__)
def render(request):
    return request.param


def described(call):
    actions = [(action.tool, action.args, action.result, action.failed) for action in call.actions]
    # mini-swe-agent puts these words before a person's later messages.
    said = call.user_text and call.user_text.removeprefix("The user added a new task: ")
    return call.usage, said, call.text, actions


def test_every_format_gives_the_same_calls(tmp_path, render):
    table = read_traces([write(tmp_path / "log.jsonl", render())])
    [run] = table.runs
    assert (run.harness, run.side_calls, table.diagnostics) == (RENDERINGS[render], (), [])
    assert list(map(described, run.calls)) == CALLS
    assert {(call.model, call.reset, call.estimated) for call in run.calls} == {(MODEL, None, False)}


def test_every_format_gives_the_same_rereads(tmp_path, render):
    """The second prompt repeats 1,000 tokens, the third all of its 4,500, and the fourth those 4,500."""
    assert tokentax.analyze(write(tmp_path / "log.jsonl", render())).totals.reread_tokens == 10_000
