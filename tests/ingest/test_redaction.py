"""Ids that a publisher redacted to one constant neither merge nor reorder calls. All logs are synthetic."""

import random
import re

import pytest

from tests.ingest.readers.telemetry import chat, read
from tests.ingest.renderings import RENDERINGS, numbered, response_id
from tests.ingest.samples import inputs, jsonl, transcript, values_in
from tests.ingest.test_contract import FOLDERS, files_of, read_piped
from tokentax.ingest import redaction
from tokentax.ingest.redaction import is_redacted

LOGS = {folder.name: files_of(folder) for folder in FOLDERS}
LOGS |= {f"{render.__name__}()": {"log": jsonl(render())} for render in RENDERINGS}
MARKS = ["[REDACTED]", "redacted-by-the-publisher-of-this-log", "00000000-0000-0000-0000-000000000000"]
ID_NAME = re.compile(r"(^|[_.])(id|uuid)$|[a-z](Id|ID|Uuid)$")
NOT_IDS = re.compile("model|provider|task|instance|sample|operation", re.IGNORECASE)


def ids_in(value):
    """Each field that holds an id, as its name and its value."""
    if isinstance(value, list):
        for item in value:
            yield from ids_in(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if isinstance(item, str) and item and ID_NAME.search(name) and not NOT_IDS.search(name):
                yield name, item
            yield from ids_in(item)


def kinds_of_id(files):
    """Sets of ids to redact together: those that share the same field names, and then all."""
    names = {}
    for name, value in ids_in([values_in(data) for data in files.values()]):
        names.setdefault(value, set()).add(name)
    kinds = {name: {value for value in names if name in names[value]} for name in set().union(*names.values())}
    return kinds | {"all": set(names)}


def redacted(value, ids, mark, name=""):
    if isinstance(value, list):
        return [redacted(item, ids, mark, name) for item in value]
    if isinstance(value, dict):
        return {key: redacted(item, ids, mark, key) for key, item in value.items()}
    is_id = isinstance(value, str) and value in ids and name != "name" and (len(value) > 3 or ID_NAME.search(name))
    return mark if is_id else value


def conversations(files):
    runs = []
    for run in read_piped(files).runs:
        calls = [(call.usage, call.text, [(a.name, a.result) for a in call.actions]) for call in run.billed_calls()]
        runs.append(calls)
    return sorted(runs, key=repr)


@pytest.mark.parametrize("log", LOGS)
@pytest.mark.parametrize("mark", MARKS)
def test_redacted_ids_change_no_call(log, mark):
    files, changed = LOGS[log], []
    for kind, ids in sorted(kinds_of_id(files).items()):
        published = {name: jsonl(redacted(values_in(data), ids, mark)) for name, data in files.items()}
        if conversations(published) != conversations(files):
            changed.append(kind)
    assert not changed


@pytest.mark.parametrize("log", ["claude_code()", "claude_stream()", "codex()", "pi()", "chat_log()", "otel()"])
def test_a_constant_that_looks_like_an_id_merges_no_calls(log):
    ids = kinds_of_id(LOGS[log])["all"] | {response_id(number) for number, _ in numbered()}
    table = read_piped({"log": jsonl(redacted(values_in(LOGS[log]["log"]), ids, "req_7f3a9c41d2e85b60a1b2c3d4"))})
    assert inputs(table) == [1000, 5000, 4500, 4800]


def test_sessions_with_redacted_ids_stay_apart_and_their_copies_count_once():
    files = {}
    for name, calls in (("a", 2), ("b", 3), ("copy of b", 3)):
        lines = transcript(calls=calls)
        for line in lines:
            line["timestamp"] = line["timestamp"].replace("T10", f"T1{calls}")
        files[name] = jsonl(redacted(lines, {value for _, value in ids_in(lines)}, "[REDACTED]"))
    assert inputs(read_piped(files)) == [1000, 2000, 1000, 2000, 3000]


@pytest.mark.parametrize("calls", [1, 2])
def test_a_constant_that_looks_like_an_id_merges_no_sessions(calls):
    files = {}
    for hour, name in enumerate("ab", 11):
        lines = transcript(name, calls)
        for line in lines:
            line["timestamp"] = line["timestamp"].replace("T10", f"T{hour}")
            if line["type"] == "assistant":
                line["message"]["id"] = "msg_7f3a9c41d2e85b60a1b2c3d4"
                line["message"]["content"][0]["input"]["command"] += name
        files[name] = files[f"copy of {name}"] = jsonl(lines)
    assert inputs(read_piped(files)) == [1000, 2000][:calls] * 2


def test_two_spans_with_one_id_are_two_calls_unless_one_repeats_the_other(tmp_path):
    assert inputs(read(tmp_path, [chat("a", 0, 100), chat("a", 4, 150), chat("a", 4, 150)])) == [100, 150]


def test_marks_are_told_from_ids():
    marks = [*MARKS, "<id>", "msg_REDACTED", "***", "call_xxxxxxxx", "req_0000000000000000"]
    marks += ["msg_01REDACTED", "msg_01XXXXXXXXXXXXXXXXXXXXXX", "[REDACTED:base64]", "SESSION_ID"]
    ids = ["[REDACTED-7]", "call_0", "0", "main", "msg_01AbCdEfGhIjKlMnOpQrStUv", "toolu_vrtx_abcdefXYZ", "x"]
    assert [name for name in marks + ids if is_redacted(name)] == marks


def test_the_quick_search_for_a_number_changes_no_answer(monkeypatch):
    pieces = ["msg", "_", "01", "0", "1", "2", "4", "5", "6", "base", "base64", "sha", "sha256", "REDACTED", "x" * 48]
    rng = random.Random(0)
    ids = ["".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(20_000)]
    quick = list(map(is_redacted, ids))
    monkeypatch.setattr(redaction, "_NUMBERING", re.compile("(?!)"))
    assert list(map(is_redacted, ids)) == quick
