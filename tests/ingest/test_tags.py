"""Tags, from synthetic logs of each format that carries them."""

import json

import pytest

from tests.ingest import api_logs
from tests.ingest.api_logs import exchange, says, session, user, write
from tests.ingest.readers.telemetry import agent, chat, read, span
from tests.ingest.readers.test_langfuse import generation
from tests.ingest.readers.test_langsmith import run as langsmith_run
from tests.ingest.readers.test_litellm import payload
from tokentax.ingest import read_traces
from tokentax.ingest.tags import MAX_TAGS, merge_tags, tags_of
from tokentax.ingest.validate import validated
from tokentax.table.records import Call, Run

KEY = "sk-proj-" + "a1B2" * 8
HASH = "88dc28d0f030c55ed4ab77ed8faf0981" * 2


def tags_in(table):
    return [dict(call.tags) for run in table.runs for call in run.billed_calls()]


@pytest.mark.parametrize(
    ("metadata", "tags"),
    [
        ({"b": 2, "a": True, "c": 0, "d": " x "}, {"a": "true", "b": "2", "c": "0", "d": "x"}),
        ({"a": None, "b": "", "c": [1], "d": {"e": 1}, "f": '{"g": 1}', "h": "x" * 201, "i": "x\ny"}, {}),
        ('{"userId": 7, "tenant.id": "t"}', {"userId": "7", "user": "7", "tenant.id": "t", "tenant": "t"}),
        ({"user_id": "7", "user": "ann"}, {"user_id": "7", "user": "ann"}),
        ({"target_user_id": "7"}, {"target_user_id": "7"}),
        ({"user": {"id": 7, "name": "Ann"}}, {"user": "7"}),
        ({"user": "user_ab_account__session_17cf"}, {"user": "user_ab_account_"}),
        ({"user": '{"device_id": "d", "account_uuid": "", "session_id": "s"}'}, {"user": "d"}),
        ({"tags": ["z", "a:1", "b=x:y", "http://h", "seq:step:1", None]}, {"a": "1", "b": "x:y", "tags": "http://h,z"}),
        ({"tags": [{"key": "a", "value": 1}]}, {"a": "1"}),
        ({"ls_provider": "x", "langgraph_step": 1, "requestId": "r", "system_prompt": "Be brief"}, {}),
        ({"prompt_version": 3, "tags": {"prompt": "v2"}}, {"prompt_version": "3", "prompt": "v2"}),
        ({"note": KEY, KEY: "x", "password": "hunter2", "user_api_key_hash": HASH, "headers.host": "h"}, {}),
        ({"tags": [KEY, f"apiKey:{HASH}", "User-Agent: curl"]}, {}),
        ({"a\ud83d": "\ud83d"}, {"a\ufffd": "\ufffd"}),
    ],
)
def test_what_is_kept(metadata, tags):
    assert tags_of(metadata) == tuple(sorted(tags.items()))


def test_users_whose_ids_look_secret_stay_apart():
    [(_, one)], [(_, other)] = tags_of({"user": KEY}), tags_of({"user": KEY + "x"})
    assert one != other and one.startswith("masked-") and "a1B2" not in one


def test_the_user_is_kept_among_too_many_tags():
    many = tags_of({f"a{n}": n for n in range(100)})
    tags = dict(merge_tags(many, tags_of({"user": "ann"})))
    assert (len(many), len(tags), tags["user"]) == (MAX_TAGS, MAX_TAGS, "ann")


def test_equal_tags_are_one_object():
    assert tags_of({"a": 1, "b": 2}) is tags_of('{"b": "2", "a": "1"}', {"request_id": "r"})


def test_a_line_wins_over_its_request(tmp_path):
    line = exchange("a", [user("Hi")], says("Hi"), tags={"plan": "pro"}, tenant="acme", metadata={"plan": "x", "n": 1})
    line["request"] |= {"user": "ann", "metadata": {"tenant": "x", "feature": "search"}}
    tags = {"plan": "pro", "tenant": "acme", "n": "1", "user": "ann", "feature": "search"}
    assert tags_in(api_logs.read(tmp_path, [line])) == [tags]


def test_retries_and_work_inside_a_response_are_tagged(tmp_path):
    lines = session("a", run_id="r", tags={"user": "ann"})
    lines.append(exchange("retry", lines[0]["request"]["messages"], says("No."), run_id="r", tags={"user": "bob"}))
    counts = {"input_tokens": 5, "output_tokens": 1}
    usage = counts | {"iterations": [counts | {"type": "compaction"}, counts | {"type": "message"}]}
    response = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": usage}
    lines.append({"request": {"messages": [user("Other")], "metadata": {"user_id": "cy"}}, "response": response})
    runs = api_logs.read(tmp_path, lines).runs
    users = {call.purpose: dict(call.tags)["user"] for run in runs for call in run.side_calls}
    assert users == {"retry": "bob", "compaction": "cy"}


@pytest.mark.parametrize("workers", [1, 2])
def test_a_call_has_the_tags_of_all_its_copies(tmp_path, workers):
    write(tmp_path / "a.jsonl", session("long-enough", tags={"user": "ann"}))
    write(tmp_path / "b.jsonl", session("long-enough", tags={"tenant": "acme"}))
    assert tags_in(read_traces([tmp_path], workers=workers)) == [{"user": "ann", "tenant": "acme"}] * 3


