"""Which name prices a call, and at which tier and region. Costs are for 100,000 tokens in and 1,000 out."""

import re

import pytest
from pytest import approx

from tests.prices.builders import BOOK, billed, call, cost, overlay, run
from tokentax.prices import make_bill, unlisted_terms
from tokentax.providers.servers import routed_name

SONNET = 0.315


def one(model, requested=None, when="2026-12-20T12:00", **fields):
    return call(model, 100_000, 1000, when=when, requested_model=requested, **fields)


@pytest.mark.parametrize(
    ("model", "fields", "usd"),
    [
        ("claude-opus-5-6[1m]", {}, 0.42),
        ("claude-sonnet-5-6", {}, 0.21),
        ("claude-mythos-5", {}, 1.05),
        ("claude-mythos-preview", {}, 2.625),
        ("qwen4-max", {}, 0.1545),
        ("us.moonshotai.kimi-k3.1", {}, 0.462),
        ("claude-opus-5-5-fast", {}, 0.84),
        ("anthropic/claude-opus-5.6-fast[1m]", {}, 0.84),
        ("claude-opus-5-5-fast", {"service_tier": "fast"}, 0.84),
        ("openai/gpt-5.5-fast", {}, 1.325),
        ("gpt-6.1-sol-ultrafast", {}, 1.26),
        ("gpt-6-astra", {"service_tier": "ultrafast"}, 6.3),
        ("gpt-6.2-sol", {"service_tier": "background-2h"}, 0.147),
        ("gpt-6.2-sol", {"service_tier": "background-8h"}, 0.126),
        ("gemini-3.5-flash", {"service_tier": "flex"}, 0.0795),
        ("gemini-3.5-flash", {"service_tier": "batch"}, 0.0795),
        ("gemini-3.5-flash", {"service_tier": "PRIORITY"}, 0.2862),
        ("gpt-6.1-sol", {"region": "eu"}, 0.231),
        ("azure/eu/gpt-6.1-sol", {}, 0.252),
        ("claude-sonnet-4-6", {"region": "us-east5"}, 0.3465),
        ("projects/p/locations/europe-west1/publishers/anthropic/models/claude-sonnet-4-6", {}, 0.3465),
        ("global.anthropic.claude-sonnet-4-6", {"region": "us-east-1"}, SONNET),
        ("us.anthropic.claude-3-7-sonnet-20250219-v1:0", {}, SONNET),
        ("vertex_ai/gemini-2.5-pro", {}, 0.135),
    ],
)
def test_models_tiers_and_regions(model, fields, usd):
    priced = one(model, **fields)
    bill = billed(priced)
    assert (bill.usd(priced), bill.unlisted_terms) == (approx(usd), {})


def test_a_tier_or_region_with_no_price_is_counted():
    calls = one("claude-sonnet-4-6", service_tier="turbo"), one("claude-sonnet-4-6", region="mars"), one("gpt-5")
    bill = billed(*calls)
    assert [bill.usd(each) for each in bill.unlisted_terms] == approx([SONNET, SONNET])
    assert unlisted_terms(bill) == ["the region 'mars'", "the tier 'turbo'"]


def test_a_tier_is_known_only_while_it_is_listed(tmp_path):
    text = "models: {m: {input: 2, output: 2, service_tiers: {flex: 0.5}, changes: [{since: 2026-06-01, %s}]}}"
    early, late = one("m", when="2026-05-01T00:00", service_tier="flex"), one("m", service_tier="flex")
    assert list(billed(early, late, book=overlay(tmp_path, text % "input: 1, output: 1")).unlisted_terms) == [late]


@pytest.mark.parametrize(
    ("answered", "requested", "usd"),
    [
        ("acme/sonnet-0217", "anthropic/claude-sonnet-4.6", SONNET),
        (None, "claude-sonnet-4-6", SONNET),
        ("claude-sonnet-4-6", "claude-opus-5-5", SONNET),
        ("claude-sonnet-4-6", "my-router", SONNET),
        ("claude-sonnet-4-6", "claude-opus-5-5-fast", SONNET),
        ("claude-opus-5-5", "claude-opus-5-5-fast", 0.84),
        ("claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-6", 0.3465),
        ("unknown", "unknown-too", None),
    ],
)
def test_the_request_names_the_model_only_where_it_tells_more(answered, requested, usd):
    assert cost(one(answered, requested)) == approx(usd)


def test_every_view_of_a_call_follows_the_requested_name():
    renamed = one("acme/sonnet-0217", "claude-sonnet-4-6")
    bill = billed(renamed)
    assert (bill.cost(renamed, renamed.usage), bill.parts(renamed).fresh) == approx((SONNET, 0.3))
    assert bill.cache_terms(renamed).lifetime_s == 300
    assert bill.notes == ["The requested model's rates are used for 1 call that acme/sonnet-0217 answered."]


