"""What a record says about its price, for the bill and for a cap alike. All input is synthetic."""

import pytest

from tests.ingest.api_logs import completion, read, says, user
from tests.ingest.samples import billed, jsonl, transcript
from tokentax import analyze
from tokentax.runtime._charges import charge_for
from tokentax.table.records import Usage

WINDOW = {"background": True, "background_options": {"completion_window": "2h"}}
BYOK = {"is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}


def logged(tmp_path, request, response):
    """The calls in a log of this exchange, after checking that a cap would charge for the same."""
    calls = billed(read(tmp_path, [{"request": {"messages": [user("Hi")], **request}, "response": response}]))
    if isinstance(response, dict):
        call, charge = calls[0], charge_for(response, request.get("model"), request)
        assert charge.models == (call.model, call.requested_model)
        assert (charge.receipt.usage, charge.receipt.cost_usd) == (call.usage, call.logged_cost_usd)
        assert (charge.receipt.service_tier, charge.receipt.region) == (call.service_tier, call.region)
        assert [side.usage for side in charge.side_usage] == [side.usage for side in calls[1:]]
    return calls


@pytest.mark.parametrize(
    ("sent", "came", "usage", "field", "expected"),
    [
        ({"service_tier": "flex"}, {}, {}, "service_tier", "flex"),
        ({"extra_body": {"service_tier": "priority"}}, {}, {}, "service_tier", "priority"),
        ({"service_tier": "priority"}, {"service_tier": "default"}, {}, "service_tier", None),
        ({"service_tier": "auto"}, {}, {"service_tier": "priority"}, "service_tier", "priority"),
        ({"service_tier": "NOT_GIVEN"}, {}, {}, "service_tier", None),
        ({"speed": "fast"}, {}, {"service_tier": "standard"}, "service_tier", "fast"),
        ({"speed": "fast"}, {}, {"speed": "standard"}, "service_tier", None),
        (WINDOW, {"service_tier": "default"}, {}, "service_tier", "background-2h"),
        ({"extra_body": WINDOW}, {}, {}, "service_tier", "background-2h"),
        (WINDOW, {"background_options": {"completion_window": "8h"}}, {}, "service_tier", "background-8h"),
        (WINDOW, {"background": False}, {}, "service_tier", None),
        ({"background_options": {"completion_window": "soonest"}}, {}, {}, "service_tier", None),
        ({"inference_geo": "us"}, {}, {}, "region", "us"),
        ({"inference_geo": "us"}, {}, {"inference_geo": "global"}, "region", None),
        ({"url": "https://eu.api.openai.com/v1/chat/completions"}, {}, {}, "region", "eu"),
        ({}, {}, BYOK | {"cost": 0}, "logged_cost_usd", 0.2),
        ({}, {}, BYOK | {"cost": 0.05}, "logged_cost_usd", 0.25),
        ({}, {}, BYOK | {"cost": 0.2, "is_byok": False}, "logged_cost_usd", 0.2),
        ({}, {}, {"cost_in_usd_ticks": 25_000_000}, "logged_cost_usd", 0.0025),
        ({}, {"tool_usage": {"web_search": {"num_requests": 3}}}, {}, "web_searches", 3),
        ({"model": "gpt-4.1"}, {}, {}, "requested_model", None),
        ({"model": "work"}, {}, {}, "requested_model", "work"),
        ({"model": "qwen3"}, {"system_fingerprint": "fp_ollama"}, {}, "requested_model", "ollama/qwen3"),
        ({"model": "qwen3"}, {"timings": {"predicted_n": 10}}, {}, "requested_model", "llama.cpp/qwen3"),
        ({"model": "qwen3", "provider": "LMStudio.chat"}, {}, {}, "requested_model", "lmstudio/qwen3"),
        ({"model": "qwen3", "provider": "ollama-launch"}, {}, {}, "requested_model", "ollama-launch/qwen3"),
        ({"model": "qwen3:32b", "provider": "openrouter"}, {}, {}, "requested_model", "openrouter/qwen3:32b"),
        ({"model": "qwen3", "provider": {"order": ["x"]}}, {"model": "qwen3"}, {}, "requested_model", None),
        ({}, {}, {"cost": 0, "cost_usd": 0.5}, "logged_cost_usd", 0.5),
        ({}, {}, {"estimated_cost": 0.02}, "logged_cost_usd", 0.02),
        ({"url": "http://127.0.0.1:11434/v1/chat/completions"}, {}, {}, "requested_model", None),
        ({"model": "eu.anthropic.claude-x"}, {"model": "claude-x"}, {}, "model", "eu.anthropic.claude-x"),
    ],
)
def test_the_response_wins_and_the_request_stands_in(tmp_path, sent, came, usage, field, expected):
    response = completion("chatcmpl-1", says("Hello")) | came
    response["usage"] |= usage
    [call] = logged(tmp_path, sent, response)
    assert getattr(call, field) == expected


@pytest.mark.parametrize("place", ["model_parameters", "response"])
def test_a_redacted_litellm_payload_keeps_its_tier_and_its_server(tmp_path, place):
    payload = {"call_type": "completion", "startTime": 1.78e9, "response_cost": 0, "model": "qwen3", "messages": None}
    payload |= {"prompt_tokens": 100, "completion_tokens": 5, "custom_llm_provider": "hosted_vllm"}
    [call] = billed(read(tmp_path, [payload | {place: {"service_tier": "priority"}}]))
    assert (call.service_tier, call.requested_model) == ("priority", "hosted_vllm/qwen3")


@pytest.mark.parametrize(
    ("beside", "local_calls", "cost_usd"),
    [
        ({}, 1, 0),
        ({"url": "https://ollama.com/v1/chat/completions", "response_cost": 0.5}, 0, 0.5),
        ({"provider": "together", "total_cost": 0.5}, 0, 0.5),
    ],
)
def test_a_name_like_a_local_one_is_billed_where_the_line_shows_a_host(tmp_path, beside, local_calls, cost_usd):
    response = completion("chatcmpl-1", says("Hello")) | {"model": "acme:8b"}
    path = tmp_path / "log.jsonl"
    path.write_bytes(
        jsonl([{"request": {"model": "acme:8b", "messages": [user("Hi")]}, "response": response} | beside])
    )
    totals = analyze(path).to_dict()["totals"]
    assert (totals["local_calls"], totals["cost_usd"]) == (local_calls, cost_usd)


def test_the_cost_that_litellm_hides_in_a_response_counts(tmp_path):
    response = completion("chatcmpl-1", says("Hello")) | {"_hidden_params": {"response_cost": 0.02}}
    [call] = billed(read(tmp_path, [{"request": {"messages": [user("Hi")]}, "response": response}]))
    assert call.logged_cost_usd == 0.02


def counts(prompt, output, **more):
    return {"input_tokens": prompt, "output_tokens": output, "cache_read_input_tokens": 0, **more}


def message(content, usage, model="large", **more):
    return {"type": "message", "role": "assistant", "model": model, "content": content, "usage": usage, **more}


def as_stream(response):
    """The stream opens with the first model and with counts that do not stand."""
    opening = message([], counts(900, 1, cache_read_input_tokens=0), "large")
    blocks = [
        {"type": "content_block_start", "index": index, "content_block": block}
        for index, block in enumerate(response["content"])
    ]
    ending = {name: response.get(name) for name in ("stop_reason", "stop_details")}
    last = {"type": "message_delta", "delta": ending, "usage": response["usage"]}
    return [{"type": "message_start", "message": opening}, *blocks, last]


def in_request_log(tmp_path, response):
    return logged(tmp_path, {}, response)


def in_stream(tmp_path, response):
    return logged(tmp_path, {}, as_stream(response))


def in_message_list(tmp_path, response):
    return billed(read(tmp_path, [user("Hi"), response]))


def in_transcript(tmp_path, response):
    """Claude Code logs each block on a line of its own."""
    asked, reply, _ = transcript(calls=1)
    contents = [[block] for block in response["content"]] or [[]]
    lines = [
        reply | {"uuid": f"line-{number}", "message": response | {"id": "msg_1", "content": content}}
        for number, content in enumerate(contents)
    ]
    return billed(read(tmp_path, [asked, *lines]))


EVERYWHERE = pytest.mark.parametrize("calls_of", [in_request_log, in_stream, in_message_list, in_transcript])
REFUSALS = pytest.mark.parametrize(
    ("category", "output", "is_billed"),
    [("cyber", 0, False), (None, 0, False), ("bio", 0, True), ("new", 0, True), ("cyber", 30, True)],
)


@EVERYWHERE
@REFUSALS
def test_only_some_refusals_before_any_output_are_free(tmp_path, calls_of, category, output, is_billed):
    details = {"type": "refusal", "category": category}
    [call] = calls_of(tmp_path, message([], counts(900, output), stop_reason="refusal", stop_details=details))
    if is_billed:
        assert (call.usage.input_tokens, call.purpose) == (900, None)
    else:
        assert (call.usage, call.purpose, call.estimated) == (Usage(), "refusal", False)


@EVERYWHERE
@REFUSALS
def test_an_attempt_before_a_fallback_is_billed_as_a_refusal_is(tmp_path, calls_of, category, output, is_billed):
    iterations = [
        counts(900, output, type="message", model="large"),
        counts(300, 20, type="message", model="small"),  # A step of the fallback's own, which its counts include.
        counts(500, 30, type="fallback_message", model="small"),
    ]
    content = [
        {"type": "fallback", "trigger": {"type": "refusal", "category": category}},
        {"type": "text", "text": "A"},
    ]
    calls = calls_of(
        tmp_path, message(content, counts(800, 50, iterations=iterations), "small", stop_reason="end_turn")
    )
    declined = [("large", Usage(900, output))] if is_billed else []
    assert [(call.model, call.usage) for call in calls] == [("small", Usage(800, 50)), *declined]
