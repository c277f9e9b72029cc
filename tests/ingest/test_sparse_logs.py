"""Short logs of every format, with optional fields absent and short ids. Totals were worked out by hand."""

import pytest

from tests.ingest.sparse import (
    SONNET,
    analyzed,
    anthropic,
    asked,
    at,
    bill,
    chat,
    claude,
    codex,
    counted,
    dsh,
    dsh_header,
    dsh_reply,
    gemini,
    otlp,
    pi,
    recorded,
    span,
    thread,
    tokens,
)

CACHED = tokens(10, 5, cache_read_input_tokens=900, cache_creation_input_tokens=90)
HI = {"role": "user", "content": "Hi"}


def without(record, *names):
    return {name: value for name, value in record.items() if name not in names}


def streamed(name, usage, **fields):
    return without(claude(name, usage, {"type": "text", "text": "ok"}), "sessionId") | {"session_id": "s", **fields}


def result(usage, **fields):
    return {"type": "result", "subtype": "success", "session_id": "s", "usage": usage, **fields}


def model_usage(prompt, output):
    return {SONNET: {"inputTokens": prompt, "outputTokens": output}}


CLAUDE = {
    "only type and message": ([without(claude("m", CACHED), "sessionId")] * 2, (1, 1000, 5, 900, 90)),
    "only type and message, with a tool": (
        [
            without(claude("m", tokens(100, 9), {"type": "text", "text": "ok"}), "sessionId"),
            without(claude("m", tokens(100, 159), {"type": "tool_use", "id": "t", "name": "Bash"}), "sessionId"),
            {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t"}]}},
        ],
        (1, 100, 159),
    ),
    "no type": ([{"timestamp": at(1), "sessionId": "s", "message": {"id": "m", "usage": tokens(100, 5)}}], (1, 100, 5)),
    "lines apart": (
        [claude("a", tokens(100, 1)), claude("b", tokens(200, 2)), claude("a", tokens(100, 7))],
        (2, 300, 9),
    ),
    "synthetic replies and errors": (
        [
            claude("a", tokens(100, 5)),
            claude("b", tokens(0), model="<synthetic>"),
            claude("c", tokens(9, 9), isApiErrorMessage=True),
        ],
        (1, 100, 5),
    ),
    "a fork and a subagent": (
        {
            "s.jsonl": [claude("a", tokens(100, 5), requestId="1")],
            "f.jsonl": [claude("a", tokens(100, 5), sessionId="f"), claude("b", tokens(200, 5), sessionId="f")],
            "s/subagents/agent-x.jsonl": [claude(n, tokens(100, 5), isSidechain=True, agentId="x") for n in "ac"],
        },
        (3, 400, 15),
    ),
    "one short id in two sessions": (
        {"a": [claude("msg_1", tokens(100, 5))], "b": [claude("msg_1", tokens(700, 9), sessionId="other")]},
        (2, 800, 14),
    ),
    "a stream": ([streamed("a", tokens(100, 1)), streamed("b", tokens(200, 1)), result(tokens(300, 80))], (2, 300, 80)),
    "a stream of two turns": (
        [
            streamed("a", tokens(100, 1)),
            result(tokens(100, 30), modelUsage=model_usage(100, 30)),
            streamed("b", tokens(200, 1)),
            streamed("c", tokens(50, 1), parent_tool_use_id="t"),
            result(tokens(200, 40), modelUsage=model_usage(350, 90)),
        ],
        (3, 350, 90),
    ),
    "a stream that names its session once": (
        [
            {"type": "system", "subtype": "init", "session_id": "s"},
            without(streamed("a", tokens(100, 1)), "session_id"),
            without(result(tokens(100, 30)), "session_id"),
        ],
        (1, 100, 30),
    ),
    "a result with no subtype": (
        [streamed("a", tokens(100, 1)), without(result(tokens(100, 30)), "subtype")],
        (1, 100, 30),
    ),
}

CODEX = {
    "no header": ([counted(1, 100, 100), counted(2, 250, 150)], (2, 250, 0)),
    "null info, and no last": (
        [
            *thread("t"),
            codex("event_msg", 1, type="token_count", info=None),
            counted(2, 100, None),
            counted(3, 250, None),
        ],
        (2, 250, 0),
    ),
    "totals reset": ([*thread("t"), counted(1, 100, 100), counted(2, 300, 200), counted(3, 100, 100)], (3, 400, 0)),
    "totals reset within a second": ([*thread("t"), *(counted(1, n, 100) for n in (100, 200, 100))], (3, 300, 0)),
    "equal calls": ([*thread("t"), counted(1, 100, 100), counted(1, 200, 100)], (2, 200, 0)),
    "only total_tokens": ([*thread("t"), counted(1, *[{"total_tokens": 100}] * 2)], (1, 100, 0)),
    "the old kind and then both": (
        [*thread("t"), counted(1, 100, 100), recorded(2, "a", 150), counted(2, 250, 150), recorded(3, "b", 170)],
        (3, 420, 0),
    ),
    "the old kind and then both, with equal sizes": (
        [*thread("t"), counted(1, 100, 100), recorded(20, "a", 100), counted(20, 200, 100)],
        (2, 200, 0),
    ),
    "a repeated record": ([*thread("t"), recorded(1, "a", 100), recorded(2, "a", 100)], (1, 100, 0)),
    "one short id in two threads": (
        {"a": [*thread("a"), recorded(1, "resp_1", 100)], "b": [*thread("b"), recorded(9, "resp_1", 700)]},
        (2, 800, 0),
    ),
    "cache": (
        [*thread("t"), counted(1, *[tokens(1000, 5, cached_input_tokens=900, cache_write_input_tokens=90)] * 2)],
        (1, 1000, 5, 900, 90),
    ),
    "live and archived": ({name: [*thread("t"), counted(1, 100, 100)] for name in "ab"}, (1, 100, 0)),
    "a subagent that replays the header": (
        {
            "a": [*thread("p"), counted(1, 100, 100)],
            "b": [*thread("c", 5, parent_thread_id="p"), *thread("p"), counted(1, 100, 100), counted(6, 150, 50)],
        },
        (2, 150, 0),
    ),
    "a subagent from zero": (
        {"a": [*thread("p"), counted(1, 100, 100)], "b": [*thread("c", 5, parent_thread_id="p"), counted(6, 70, 70)]},
        (2, 170, 0),
    ),
    "exec with no thread": (
        [{"type": "turn.started"}, {"type": "turn.completed", "usage": tokens(100, 5, cached_input_tokens=60)}],
        (1, 100, 5, 60, 0),
    ),
}

GEMINI_HEADER = {"sessionId": "s", "projectHash": "p"}
FIRST, SECOND = gemini("1", input=100, output=5), gemini("2", input=200, output=5, cached=50, tool=7, thoughts=3)
PI_HEADER = {"type": "session", "version": 3, "id": "s", "timestamp": at(0), "cwd": "/w"}
PI_FIRST = pi("a", None, 1, input=10, output=5, cacheRead=900, cacheWrite=90)
DSH_USAGE = {"type": "usage", "usage": {"inputTokens": 100, "outputTokens": 5}}


def opencode(name, second, session="ses_a", parts=(), **counts):
    info = {"id": name, "sessionID": session, "role": "assistant", "modelID": SONNET, "tokens": counts}
    return {"info": info | {"time": {"created": 1772359200000 + 1000 * second}}, "parts": list(parts)}


HARNESSES = {
    "gemini: a document": ([GEMINI_HEADER | {"messages": [FIRST, SECOND]}], (2, 307, 13, 50, 0)),
    "gemini: updates and rewinds": (
        [GEMINI_HEADER, gemini("1"), FIRST, FIRST, {"$rewindTo": "1"}, SECOND, {"$set": {"messages": []}}],
        (2, 307, 13, 50, 0),
    ),
    "gemini: a resumed document": (
        {"a.json": [GEMINI_HEADER | {"messages": [FIRST]}], "a.jsonl": [GEMINI_HEADER, FIRST, SECOND]},
        (2, 307, 13, 50, 0),
    ),
    "gemini: no ids": ([GEMINI_HEADER, without(FIRST, "id"), without(SECOND, "id")], (2, 307, 13, 50, 0)),
    "gemini: no project": ([{"sessionId": "s", "messages": [FIRST]}], (1, 100, 5)),
    "pi: branches and a summary": (
        [
            PI_HEADER,
            PI_FIRST,
            pi("b", "a", 2, input=20, output=1),
            pi("c", "a", 3, input=30, output=1),
            {"type": "compaction", "id": "d", "parentId": "c", "usage": {"input": 50, "output": 3}},
        ],
        (4, 1100, 10, 900, 90),
    ),
    "pi: a fork": (
        {"a": [PI_HEADER, PI_FIRST], "b": [PI_HEADER | {"id": "f"}, PI_FIRST, pi("b", "a", 9, input=20, output=1)]},
        (2, 1020, 6, 900, 90),
    ),
    "pi: linear": ([without(PI_HEADER, "cwd"), without(PI_FIRST, "id", "parentId")], (1, 1000, 5, 900, 90)),
    "pi: no times": ([PI_HEADER, without(PI_FIRST, "timestamp")], (1, 1000, 5, 900, 90)),
    "dsh: a chunk repeats usage": (
        [dsh_header(version=0), dsh("assistant/chunk", 1, chunk=DSH_USAGE), dsh_reply(2, 100, 5)],
        (1, 100, 5),
    ),
    "dsh: a failed try and a summary": (
        [
            dsh_header(),
            dsh("assistant/attempt", 1, stream=[{"chunk": DSH_USAGE}]),
            dsh_reply(2, 10, 5, cacheReadTokens=90, reasoningTokens=2),
            dsh("compaction/summary", 3, usage=DSH_USAGE["usage"]),
        ],
        (3, 300, 15, 90, 0),
    ),
    "dsh: an untyped chunk": (
        [
            dsh_header(),
            dsh("assistant/attempt", 1, stream=[{"chunk": without(DSH_USAGE, "type")}]),
            dsh_reply(2, 10, 5),
        ],
        (2, 110, 10),
    ),
    "dsh: an old fork": (
        [dsh_header(version=1, seedLength=2), dsh_reply(1, 100, 5), dsh_reply(2, 200, 5)],
        (1, 200, 5),
    ),
    "dsh: a new fork": (
        [dsh_header(), dsh_reply(1, 100, 5), dsh("session/end-seed", 2, inherited=True), dsh_reply(3, 200, 5)],
        (1, 200, 5),
    ),
    "dsh: the version only in the name": (
        {
            "a/session.jsonl": [without(dsh_header(), "version"), dsh_reply(5, 100, 5)],
            "a/session.v3.jsonl": [without(dsh_header(), "version"), dsh_reply(1, 100, 5), dsh_reply(2, 200, 5)],
        },
        (2, 300, 10),
    ),
    "opencode: a step repeats its message": (
        [
            {
                "info": {"id": "ses_a"},
                "messages": [
                    opencode(
                        "m",
                        1,
                        parts=[{"type": "step-finish", "tokens": {"input": 10, "output": 5}}],
                        input=10,
                        output=5,
                    ),
                    opencode("n", 2, input=10, output=5, reasoning=2, cache={"read": 90}, total=107),
                    opencode("o", 3, input=10, output=5, reasoning=2, total=15),
                ],
            }
        ],
        (3, 120, 17, 90, 0),
    ),
    "opencode: messages alone": ([opencode("m", 1, input=10, output=5)["info"]], (1, 10, 5)),
    "opencode: an export with plain ids": (
        [{"info": {"id": "s"}, "messages": [opencode("m", 1, "s", input=10, output=5)]}],
        (1, 10, 5),
    ),
}

RESPONSE = {
    "id": "r",
    "object": "response",
    "model": "gpt-5",
    "usage": tokens(1000, 5, input_tokens_details={"cached_tokens": 900}),
}
CHUNK = {"id": "c", "object": "chat.completion.chunk", "model": "gpt-4o", "choices": []}
PAYLOAD = {"id": "a", "call_type": "acompletion", "startTime": 1772359200.5, "response_cost": 0.01, "model": SONNET}
PAYLOAD |= {"prompt_tokens": 1000, "completion_tokens": 5}
LITELLM_CACHE = {"cache_read_input_tokens": 900, "cache_creation_input_tokens": 90}
APIS = {
    "chat": ([asked(chat("a", 1000, 5, prompt_tokens_details={"cached_tokens": 900}))], (1, 1000, 5, 900, 0)),
    "deepseek": ([chat("a", 1000, 5, prompt_cache_hit_tokens=900, prompt_cache_miss_tokens=100)], (1, 1000, 5, 900, 0)),
    "a bare response twice": ([chat("chatcmpl-1", 100, 5)] * 2 + [chat("chatcmpl-2", 100, 5)], (2, 200, 10)),
    "a request twice": ([asked(chat("a", 100, 5))] * 2 + [asked(chat("b", 100, 5))], (2, 200, 10)),
    "no ids": ([asked(chat(None, 100, 5)), asked(chat(None, 100, 5), "Bye")], (2, 200, 10)),
    "only usage": ([asked({"model": "gpt-4o", "usage": tokens(100, 5)})], (1, 100, 5)),
    "only a model and usage": (
        [{"model": "gpt-4o", "usage": chat("a", n, 5)["usage"]} for n in (100, 200)],
        (2, 300, 10),
    ),
    "responses": (
        [
            {"request": {"input": "Hi"}, "response": RESPONSE},
            {"request": {"previous_response_id": "r"}, "response": RESPONSE | {"id": "s"}},
        ],
        (2, 2000, 10, 1800, 0),
    ),
    "a completed event": ([{"type": "response.completed", "response": RESPONSE}], (1, 1000, 5, 900, 0)),
    "two completed events": (
        [{"type": "response.completed", "response": RESPONSE | {"id": n}} for n in "ab"],
        (2, 2000, 10, 1800, 0),
    ),
    "a chat stream": (
        [CHUNK | {"choices": [{"delta": {"content": "ok"}}]}, CHUNK | {"usage": chat("c", 100, 5)["usage"]}],
        (1, 100, 5),
    ),
    "anthropic": ([anthropic("m", CACHED)], (1, 1000, 5, 900, 90)),
    "anthropic with no content": ([without(anthropic("m", CACHED), "content", "role")], (1, 1000, 5, 900, 90)),
    "an anthropic stream": (
        [
            {"type": "message_start", "message": anthropic("m", CACHED)},
            {"type": "message_delta", "usage": {"output_tokens": 40}},
        ],
        (1, 1000, 40, 900, 90),
    ),
    "compaction beside the total": (
        [
            asked(
                anthropic(
                    "m",
                    tokens(
                        100,
                        5,
                        iterations=[{"type": "compaction", **tokens(900, 50)}, {"type": "message", **tokens(100, 5)}],
                    ),
                )
            )
        ],
        (2, 1000, 55),
    ),
    "a message list": (
        [{"messages": [HI, {"role": "assistant", "content": "ok", "usage": CACHED}]}],
        (1, 1000, 5, 900, 90),
    ),
    "litellm": ([PAYLOAD, PAYLOAD | {"id": "b", "cache_hit": True}], (1, 1000, 5)),
    "litellm: cache detail alone": ([PAYLOAD | {"metadata": {"usage_object": LITELLM_CACHE}}], (1, 1000, 5, 900, 90)),
    "litellm: a response": (
        [PAYLOAD | {"messages": [HI], "response": chat("a", 1000, 5, **LITELLM_CACHE)}],
        (1, 1000, 5, 900, 90),
    ),
}

GENERATION = {"id": "g", "traceId": "t", "type": "GENERATION", "startTime": at(1), "model": SONNET}
DISJOINT = {
    "input": 10,
    "output": 5,
    "cache_read_input_tokens": 900,
    "input_cache_creation": 90,
    "output_reasoning_tokens": 2,
}
LLM_RUN = {"id": "r", "run_type": "llm", "trace_id": "t", "extra": {"metadata": {"ls_model_name": SONNET}}}
LANGCHAIN = tokens(1000, 5, input_token_details={"cache_read": 900, "cache_creation": 90})
INFERENCE = {"openinference.span.kind": "LLM", "llm.token_count.prompt": 100, "llm.token_count.completion": 5}
SPANS = {
    "an agent repeats its calls": (
        [
            otlp(span("p", tokens(300, 10), "invoke_agent")),
            otlp(span("a", tokens(100, 5), parent="p"), span("b", tokens(200, 5), parent="p", second=2)),
        ],
        (2, 300, 10),
    ),
    "equal calls": ([otlp(span("a", tokens(100, 5)), span("b", tokens(100, 5)))], (2, 200, 10)),
    "legacy names": ([otlp(span("a", {"prompt_tokens": 100, "completion_tokens": 5}))], (1, 100, 5)),
    "cache left out": ([otlp(span("a", tokens(10, 5, cache_read_tokens=900)))], (1, 910, 5, 900, 0)),
    "no ids": ([otlp(*(without(span("a", tokens(n, 5)), "traceId", "spanId") for n in (100, 200)))], (2, 300, 10)),
    "a flat span with no name": ([span("a", tokens(100, 5))], (1, 100, 5)),
    "only attributes": ([{"name": "llm", "attributes": INFERENCE}] * 2, (2, 200, 10)),
    "langfuse": ([GENERATION | {"usageDetails": DISJOINT | {"total": 1007}}], (1, 1000, 7, 900, 90)),
    "langfuse: no total": ([{"data": [GENERATION | {"usageDetails": DISJOINT}]}], (1, 1000, 7, 900, 90)),
    "langfuse: no time": ([without(GENERATION, "startTime") | {"usageDetails": DISJOINT}], (1, 1000, 7, 900, 90)),
    "langfuse: within a trace": (
        [{"id": "t", "observations": [without(GENERATION, "traceId") | {"usageDetails": DISJOINT}]}],
        (1, 1000, 7, 900, 90),
    ),
    "langsmith": (
        [
            LLM_RUN | {"id": "p", "run_type": "chain", "prompt_tokens": 1000},
            LLM_RUN | {"parent_run_id": "p", "outputs": {"usage_metadata": LANGCHAIN}},
        ],
        (1, 1000, 5, 900, 90),
    ),
    "langsmith: no trace": (
        [without(LLM_RUN, "trace_id") | {"prompt_tokens": 100, "completion_tokens": 5}],
        (1, 100, 5),
    ),
}


def atif(*steps, **fields):
    return {
        "schema_version": "ATIF-v1.6",
        "session_id": "s",
        "agent": {"model_name": SONNET},
        "steps": list(steps),
        **fields,
    }


def step(prompt, output=5, **fields):
    return {"source": "agent", "metrics": {"prompt_tokens": prompt, "completion_tokens": output}, **fields}


def mini(*messages):
    return {"trajectory_format": "mini-swe-agent-1.1", "messages": [HI, *messages, {"role": "exit"}]}


def usage_list(*usages):
    return {"stats": {"usage_to_metrics": {"agent": {"token_usages": list(usages)}}}}


USAGE_ENTRY = {
    "model": SONNET,
    "response_id": "r",
    "prompt_tokens": 1000,
    "completion_tokens": 5,
    "cache_read_tokens": 900,
}
ACTION = {
    "id": "e",
    "timestamp": at(1),
    "source": "agent",
    "kind": "ActionEvent",
    "tool_name": "terminal",
    "llm_response_id": "r",
}
OLD_ACTION = {"id": 1, "source": "agent", "action": "run", "tool_call_metadata": {"model_response": chat("a", 100, 5)}}
SWE = {
    "trajectory": [{"action": "ls", "response": "ls"}],
    "info": {"model_stats": {"tokens_sent": 100, "tokens_received": 5}},
}
BENCHMARKS = {
    "atif: copies and steps with no model": (
        [
            atif(
                step(900, is_copied_context=True),
                step(100),
                {"source": "agent", "llm_call_count": 0},
                final_metrics={"total_prompt_tokens": 100},
            )
        ],
        (1, 100, 5),
    ),
    "atif: a subagent": ([atif(step(100), subagent_trajectories=[atif(step(200))])], (2, 300, 10)),
    "atif: one session id twice": ({"a": [atif(step(100))], "b": [atif(step(200))]}, (2, 300, 10)),
    "mini: an unparsed reply": (
        [
            mini(
                {"role": "user", "extra": {"response": chat("a", 100, 5)}},
                {"role": "assistant", "extra": {"response": chat("b", 200, 5)}},
            )
        ],
        (2, 300, 10),
    ),
    "mini: a stored response": ([mini(RESPONSE)], (1, 1000, 5, 900, 0)),
    "swe-agent: no history": ([SWE], (1, 100, 5)),
    "openhands: a list of usage alone": ([usage_list(USAGE_ENTRY)], (1, 1000, 5, 900, 0)),
    "openhands: parallel actions": (
        {
            "c/base_state.json": [usage_list(USAGE_ENTRY)],
            "c/events/1.json": [ACTION],
            "c/events/2.json": [ACTION | {"id": "f"}],
        },
        (1, 1000, 5, 900, 0),
    ),
    "openhands: an old event": ([OLD_ACTION], (1, 100, 5)),
}

GROUPS = {"claude": CLAUDE, "codex": CODEX, "harness": HARNESSES, "api": APIS, "spans": SPANS, "bench": BENCHMARKS}
CASES = {f"{group}: {name}": case for group, cases in GROUPS.items() for name, case in cases.items()}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_totals(files, expected, tmp_path):
    assert bill(analyzed(tmp_path, files, "--strict")) == expected
