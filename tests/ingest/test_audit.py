"""Input that is only half understood is said to be, whatever its format."""

import json
import re
from copy import deepcopy
from itertools import product

import pytest
from typer.testing import CliRunner

from tests.ingest.api_logs import exchange, says, session, user, write
from tests.ingest.samples import jsonl, problems, read_bytes, transcript, values_in
from tests.ingest.test_contract import TOKENS, each_format, expected, files_of, is_json, read_saved, totals
from tokentax.cli import app
from tokentax.errors import TokentaxError
from tokentax.ingest import has_skips, read_traces

USAGE = re.compile(r"usage|tokens?(?![a-z])", re.IGNORECASE)


def objects_in(value, parent=None):
    """Yield each object with the nearest one around it."""
    if isinstance(value, dict):
        yield value, parent
        parent = value
    for inner in list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(inner, parent)


def usage_names(documents):
    """Return the names of the usage objects and counts, with those of all that a usage object holds."""
    names = set()
    for fields, _ in objects_in(documents):
        if fields.keys() == {"key", "value"} and USAGE.search(fields["key"]):
            names.add(fields["key"])
        for name in filter(USAGE.search, fields):
            names.update([name], *(inner for inner, _ in objects_in(fields[name])))
    # A bare `total` is no count of its own: OpenCode's tells two versions apart, and a log without it is valid too.
    return sorted(names - {"key", "value", "type", "model", "response_id", "total"})


def renamed(new_name):
    def change(fields, parent, name):
        if fields.get("key") == name:
            fields["key"] = new_name(name)
        elif name in fields:
            fields[new_name(name)] = fields.pop(name)

    return change


def moved_down(fields, parent, name):
    if name in fields:
        fields.setdefault("accounting", {})[name] = fields.pop(name)


def moved_up(fields, parent, name):
    if name in fields and parent is not None and name not in parent:
        parent[name] = fields.pop(name)


CHANGES = {
    "a suffix": renamed(lambda name: f"{name}_v2"),
    "a prefix": renamed(lambda name: f"billed_{name}"),
    "another case": renamed(lambda name: re.sub(r"_(\w)", lambda found: found[1].upper(), name[0].upper() + name[1:])),
    "moved down": moved_down,
    "moved up": moved_up,
}


@each_format
def test_no_renamed_or_moved_usage_field_gives_a_wrong_total_in_silence(folder, tmp_path):
    files = files_of(folder)
    documents = {path: values_in(data) for path, data in files.items() if is_json(data)}
    right = {name: expected(folder)[name] for name in TOKENS}
    silent = []
    for name, change in product(usage_names(list(documents.values())), CHANGES):
        changed = deepcopy(documents)
        for fields, parent in list(objects_in(list(changed.values()))):
            CHANGES[change](fields, parent, name)
        try:
            table = read_saved(files | {path: jsonl(values) for path, values in changed.items()}, tmp_path)
        except TokentaxError:
            continue
        if {count: totals(table)[count] for count in TOKENS} != right and not has_skips(table.diagnostics):
            silent.append(f"{name}: {change}")
    assert not silent, "; ".join(silent)


def with_usage(usage):
    line = exchange("chatcmpl-1", [user("Hi")], says("Hello"))
    line["response"]["usage"] = usage
    return line


def test_an_unknown_count_in_usage_is_named_though_the_rest_was_read(tmp_path):
    line = with_usage({"prompt_tokens": 9000, "completion_tokens": 70, "reused": 8000, "queue_time": 3})
    message = "the token counts in `response.usage.reused` were not understood"
    assert problems(read_bytes(tmp_path, jsonl([line]))) == [(1, "misread", message)]


@pytest.mark.parametrize(
    "fields",
    [
        {"usage_json": '{"prompt_tokens": 9000}'},
        {"raw_usage": "CompletionUsage(completion_tokens=70, prompt_tokens=9000)"},
        {"metrics": [{"name": "input_tokens", "value": 9000}]},
        {"prompt_eval_count": 9000},
        {"timings": {"prompt_n": 9000}},
    ],
)
def test_counts_in_another_shape_are_not_estimated_over_in_silence(tmp_path, fields):
    line = with_usage(None)
    line["response"] |= fields
    [(_, kind, message)] = problems(read_bytes(tmp_path, jsonl([line])))
    assert (kind, f"`response.{next(iter(fields))}" in message) == ("misread", True)