def test_repairing_a_run_keeps_its_tags():
    run = validated(Run("r", "h", "f", calls=(Call("f", 1, tags=(("a", "b"),)),), task=7), [])
    assert (run.task, run.calls[0].tags) == ("7", (("a", "b"),))


def test_litellm(tmp_path):
    known = {"user_api_key_hash": HASH, "user_api_key_alias": "ci", "user_api_key_team_alias": "search"}
    known |= {"user_api_key_user_id": "admin", "requester_ip_address": "10.0.0.1"}
    metadata = known | {"requester_metadata": {"tenant": "acme", "headers": {"host": "h"}}}
    fields = {"end_user": "ann", "request_tags": ["job:nightly", "User-Agent: curl"], "metadata": metadata}
    table = api_logs.read(tmp_path, [payload("a", [user("Hi")], says("Hi"), 100, **fields)])
    tags = {"user": "ann", "tenant": "acme", "job": "nightly"}
    assert tags_in(table) == [tags | {"team": "search", "key_alias": "ci", "key_owner": "admin"}]


@pytest.mark.parametrize(
    "attributes",
    [
        {"user.id": "ann", "tenant.id": "acme"},
        {"enduser.id": "ann", "app.tenant": "acme"},
        {"langfuse.user.id": "ann", "langfuse.trace.tags": ["tenant:acme"]},
        {"metadata": '{"user_id": "ann"}', "tag.tags": '["tenant=acme"]'},
        {"ai.telemetry.metadata.userId": "ann", "ai.telemetry.metadata.tenant": "acme"},
        {"traceloop.association.properties.user_id": "ann", "langsmith.metadata.tenant_id": "acme"},
    ],
)
def test_each_convention_names_the_user_and_the_tenant(tmp_path, attributes):
    [tags] = tags_in(read(tmp_path, [chat("c", 0, 100, more=attributes)]))
    assert (tags["user"], tags["tenant"]) == ("ann", "acme")


def test_a_span_wins_over_its_ancestors_and_they_over_its_resource(tmp_path):
    resource = {"attributes": {"a": "resource", "b": "resource", "c": "resource", "host.name": "h"}}
    root = span("root", 0, {"a": "root", "b": "root", "http.route": "/"}, end=9)
    call = chat("call", 2, 100, more={"a": "call"}, parent="middle", resource=resource)
    table = read(tmp_path, [call], [root, span("middle", 1, {}, parent="root")])
    assert tags_in(table) == [{"a": "call", "b": "root", "c": "resource"}]


def test_an_agents_bare_total_is_tagged(tmp_path):
    total = agent("a", 0, 5, {"gen_ai.usage.input_tokens": 100}, parent="b")
    loop = span("b", 0, {}, parent="c")
    [tags] = tags_in(read(tmp_path, [total, loop, span("c", 0, {"user": "ann"}, parent="b")]))
    assert tags["user"] == "ann"


@pytest.mark.parametrize("apart", [False, True])
def test_a_langfuse_trace_tags_its_observations(tmp_path, apart):
    trace = {"id": "t", "timestamp": "2026-05-01T10:00:00Z", "bookmarked": False, "userId": "ann", "tags": ["beta"]}
    trace |= {"environment": "prod", "metadata": {"plan": "free"}}
    metadata = {"plan": "pro", "attributes": {"tenant": "acme", "llm.system": "x"}}
    call = generation(metadata=metadata, parentObservationId="missing")
    if apart:
        table = read(tmp_path, [{"data": [trace | {"observations": ["g1"]}]}], [call])
    else:
        table = read(tmp_path, [trace | {"observations": [call]}])
    assert tags_in(table) == [{"user": "ann", "tags": "beta", "environment": "prod", "plan": "pro", "tenant": "acme"}]
    assert not table.diagnostics


def test_a_langsmith_run_inherits_from_its_parents(tmp_path):
    root = langsmith_run("root", run_type="chain", tags=["beta"], extra={"metadata": {"user": "ann", "plan": "free"}})
    fields = {"tags": ["seq:step:2", "draft"], "extra": {"metadata": {"plan": "pro", "ls_provider": "openai"}}}
    call = langsmith_run("a", prompt_tokens=100, parent_run_id="root", **fields)
    assert tags_in(read(tmp_path, [call, root])) == [{"user": "ann", "plan": "pro", "tags": "beta,draft"}]


@pytest.mark.parametrize("odd", [None, 7, True, "", "{", '["a"', [[{}], None], {"tags": {"tags": [1]}}, {"user": []}])
def test_odd_tags_lose_no_call(tmp_path, odd):
    files = [
        [exchange("a", [user("Hi")], says("Hi"), tags=odd, metadata=odd, user=odd)],
        [payload("b", [user("Ho")], says("Ho"), 101, request_tags=odd, metadata=odd, end_user=odd)],
        [chat("c", 0, 102, more={"metadata": odd, "tag.tags": odd, "user.id": json.dumps(odd)})],
        [generation(tags=odd, metadata={"attributes": odd, "tags": odd}, userId=odd)],
        [langsmith_run("d", prompt_tokens=103, tags=odd, extra={"metadata": odd})],
    ]
    table = read(tmp_path, *files)
    assert (len(tags_in(table)), table.diagnostics) == (5, [])
