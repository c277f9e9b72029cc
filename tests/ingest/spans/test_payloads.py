import pytest

from tokentax.ingest.spans.payloads import read_request, read_response, tool_result
from tokentax.providers.messages import ToolCall, ToolResult
from tokentax.providers.parse import parse_message

ARGS = {"command": "ls"}


def langchain(kind, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": kwargs}


HISTORIES = {
    "genai": [
        {"role": "user", "parts": [{"type": "text", "content": "Hi"}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "bash", "arguments": ARGS}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "a.c"}]},
    ],
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": "Hi"}]},
            {"role": "model", "parts": [{"function_call": {"id": "c", "name": "bash", "args": ARGS}}]},
            {"role": "user", "parts": [{"function_response": {"id": "c", "response": "a.c"}}]},
        ]
    },
    "bedrock": [
        {"role": "user", "content": [{"text": "Hi"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "bash", "input": ARGS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": "a.c"}}]},
    ],
    "anthropic": [
        ["human", "Hi"],
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "bash", "input": ARGS}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "a.c"}]},
    ],
    "langchain": {
        "messages": [
            [
                langchain("HumanMessage", content="Hi"),
                langchain("AIMessageChunk", content="", tool_calls=[{"id": "c", "name": "bash", "args": ARGS}]),
                {"type": "tool", "data": {"content": "a.c", "tool_call_id": "c"}},
            ]
        ]
    },
}


@pytest.mark.parametrize("shape", HISTORIES)
def test_every_shape_of_history_reads_alike(shape):
    said, asked, answered = read_request(HISTORIES[shape]).messages
    assert (said.role, said.text) == ("user", "Hi")
    assert (asked.role, asked.tool_calls) == ("assistant", [ToolCall("c", "bash", ARGS)])
    assert [(result.id, result.content) for result in answered.results] == [("c", "a.c")]


def test_tool_definitions_among_the_messages_are_not_results():
    request = read_request(["Hi", {"role": "tool", "content": {"type": "function", "function": {"name": "bash"}}}])
    assert (len(request.messages), [tool.name for tool in request.tools]) == (1, ["bash"])


def test_the_response_id_is_the_providers_and_not_the_frameworks():
    message = langchain("AIMessage", content="Done.", id="run-1", response_metadata={"id": "chatcmpl-1"})
    assert read_response({"generations": [[{"message": message}]]}).id == "chatcmpl-1"
    assert read_response({"role": "assistant", "content": "Done.", "id": "run-1"}).id is None


def test_a_tools_output_is_taken_out_of_its_message():
    assert tool_result('{"content": "no", "tool_call_id": "c", "status": "error"}') == ToolResult("c", "no", True)
    assert tool_result({"content": "data"}).content == {"content": "data"}


@pytest.mark.parametrize(
    ("role", "part"),
    [
        ("user", {"functionResponse": {"id": "c", "response": {"error": "denied"}}}),
        ("user", {"functionResponse": {"id": "c", "response": {"output": "a.c"}}}),
        ("model", {"functionCall": {"name": "bash", "args": ARGS}, "thoughtSignature": "abc"}),
        ("assistant", {"toolUse": {"toolUseId": "c", "name": "search", "type": "server_tool_use"}}),
        ("tool", {"toolResult": {"toolUseId": "c", "content": [{"text": "a.c"}]}}),
    ],
)
@pytest.mark.parametrize("field", ["parts", "content"])
def test_a_providers_part_reads_as_in_a_request_log(role, part, field):
    assert read_request([{"role": role, field: [part]}]).messages == [parse_message({"role": role, "parts": [part]})]
