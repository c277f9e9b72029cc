"""The entries on disk, and where they are."""

import os
import stat
import subprocess
import sys
import time

import pytest

from tokentax.cache import ENTRIES, Cache, file_stamp, location, open_cache, store
from tokentax.errors import TokentaxError

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")
WRITER = """
import sys
from pathlib import Path
from tokentax.cache import Cache

content = sys.argv[2].encode() * 200_000
Cache.at(Path(sys.argv[1])).save("slot", "stamp", content)
print("writing", flush=True)
while True:
    Cache.at(Path(sys.argv[1])).save("slot", "stamp", content)
"""


@pytest.fixture
def cache(tmp_path):
    return Cache.at(tmp_path)


def entries(tmp_path):
    return sorted((tmp_path / ENTRIES).iterdir())


def test_an_entry_is_served_only_for_its_slot_and_stamp(cache, tmp_path):
    cache.save("slot", "old", b"1")
    cache.save("slot", "new", b"2")
    cache.save("slot", None, b"3")
    assert [cache.load("slot", stamp) for stamp in ("old", "new", None)] == [None, b"2", None]
    assert cache.load("other", "new") is None
    assert len(entries(tmp_path)) == 1


def test_another_version_of_the_program_is_served_nothing(cache, monkeypatch):
    cache.save("slot", "stamp", b"content")
    monkeypatch.setattr(store, "program_stamp", lambda: "another")
    assert cache.load("slot", "stamp") is None


def test_an_entry_that_is_cut_or_changed_anywhere_is_a_miss(cache, tmp_path):
    cache.save("slot", "stamp", b"content")
    [path] = entries(tmp_path)
    whole = path.read_bytes()
    for place in range(len(whole)):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            assert cache.load("slot", "stamp") is None


@posix_only
def test_entries_are_private_even_if_their_folder_was_open_or_is_deleted(tmp_path):
    def modes():
        return [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / ENTRIES, *entries(tmp_path))]

    (tmp_path / ENTRIES).mkdir(0o777)
    cache = Cache.at(tmp_path)
    assert modes() == [0o700]
    (tmp_path / ENTRIES).rmdir()
    cache.save("slot", "stamp", b"content")
    assert modes() == [0o700, 0o600]


@posix_only
def test_another_users_entries_are_never_loaded(cache, tmp_path, monkeypatch):
    cache.save("slot", "stamp", b"content")
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    assert cache.load("slot", "stamp") is None
    assert not Cache.at(tmp_path).is_on


def test_trimming_keeps_what_was_used_last_and_fits(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 3500)
    (tmp_path / "the user's file").write_bytes(b"x" * 9000)
    for slot in range(5):
        cache = Cache.at(tmp_path)
        cache.save(slot, "stamp", b"x" * 1000)
        for path in entries(tmp_path):
            os.utime(path, (0, path.stat().st_mtime - 10))
    cache.load(0, "stamp")
    cache.trim()
    assert [slot for slot in range(5) if cache.load(slot, "stamp")] == [0, 3, 4]
    assert (tmp_path / "the user's file").exists()


def test_one_command_writes_no_more_than_fits(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 3500)
    for slot in range(5):
        cache.save(slot, "stamp", b"x" * 1000)
    assert len(entries(tmp_path)) == 3


def test_an_idle_entry_is_deleted(cache, tmp_path):
    cache.save("idle", "stamp", b"1")
    os.utime(entries(tmp_path)[0], (0, time.time() - store.MAX_IDLE_S - 1))
    cache.save("fresh", "stamp", b"2")
    cache.trim()
    assert (cache.load("idle", "stamp"), cache.load("fresh", "stamp")) == (None, b"2")


def test_writers_that_race_and_are_killed_leave_a_whole_entry(cache, tmp_path):
    wholes = (b"a" * 200_000, b"b" * 200_000)
    commands = [[sys.executable, "-c", WRITER, tmp_path, letter] for letter in "ab"]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    try:
        assert all(writer.stdout.readline() for writer in writers)
        assert all(cache.load("slot", "stamp") in wholes for _ in range(300))
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    assert cache.load("slot", "stamp") in wholes


@pytest.mark.parametrize(
    ("written_ns", "age_ms", "is_stamped"), [(5, 1, False), (5, 100, True), (0, 1500, False), (0, 2500, True)]
)
def test_a_file_has_no_stamp_until_its_clock_has_ticked(monkeypatch, written_ns, age_ms, is_stamped):
    written = 1_800_000_000 * 10**9 + written_ns
    status = os.stat_result(range(10), {"st_mtime_ns": written, "st_ctime_ns": written})
    monkeypatch.setattr(time, "time_ns", lambda: written + age_ms * 10**6)
    assert (file_stamp(status) is not None) is is_stamped


@pytest.mark.parametrize(
    ("environment", "is_on"),
    [
        ({}, True),
        ({"CI": "false"}, True),
        ({"CI": "true"}, False),
        ({"JENKINS_URL": "http://localhost"}, False),
        ({"CI": "true", "TOKENTAX_CACHE": "on"}, True),
        ({"CI": "true", "TOKENTAX_CACHE": "~/mine"}, True),
        ({"TOKENTAX_CACHE": "OFF"}, False),
        ({"TOKENTAX_CACHE": "0"}, False),
    ],
)
@posix_only
def test_the_environment_turns_it_on_and_off(monkeypatch, scratch_home, environment, is_on):
    for name in ("TOKENTAX_CACHE", *location._CI_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert open_cache().is_on is is_on
    assert bool(list(scratch_home.rglob(ENTRIES))) is is_on


def test_a_misspelt_switch_is_no_folder(monkeypatch):
    monkeypatch.setenv("TOKENTAX_CACHE", "disabled")
    with pytest.raises(TokentaxError, match="must be on, off or the absolute path"):
        open_cache()