def test_a_change_far_into_a_long_log_is_found(tmp_path):
    records = transcript(calls=1000)
    for record in records[1500:]:
        usage = record["message"].get("usage")
        if usage:
            usage["cache_hit_tokens"] = 777_777
    [(line, kind, message)] = problems(read_bytes(tmp_path, jsonl(records)))
    assert (line > 1500, kind, "message.usage.cache_hit_tokens" in message) == (True, "misread", True)


def test_counts_in_a_tools_arguments_or_result_or_in_a_setting_are_no_usage(tmp_path):
    records = transcript()
    counts = {"usage": {"input_tokens": 31_337, "output_tokens": 4242}}
    records[1]["message"]["content"][0]["input"] = counts
    records[2] |= {"toolUseResult": counts, "max_output_tokens": 64_000, "cache_missed_input_tokens": 5150}
    assert problems(read_bytes(tmp_path, jsonl(records))) == []


def test_tool_calls_that_give_no_action_are_reported(tmp_path):
    line = exchange(
        "chatcmpl-1", [user("Hi")], {"role": "assistant", "content": "", "toolInvocations": [{"name": "f"}]}
    )
    [(_, kind, message)] = problems(read_bytes(tmp_path, jsonl([line])))
    assert (kind, "tool calls in `response.choices.message.toolInvocations`" in message) == ("misread", True)
    assert problems(read_bytes(tmp_path, jsonl(session("a")[-1:]))) == []


def test_every_report_says_that_the_total_is_wrong_and_no_gate_passes(tmp_path):
    log = str(write(tmp_path / "log.jsonl", [with_usage({"prompt_tokens": 9000, "tokens_written": 70})]))

    def run(*words):
        return CliRunner().invoke(app, [*words, log])

    for words in (["analyze"], ["plan"], ["profile"], ["analyze", "--format=markdown"], ["analyze", "--format=html"]):
        text = " ".join(run(*words).stdout.split())
        assert "Take this total as wrong" in text
        assert "tokens_written" in text.replace("\\", "")
    assert json.loads(run("analyze", "--format=json").stdout)["inputs"]["misread"] == 1
    assert "not understood" in str(run("analyze", "--strict").exception)
    assert run("analyze", "--max-cost-per-run=100").exit_code == 1
    assert run("diff", "--fail-on-increase=5%", "--gate-small-samples", log).exit_code == 1


JAEGER = {"data": [{"traceID": "1", "spans": [], "processes": {}}]}


def test_a_known_format_is_refused_by_name_with_a_way_in(tmp_path):
    with pytest.raises(TokentaxError, match=r"this is a Jaeger trace, .* Export the spans as OTLP"):
        read_bytes(tmp_path, jsonl([JAEGER]))
    (tmp_path / "metrics.json").write_bytes(jsonl([{"resourceMetrics": []}]))
    (tmp_path / "mixed.jsonl").write_bytes(jsonl([{"resourceMetrics": []}, *session("a")]))
    table = read_traces([tmp_path])
    assert (len(table.runs), [each.kind for each in table.diagnostics]) == (1, ["skipped_file", "unrelated_file"])


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (
            [{"model": "gpt-4.1", "usage": {"prompt_tokens": 9, "completion_tokens": 1}}],
            "no messages",
        ),
        ([exchange("chatcmpl-1", [user("Hi")], says("Hello"))], "calls no tool"),
        (session("a")[:1], "each run has one model call"),
        (session("a"), "add at least 4 more runs"),
    ],
)
def test_no_rules_always_says_why(lines, reason, tmp_path):
    log = str(write(tmp_path / "log.jsonl", lines))
    for words in (["analyze"], ["rules", "-o", str(tmp_path / "rules")]):
        assert reason in " ".join(CliRunner().invoke(app, [*words, log]).stdout.split())


def test_usage_that_is_text_with_an_open_brace_stops_nothing(tmp_path):
    table = read_bytes(tmp_path, jsonl([*transcript(), {"usage": "{x", "type": "foo"}]))
    assert len(table.runs[0].calls) == 3
