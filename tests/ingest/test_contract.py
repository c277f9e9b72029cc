"""What every reader must do, checked on each folder of fixtures."""

import io
import json
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.samples import ARCHIVES, COMPRESSIONS, SPELLINGS, billed, content, jsonl, values_in, zipped
from tokentax.errors import TokentaxError
from tokentax.ingest import files, has_skips, read_traces
from tokentax.ingest.reader import Reader
from tokentax.ingest.readers import readers
from tokentax.table.records import CallTable

FIXTURES = Path(__file__).with_name("fixtures")
FOLDERS = sorted(path.parent for path in FIXTURES.glob("*/expected.yaml"))
TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
ODD_VALUES = [None, True, -1, 0, 1.5, 10**30, float("nan"), "", "12", "\ud83d", '{"a": "\\ud83d"}', [], [[1]], {}]

each_format = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def files_of(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != "expected.yaml")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def is_json(data):
    return data.lstrip().startswith((b"{", b"["))


def read_saved(files, target):
    for name, data in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(data)
    return read_traces([target])


def read_piped(files):
    return read_traces(["-"], stdin=io.BytesIO(zipped(files)))


def totals(table):
    calls = billed(table)
    actions = [action for call in calls for action in call.actions]
    return {
        "harness": ", ".join(sorted({run.harness for run in table.runs})),
        "runs": len(table.runs),
        "calls": len(calls),
        **{name: sum(getattr(call.usage, name) for call in calls) for name in TOKENS},
        "actions": len(actions),
        "failed_actions": sum(action.failed for action in actions),
    }


def expected(folder):
    return yaml.safe_load((folder / "expected.yaml").read_text())


def logged_cost(table):
    return sum(row.logged_cost_usd or 0 for row in (*table.runs, *billed(table)))


def assert_sound(table):
    msgspec.msgpack.decode(msgspec.msgpack.encode(table), type=CallTable)
    assert len({run.id for run in table.runs}) == len(table.runs)
    assert all(run.calls or run.side_calls for run in table.runs)
    ids = [call.id for call in billed(table) if call.id]
    assert len(set(ids)) == len(ids)
    assert all(min(*msgspec.structs.astuple(call.usage), call.usage.fresh_tokens) >= 0 for call in billed(table))


def test_every_reader_has_a_fixture(monkeypatch):
    used, switch = set(), files.Dispatcher._switch_to
    monkeypatch.setattr(files.Dispatcher, "_switch_to", lambda self, kind: (used.add(kind), switch(self, kind)))
    read_traces(FOLDERS, workers=1)
    assert [kind.title for kind in readers() if kind not in used] == []
    assert sorted(path for path in FIXTURES.iterdir() if path.is_dir()) == FOLDERS


def test_a_reader_that_can_join_files_says_so():
    for kind in readers():
        assert kind.joins_files == (kind.combine.__func__ is not Reader.combine.__func__), kind.title


@each_format
def test_totals_are_those_worked_out_by_hand(folder):
    table = read_traces([folder])
    assert totals(table) == expected(folder)
    assert not has_skips(table.diagnostics)
    assert all(Path(call.path).is_file() for call in billed(table))
    assert_sound(table)


@each_format
@pytest.mark.parametrize("way", [*COMPRESSIONS, *ARCHIVES, *SPELLINGS])
def test_containers_and_spellings_change_nothing(folder, way, tmp_path):
    files = files_of(folder)
    if way in ARCHIVES:
        files = {"bundle": ARCHIVES[way](files)}
    elif way in COMPRESSIONS:
        files = {name: COMPRESSIONS[way](data) for name, data in files.items()}
    else:
        files = {name: SPELLINGS[way](data) if is_json(data) else data for name, data in files.items()}
    table = read_saved(files, tmp_path)
    assert totals(table) == expected(folder)
    assert not has_skips(table.diagnostics)


@each_format
def test_a_cut_file_is_reported(folder):
    files = files_of(folder)
    for name, data in files.items():
        try:
            table = read_piped({**files, name: data.rstrip()[:-5]})
        except TokentaxError as error:
            assert "cut short" in str(error)
        else:
            assert has_skips(table.diagnostics)
            assert_sound(table)


@each_format
@pytest.mark.parametrize("copy_name", ["again/{}", "{}.bak"])
def test_copies_change_nothing(folder, copy_name):
    files = files_of(folder)
    copies = {copy_name.format(name): data for name, data in files.items()}
    alone, doubled = read_piped(files), read_piped({**files, **copies})
    assert (totals(doubled), content(doubled)) == (totals(alone), content(alone))
    assert logged_cost(doubled) == pytest.approx(logged_cost(alone))


@each_format
def test_a_cut_copy_beside_the_whole_changes_nothing(folder):
    files = files_of(folder)
    for tenths in range(1, 10):
        copies = {f"old/{name}": data[: len(data) * tenths // 10] for name, data in files.items()}
        assert totals(read_piped({**files, **copies})) == expected(folder), f"cut at {tenths}0%"


@given(st.data())
def test_the_order_of_paths_changes_nothing(data):
    chosen = data.draw(st.lists(st.sampled_from(FOLDERS), min_size=1, max_size=4))
    paths = [folder / name for folder in chosen for name in files_of(folder)]
    assert repr(read_traces(data.draw(st.permutations(paths)))) == repr(read_traces(paths))


def test_all_formats_are_told_apart_in_one_stream():
    stream = b"\n".join(data for folder in FOLDERS for data in files_of(folder).values() if is_json(data))
    table = read_traces(["-"], stdin=io.BytesIO(stream))
    assert {run.harness for run in table.runs} == {expected(folder)["harness"] for folder in FOLDERS}
    assert_sound(table)


def test_fixtures_read_together_add_up():
    together = totals(read_traces(FOLDERS))
    for name in ("runs", "calls", *TOKENS):
        assert together[name] == sum(expected(folder)[name] for folder in FOLDERS)


def slots(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def assert_survives(files):
    with suppress(TokentaxError):
        assert_sound(read_piped(files))


@each_format
@given(data=st.data())
def test_changed_values_never_crash(folder, data):
    files = files_of(folder)
    name = data.draw(st.sampled_from([name for name in files if is_json(files[name])]))
    values = values_in(files[name])
    for container, key in data.draw(st.lists(st.sampled_from(list(slots(values))), min_size=1, max_size=6)):
        container[key] = data.draw(st.sampled_from(ODD_VALUES))
    assert_survives({**files, name: "\n".join(map(json.dumps, values)).encode()})


@each_format
@given(data=st.data())
def test_shuffled_and_repeated_records_never_crash(folder, data):
    files = files_of(folder)
    name = data.draw(st.sampled_from([name for name in files if is_json(files[name])]))
    assert_survives({**files, name: jsonl(data.draw(st.lists(st.sampled_from(values_in(files[name])), max_size=30)))})


@each_format
@given(data=st.data())
def test_damaged_bytes_never_crash(folder, data):
    files = files_of(folder)
    name = data.draw(st.sampled_from(list(files)))
    raw = data.draw(st.sampled_from([bytes, *COMPRESSIONS.values()]))(files[name])
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(raw)))
        raw = raw[:start] + data.draw(st.binary(max_size=8)) + raw[start + data.draw(st.integers(0, 40)) :]
    assert_survives({**files, name: raw})
