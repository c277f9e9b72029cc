from tokentax.ingest.building.totals import sum_usage, usage_beyond, usage_since
from tokentax.table.records import Usage

EARLIER = Usage(100, 10, 50, 20, 5, 4)
STEP = Usage(200, 30, 120, 40, 10, 6)


def test_a_difference_undoes_a_sum():
    total = sum_usage([EARLIER, STEP])
    assert total == Usage(300, 40, 170, 60, 15, 10)
    assert usage_since(total, EARLIER) == usage_beyond(total, EARLIER) == STEP
    assert sum_usage([]) == Usage()


def test_a_running_total_that_fell_has_started_again():
    assert usage_since(EARLIER, STEP) == EARLIER


def test_a_running_total_gains_no_more_cache_than_prompt():
    assert usage_since(Usage(110, 10, 90), Usage(100, 10, 50)) == Usage(10, 0, 10)


def test_a_total_may_exceed_its_part_in_one_kind_of_token_only():
    assert usage_beyond(Usage(100, 5, 90), Usage(100, 10, 50)) == Usage(40, 0, 40)


def test_a_running_total_that_lacks_its_output_has_not_started_again():
    assert usage_since(Usage(220), Usage(100, 10)) == Usage(120)