@pytest.mark.parametrize(
    ("answered", "requested", "provider"),
    [
        *((f"{server}/gpt-oss-20b", None, None) for server in ("ollama", "ollama_chat", "lm_studio", "llama.cpp")),
        ("litellm_proxy/hosted_vllm/qwen3-32b", None, None),
        ("Qwen/Qwen3-32B", "hosted_vllm/coder", None),
        ("openai/gpt-oss-20b", None, "lmstudio"),
        ("gpt-oss-20b", None, "oss"),
        ("qwen3:8b", "claude-sonnet-4-6", None),
        ("openai/qwen2.5-coder:1.5b-instruct-q4_K_M", None, None),
        ("llama3.2:latest", None, None),
        ("mixtral:8x7b", None, None),
        ("/models/Qwen3-32B.Q4_K_M.gguf", None, None),
        ("hf.co/unsloth/GLM-4.6-GGUF:UD-Q4_K_XL", None, None),
    ],
)
def test_a_model_served_locally_costs_nothing(answered, requested, provider):
    requested = routed_name(provider, requested or answered) or requested
    bill = make_bill([run(one(answered, requested, service_tier="flex"))], BOOK)
    assert list(bill.costs.values()) == [0]
    assert len(bill.local_calls) == 1
    (note,) = bill.notes
    assert note.startswith("Nothing is charged for 1 call served locally")


@pytest.mark.parametrize(
    ("answered", "requested", "provider", "usd"),
    [
        ("ollama/gpt-oss:120b-cloud", None, None, None),
        ("glm-4.6:cloud", None, "ollama", None),
        ("gpt-oss:120b", "gpt-oss:120b-cloud", "ollama", None),
        ("gpt-oss:120b", None, "ollama-cloud", None),
        ("meta.llama3-70b-instruct-v1:0", None, None, None),
        ("amazon.titan-text-v1:0:8k", None, None, None),
        ("qwen/qwen3:32b", None, "openrouter", None),
        ("acme/model:free", None, None, None),
        ("ft:gpt-4o:acme:7b", None, None, None),
        ("claude-sonnet-4-6", None, "local", SONNET),
        ("claude-sonnet-4-6", "ollama/qwen3:8b", None, SONNET),
    ],
)
def test_hosted_look_alikes_are_not_free(answered, requested, provider, usd):
    requested = routed_name(provider, requested or answered) or requested
    bill = make_bill([run(one(answered, requested))], BOOK)
    assert (bill.costs.get(bill.runs[0].calls[0]), bill.local_calls) == (approx(usd), set())


@pytest.mark.parametrize("name", ["qwen3:8b", "ollama/qwen3:8b"])
def test_the_user_can_price_a_local_model(tmp_path, name):
    local = one("qwen3:8b", "ollama/qwen3:8b")
    assert cost(local, overlay(tmp_path, f"models: {{'{name}': {{input: 1, output: 2}}}}")) == approx(0.102)
    assert billed(local, model="claude-sonnet-4-6").usd(local) == approx(SONNET)


def test_one_line_prices_a_name_as_another(tmp_path):
    lines = ["mine: claude-sonnet-4-6", "quick: claude-opus-5-5-fast", "again: mine", "gpt-5: own", "own: {%s}"]
    book = overlay(tmp_path, "models:\n  " + "\n  ".join(lines) % "input: 1, output: 0")
    names = ("proxy/mine", "quick", "again", "gpt-5-2025-08-07")
    assert [cost(one(name), book) for name in names] == approx([SONNET, 0.84, SONNET, 0.1])
    assert cost(one("mine", service_tier="batch"), book) == approx(SONNET / 2)


@pytest.mark.parametrize("name", ["claude-sonnet-4-66", "@cf/a,b/claude-sonnet-4-6:x", "x/" * 40 + "claude-sonet-4-6"])
def test_the_line_in_the_message_works(tmp_path, name):
    (line,) = re.findall("`(.*)`", billed(one(name)).notes[0])
    assert cost(one(name), overlay(tmp_path, line)) == approx(SONNET)


def test_the_user_s_price_holds_under_a_prefix_that_we_list(tmp_path):
    book = overlay(tmp_path, "models: {gemini-2.5-pro: {input: 1, output: 0}}")
    assert cost(one("vertex_ai/gemini-2.5-pro"), book) == approx(0.1)


@pytest.mark.parametrize("name", ["dashscope/deepseek-v4-pro", "deepseek.v3.2"])
def test_another_host_is_noted(name):
    assert billed(one(name)).notes[0].startswith("The host's own rates")


def test_a_table_older_than_the_calls_is_noted(tmp_path):
    book = overlay(tmp_path, "date: 2020-01-01\nmodels: {own: {input: 1, output: 1}}")
    assert billed(one("gpt-5", when=f"{book.date}T23:59")).notes == []
    later = [one(name, when="2099-01-01T00:00") for name in ("gpt-5", "gpt-99", "own", "qwen3:8b")]
    assert billed(*later, book=book).notes[-1].startswith(f"The price table, of {book.date}, is older than 2 calls,")
