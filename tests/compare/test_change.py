from math import exp, sqrt
from random import Random
from statistics import mean, stdev

import pytest

from benchmarks.gate import count_trips, split_runs, split_tries
from tests.compare.builders import run, runs
from tokentax.compare.change import measure, pair
from tokentax.compare.gates import increase_gate

BASE = runs(a=[1], b=[2], c=[4], d=[8], e=[16])


def change(base, new):
    return measure(pair(base, new))


def scaled(factor):
    return [run(each.cost_usd * factor, each.task) for each in BASE]


def test_pairing_sees_a_rise_that_the_spread_between_tasks_would_hide():
    paired = change(BASE, scaled(1.1))
    assert (paired.paired, paired.resampled) == (True, "tasks")
    assert paired.interval == pytest.approx((0.1, 0.1))
    unpaired = change([run(each.cost_usd) for each in BASE], [run(each.cost_usd) for each in scaled(1.1)])
    assert not unpaired.paired
    assert unpaired.interval[0] < 0 < unpaired.relative == pytest.approx(0.1)


def test_more_tries_of_a_dear_task_are_no_change():
    found = change(BASE, BASE + runs(e=[16] * 20))
    assert (found.base_usd, found.new_usd, found.new_runs) == (pytest.approx(6.2), pytest.approx(6.2), 25)


def test_tasks_of_one_side_only_are_left_out():
    found = change(BASE + runs(old=[1]), BASE + runs(added=[500]) + [run(900)])
    assert (found.shared_tasks, found.base_runs, found.new_runs, found.relative) == (5, 5, 5, 0)


def test_a_subset_of_the_base_is_paired_and_a_small_overlap_is_not():
    many = runs(**{f"t{number}": [3] for number in range(40)})
    assert change(BASE + many, BASE).paired
    assert not change(BASE + many, BASE + [run(3)] * 40).paired


def test_copies_of_tries_do_not_narrow_the_interval():
    new = runs(a=[2], b=[1], c=[6], d=[7], e=[20])
    assert change(BASE * 10, new * 10).interval == pytest.approx(change(BASE, new).interval)


def test_one_prompt_is_resampled_by_run():
    found = change(runs(nightly=[1, 1.1, 0.9, 1, 1]), runs(nightly=[2, 2.1, 1.9, 2, 2]))
    assert found.resampled == "runs"
    assert 0.7 < found.interval[0] < 1 < found.interval[1] < 1.3


def test_the_interval_of_few_tasks_is_as_wide_as_students():
    costs = [100, 103, 98, 101, 96, 102]
    low, high = change([run(100, str(n)) for n in range(6)], [run(c, str(n)) for n, c in enumerate(costs)]).interval
    assert high - low == pytest.approx(2 * 2.571 * stdev(costs) / sqrt(6) / mean(costs), rel=0.1)


@pytest.mark.parametrize(
    ("new", "small_samples", "status", "words"),
    [
        (scaled(1.25), False, "failed", "20.0 points over the limit of 5%"),
        (scaled(1.05), False, "passed", "within the limit"),
        (scaled(0.5), False, "passed", "-50.0%"),
        (runs(a=[9], b=[1], c=[2], d=[15], e=[9]), False, "undecided", "may be noise"),
        (runs(a=[9], b=[1], c=[2], d=[15], e=[9]), True, "undecided", "may be noise"),
        (scaled(2)[:4], False, "undecided", "too few runs"),
        (scaled(2)[:4], True, "failed", "the plain figure"),
        (scaled(0), False, "failed", "cost nothing"),
    ],
)
def test_the_gate(new, small_samples, status, words):
    gate = increase_gate(change(BASE, new), 0.05, small_samples)
    assert gate.status == status
    assert words in gate.message


@pytest.mark.parametrize("split", [split_runs, split_tries])
def test_the_gate_seldom_trips_on_noise_and_mostly_on_a_rise(split):
    random = Random(1)
    sizes = [exp(random.gauss(0, 0.5)) for _ in range(16)]
    tasks = [[run(size * exp(random.gauss(0, 0.2)), str(size)) for _ in range(5)] for size in sizes]
    trips = count_trips(tasks, split, 200)
    assert trips.on_noise <= 10
    assert trips.on_rise >= 180
