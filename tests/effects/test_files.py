import pytest

from tokentax.advise.signals import reworks
from tokentax.ingest.building.calls import new_action
from tokentax.profile.files import file_of


@pytest.mark.parametrize("key", ["file_path", "target_file", "filename", "path", "relative_path"])
def test_advice_and_the_profile_find_the_same_file_in_an_edit(key):
    first, second = (new_action("1", "create_file", {key: name}) for name in ("Makefile", "LICENSE"))
    assert file_of(first) == "Makefile"
    assert reworks(first, first)
    assert not reworks(second, first)
