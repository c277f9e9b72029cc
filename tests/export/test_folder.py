import pytest

from tokentax.errors import TokentaxError
from tokentax.export.folder import MANIFEST, prepare_update


def update_folder(*arguments, **options):
    return prepare_update(*arguments, **options).apply()


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != MANIFEST}


def test_untouched_files_are_refreshed_and_stale_ones_go(tmp_path):
    update_folder(tmp_path, {"a": "1\n", "b": "1\n"})
    (tmp_path / "a").write_bytes(b"1\r\n")
    (tmp_path / "notes").write_text("mine")
    assert update_folder(tmp_path, {"a": "2\n", "c": "2\n"}) == (["a", "c"], ["b"])
    assert contents(tmp_path) == {"a": "2\n", "c": "2\n", "notes": "mine"}


@pytest.mark.parametrize(("name", "cause"), [("b", "was edited"), ("old", "was edited"), ("c", "was not written by")])
def test_nothing_is_written_if_any_work_would_be_lost(tmp_path, name, cause):
    update_folder(tmp_path, {"a": "1", "b": "1", "old": "1"})
    (tmp_path / name).write_text("mine")
    before, files = contents(tmp_path), {"a": "2", "b": "2", "c": "2"}
    with pytest.raises(TokentaxError, match=f"{name} {cause}"):
        update_folder(tmp_path, files)
    assert contents(tmp_path) == before
    update_folder(tmp_path, files, force=True)
    assert contents(tmp_path) == files


def test_a_kept_file_still_counts_as_edited_afterwards(tmp_path):
    update_folder(tmp_path, {"a": "1"})
    (tmp_path / "a").write_text("mine")
    update_folder(tmp_path, {"a": "mine and more"}, keep="a")
    assert contents(tmp_path) == {"a": "mine and more"}
    with pytest.raises(TokentaxError, match="was edited"):
        update_folder(tmp_path, {"a": "2"})


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "outside").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / MANIFEST).write_text(f"{'0' * 64}  ../outside\n")
    update_folder(tmp_path / "out", {"a": "1"}, force=True)
    assert (tmp_path / "outside").exists()


def test_a_file_or_a_folder_in_the_way(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(TokentaxError, match="is a file"):
        update_folder(tmp_path / "file", {"a": "1"})
    (tmp_path / "b").mkdir()
    with pytest.raises(TokentaxError, match="is a directory"):
        update_folder(tmp_path, {"a": "1", "b": "1"}, force=True)
    assert not (tmp_path / "a").exists()
