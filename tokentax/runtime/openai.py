"""Rules for the OpenAI client: Chat Completions and Responses, sync and async."""

from typing import TypeVar, cast

from openai import AsyncOpenAI, OpenAI
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from tokentax.providers import chat, responses
from tokentax.runtime._clients import Endpoint, attach
from tokentax.runtime._core import Runtime

__all__ = ["with_rules"]

Client = TypeVar("Client", bound=OpenAI | AsyncOpenAI)

_ENDPOINTS = (
    Endpoint("chat.completions", "messages", chat.forge_reply, ChatCompletion.model_validate),
    Endpoint("responses", "input", responses.forge_reply, Response.model_validate, stores=True),
)


def with_rules(client: Client, runtime: Runtime) -> Client:
    """Return a copy of the client whose `chat.completions.create` and `responses.create` ask the rules first."""
    return cast(Client, attach(client, runtime, _ENDPOINTS))
