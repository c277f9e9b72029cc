"""What sets the price of a call beside its counts: the model's names, the tier, the region and a logged cost.

The response says what happened, so it wins. The request stands in for whatever the response leaves out.
"""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from tokentax.providers import gemini, langchain
from tokentax.providers.fields import Fields, dollars, fields_of, is_placeholder, object_in
from tokentax.providers.servers import is_server, routed_name
from tokentax.providers.usage import service_tier

_DEFAULT_REGIONS = ("global", "not_available")
_TICKS_PER_USD = 10**10
_MODEL_IN_URL = re.compile(r"/models/([^/:?]+):\w|/model/(.+)/(?:converse|invoke)")
_RESOURCE_PATH = re.compile(
    r"^(?:(?:projects/.*/)?(?:publishers/[^/]+/)?models|arn:.*:(?:foundation-model|inference-profile))/"
)
_REGION_IN_URL = re.compile(r"\b(us|eu)\.api\.openai\.com|/locations/([\w-]+)/")
_BEDROCK_ID = re.compile(r"\b(?:anthropic|openai)\.[a-z]")
"""The ids on Bedrock of the models whose responses give a name of their own, which does not show the region."""
_API_SUFFIX = re.compile(r"\.(chat|completion|responses)$")


def _first_text(values: Iterable[object]) -> str | None:
    for value in values:
        if value and isinstance(value, str) and not is_placeholder(value):
            return value
    return None


def model_names(response: Fields, request: Fields) -> tuple[str | None, str | None]:
    """Return the model that answered, and the one that was asked for if that differs.

    The second gets the prefix of a host, a router or a local server, where the log shows one.
    """
    answered = _plain_name(_first_text([response.get("model")]))
    asked = _plain_name(_first_text([request.get("model")]) or _model_in_url(request))
    if not answered or (asked and _BEDROCK_ID.search(asked)):
        answered = asked
    asked = routed_name(_server(response, request), asked or answered) or asked
    return answered, None if asked == answered else asked


def _plain_name(name: str | None) -> str | None:
    """Return a model's name without Google's resource path or Amazon's ARN around it."""
    return name and _RESOURCE_PATH.sub("", name)


def _model_in_url(request: Fields) -> str | None:
    found = _MODEL_IN_URL.search(unquote(str(request.get("url"))))
    return found and (found[1] or found[2])


def _server(response: Fields, request: Fields) -> str | None:
    """Return the server that the log names, or that marked its response. Loopback is no evidence."""
    if "ollama.com" in str(request.get("url")):
        return "ollama-cloud"
    provider = _first_text([request.get("custom_llm_provider"), request.get("provider")])
    provider = provider and _API_SUFFIX.sub("", provider.lower())
    if provider and is_server(provider):
        return provider
    if response.get("system_fingerprint") == "fp_ollama":
        return "ollama"
    if "predicted_n" in object_in(response, "timings"):
        return "llama.cpp"
    return None


def tier_in(response: Fields, request: Fields) -> str | None:
    """Return the tier at which a call is billed, or None for the standard one."""
    usage = fields_of(response.get("usage"))
    if _first_text([usage.get("speed"), request.get("speed")]) == "fast":
        return "fast"
    served = [langchain.tier_in(usage), usage.get("service_tier"), response.get("service_tier"), gemini.tier_in(usage)]
    tier = service_tier(_first_text([*served, request.get("service_tier")]))
    return tier or _background_tier(response, request)


def _background_tier(response: Fields, request: Fields) -> str | None:
    """Return the tier that stands for the window in which OpenAI may finish a request in the background."""
    options = [fields_of(fields.get("background_options")) for fields in (response, request)]
    window = _first_text(each.get("completion_window") for each in options)
    if window in (None, "soonest") or response.get("background") is False:
        return None
    return f"background-{window}"


def region_in(response: Fields, request: Fields) -> str | None:
    """Return the region that a call was held to, or None for the default."""
    usage = fields_of(response.get("usage"))
    region = _first_text([usage.get("inference_geo"), request.get("inference_geo")])
    if region in (None, "not_available") and request:
        found = _REGION_IN_URL.search(f"{request.get('url')} {request.get('model')}")
        region = found and (found[1] or found[2])
    return None if region in _DEFAULT_REGIONS else region


def cost_in(response: Fields) -> float | None:
    """Return the dollars that a response says were charged.

    With the user's own key, OpenRouter's `cost` is only its fee, and the provider bills the rest.
    """
    usage = fields_of(response.get("usage"))
    cost = dollars(usage.get("cost")) or dollars(usage.get("cost_usd"))
    cost = cost or dollars(usage.get("estimated_cost"))  # DeepInfra's.
    cost = cost or dollars(object_in(response, "_hidden_params").get("response_cost"))  # LiteLLM's.
    own_key = usage.get("is_byok")
    if own_key or (own_key is None and not cost):
        upstream = dollars(object_in(usage, "cost_details").get("upstream_inference_cost"))
        if upstream:
            return upstream + (cost or 0)
    ticks = dollars(usage.get("cost_in_usd_ticks"))  # xAI's unit.
    return cost or (ticks and ticks / _TICKS_PER_USD)
