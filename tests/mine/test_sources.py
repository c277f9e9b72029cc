import pytest

from tokentax.engine.sources import Ref
from tokentax.mine.sources import ValueSource
from tokentax.rules.syntax import reads_command


@pytest.mark.parametrize(
    ("path", "loads", "mined"), [(("command",), True, True), (("command", 0), True, False), (("path",), False, False)]
)
def test_mining_copies_only_whole_commands_and_a_file_may_copy_a_word(path, loads, mined):
    ref = Ref("args", path)
    assert (reads_command(ref), ValueSource(ref).is_earlier_command()) == (loads, mined)
