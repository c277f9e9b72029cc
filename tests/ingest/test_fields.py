import pytest

from tokentax.ingest.fields import elapsed_s, text_or_none, whole_number


def test_a_name_is_text_and_an_empty_one_is_absent():
    assert list(map(text_or_none, ["a", 7, "", None])) == ["a", "7", None, None]


def test_a_whole_number_may_be_zero_or_logged_as_text():
    assert list(map(whole_number, [0, "2", -1.0, "", None])) == [0, 2, -1, None, None]
    with pytest.raises(ValueError, match="expected a number"):
        whole_number("two")


@pytest.mark.parametrize(("start", "end", "seconds"), [(5, 5000, 4995), (5, 5, None), (5, 4, None), (None, 5, None)])
def test_only_time_that_passed_is_a_duration(start, end, seconds):
    assert elapsed_s(start, end) == seconds
