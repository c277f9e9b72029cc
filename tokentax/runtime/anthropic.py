"""Rules for the Anthropic client, sync and async."""

from typing import TypeVar, cast

from anthropic.types import Message
from anthropic.types.beta import BetaMessage

from tokentax.providers.anthropic import forge_reply
from tokentax.runtime._clients import Endpoint, attach
from tokentax.runtime._core import Runtime

__all__ = ["with_rules"]

Client = TypeVar("Client")

_ENDPOINTS = (
    Endpoint("messages", "messages", forge_reply, Message.model_validate),
    Endpoint("beta.messages", "messages", forge_reply, BetaMessage.model_validate),
)


def with_rules(client: Client, runtime: Runtime) -> Client:
    """Return a copy of the client whose `messages.create` and `beta.messages.create` ask the rules first."""
    return cast(Client, attach(client, runtime, _ENDPOINTS))
