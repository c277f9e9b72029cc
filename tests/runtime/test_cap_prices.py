"""A cap and the bill give the same dollars for the same responses, through every adapter."""

import json

import pytest

from tests.runtime import harnesses
from tests.runtime.harnesses import CLAUDE, GPT
from tests.runtime.rule_files import BUILD_THEN_TEST, runtime_of
from tests.runtime.test_end_to_end import tokentax
from tokentax.runtime import SpendingCap

TASK = ["Check parser"]
PRICES = f"""
models:
  {GPT}: &rates
    input: 4
    output: 20
    cache_read: 0.2
    cache_write: 5
    cache_write_long: 8
    web_search: 10
    service_tiers: {{fast: 3, priority: 2, flex: 0.5}}
    regions: {{us: 1.1}}
  {CLAUDE}: *rates
"""
STANDARD = 100 * 4 + 1000 * 0.2 + 200 * 5 + 10 * 20
"""Microdollars for a response with 100 fresh tokens, 1,000 read, 200 written and 10 of output."""

LONG_WRITES = {"cache_write_tokens_details": {"ttl_12h_tokens": 200}}
OPENAI = {  # The request's options, the response's tier, more cache details, and the microdollars.
    "standard": ({}, "default", {}, STANDARD),
    "priority": ({"service_tier": "priority"}, "priority", {}, 2 * STANDARD),
    "flex": ({"service_tier": "flex"}, "flex", {}, STANDARD / 2),
    "fast": ({"service_tier": "fast"}, "fast", {}, 3 * STANDARD),
    "unlisted": ({"service_tier": "ultrafast"}, "ultrafast", {}, STANDARD),
    "downgraded": ({"service_tier": "priority"}, "default", {}, STANDARD),
    "long writes": ({"prompt_cache_options": {"ttl": "12h"}}, "default", LONG_WRITES, STANDARD + 200 * 3),
}
ONE_HOUR = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 200}
MIXED = {"ephemeral_5m_input_tokens": 50, "ephemeral_1h_input_tokens": 150}
NO_CACHE = {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
COMPACTION = {"type": "compaction", "input_tokens": 500, "output_tokens": 50, **NO_CACHE}
ANTHROPIC = {  # The request's options, more usage, and the microdollars.
    "standard": ({"service_tier": "standard_only"}, {"service_tier": "standard"}, STANDARD),
    "fast in the US": (
        {"speed": "fast", "inference_geo": "us"},
        {"speed": "fast", "inference_geo": "us"},
        3.3 * STANDARD,
    ),
    "long writes": ({"cache_control": {"ttl": "1h"}}, {"cache_creation": ONE_HOUR}, STANDARD + 200 * 3),
    "mixed writes": ({}, {"cache_creation": MIXED}, STANDARD + 150 * 3),
    "searches": ({}, {"server_tool_use": {"web_search_requests": 2}}, STANDARD + 20_000),
    "compaction": ({}, {"iterations": [COMPACTION]}, STANDARD + 500 * 4 + 50 * 20),
}


def client(runtime, api, style, body):
    from tokentax.runtime import anthropic, openai

    adapter = anthropic if api == "messages" else openai
    agents = {"chat": harnesses.openai_chat, "responses": harnesses.openai_responses}
    agents.get(api, harnesses.anthropic_beta)(TASK, lambda plain: adapter.with_rules(plain, runtime), style)


def langchain(runtime, api, style, body):
    from langchain_anthropic import ChatAnthropic

    from tokentax.runtime.langchain import RulesMiddleware

    options = {"use_responses_api": api == "responses", "stream_usage": True, "extra_body": body}
    if api == "messages":
        options = {"model": ChatAnthropic(model=CLAUDE, model_kwargs={"extra_body": body})}
    harnesses.langchain(TASK, RulesMiddleware(runtime), style, **options)


def openai_agents(runtime, api, style, body):
    from agents import ModelSettings

    from tokentax.runtime.openai_agents import RulesProvider

    settings = ModelSettings(extra_body=body)
    harnesses.openai_agents(TASK, RulesProvider(runtime), style, responses=api == "responses", settings=settings)


def pydantic_ai(runtime, api, style, body):
    from tokentax.runtime.pydantic_ai import RulesCapability

    model = f"anthropic:{CLAUDE}" if api == "messages" else f"openai-{api}:{GPT}"
    settings = {"extra_body": body, "max_tokens": 99, "timeout": 9}
    harnesses.pydantic_ai(TASK, RulesCapability(runtime), style, model=model, model_settings=settings)


@pytest.fixture
def compare(server, tmp_path):
    prices, log = tmp_path / "prices.yaml", tmp_path / "log.jsonl"
    prices.write_text(PRICES)

    def cap_and_bill(adapter, api, style, body):
        """Return the microdollars for one response, by the cap and by the bill."""
        with SpendingCap(1, prices=prices) as cap:
            adapter(runtime_of(tmp_path, BUILD_THEN_TEST), api, style, body)
        requests, *_ = server.drain(log)
        bill = json.loads(tokentax("analyze", log, "--prices", prices, "--format", "json"))["totals"]["cost_usd"]
        return [1e6 * usd / requests for usd in (cap.spent_usd, bill)]

    return cap_and_bill


@pytest.mark.parametrize(
    ("adapter", "api", "style"),
    [
        (client, "chat", "sync"),
        (client, "responses", "async"),
        (langchain, "chat", "sync"),
        (langchain, "chat", "stream"),
        (langchain, "responses", "async"),
        (openai_agents, "chat", "async"),
        (openai_agents, "chat", "stream"),
        (openai_agents, "responses", "async"),
        (openai_agents, "responses", "stream"),
        (pydantic_ai, "chat", "stream"),
        (pydantic_ai, "responses", "async"),
    ],
)
def test_openai(adapter, api, style, server, compare, caplog):
    prompt, output = ("prompt", "completion") if api == "chat" else ("input", "output")
    for name, (body, tier, details, microdollars) in OPENAI.items():
        if name == "downgraded" and adapter is openai_agents and (api, style) != ("responses", "stream"):
            continue  # The library drops the response's tier.
        usage = {
            f"{prompt}_tokens": 1300,
            f"{prompt}_tokens_details": {"cached_tokens": 1000, "cache_write_tokens": 200, **details},
            f"{output}_tokens": 10,
            f"{output}_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 1310,
        }
        server.overrides = {"usage": usage, "service_tier": tier}
        assert compare(adapter, api, style, body) == pytest.approx([microdollars] * 2), name
    (warning,) = [record.message for record in caplog.records if record.name == "tokentax.runtime"]
    assert "no price for the tier 'ultrafast'" in warning


@pytest.mark.parametrize(
    ("adapter", "style"),
    [(client, "sync"), (langchain, "sync"), (langchain, "stream"), (pydantic_ai, "async"), (pydantic_ai, "stream")],
)
def test_anthropic(adapter, style, server, compare, caplog):
    counts = {"input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}
    for name, (body, usage, microdollars) in ANTHROPIC.items():
        if (adapter, style) == (langchain, "stream") and name in ("mixed writes", "searches", "compaction"):
            continue  # The library drops them.
        server.overrides = {"usage": {**counts, "output_tokens": 10, **usage}}
        assert compare(adapter, "messages", style, body) == pytest.approx([microdollars] * 2), name
    assert not [record.message for record in caplog.records if record.name == "tokentax.runtime"]
