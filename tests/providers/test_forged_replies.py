"""A forged reply is one that the provider's SDK accepts, and that parses back to the calls that went in."""

import json

import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from tokentax.providers import anthropic, chat, responses
from tokentax.providers.messages import ToolCall, merge_reply, parse_arguments
from tokentax.providers.parse import is_response, parse_message, parse_response, parse_usage

CALLS = [
    ToolCall("tokentax_test_0123456789ab", "bash", {"command": "echo 'é' \"\n", "env": {"N": [1, None]}}),
    ToolCall("tokentax_test_ba9876543210", "status", {}),
]


def calls_in(message):
    return [ToolCall(call.id, call.name, parse_arguments(call.arguments)) for call in message.tool_calls]


@pytest.mark.parametrize("api", [chat, responses, anthropic])
def test_a_forged_reply_parses_back_and_is_free(api):
    sent = json.loads(json.dumps(api.forge_reply("m", CALLS)))
    assert is_response(sent)
    response = parse_response(sent)
    assert (calls_in(response.message), response.model, response.id) == (CALLS, "m", None)
    assert not response.receipt.incomplete
    assert response.receipt.usage == parse_usage(sent["usage"])
    assert response.receipt.usage.input_tokens == response.receipt.usage.output_tokens == 0


@pytest.mark.parametrize(
    ("api", "sdk_class", "history_of"),
    [
        (chat, ChatCompletion, lambda reply: [reply.choices[0].message]),
        (responses, Response, lambda reply: reply.output),
        (anthropic, Message, lambda reply: [reply]),
        (anthropic, Message, lambda reply: [{"role": "assistant", "content": reply.content}]),
    ],
)
def test_the_sdks_objects_parse_back_too(api, sdk_class, history_of):
    reply = sdk_class.model_validate(api.forge_reply("m", CALLS))
    assert calls_in(merge_reply(map(parse_message, history_of(reply)))) == CALLS
