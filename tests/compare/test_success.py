from random import Random

import pytest
from msgspec.structs import replace

from tests.compare.builders import run
from tokentax.compare.gates import success_gate
from tokentax.compare.success import measure_success

OUTCOMES = {"+": True, "-": False, "?": None}


def side(tasks, prefix="t"):
    """Each word is a task, and each of its signs a try."""
    runs = []
    for number, tries in enumerate(tasks.split()):
        runs += [replace(run(1, f"{prefix}{number}"), success=OUTCOMES[sign]) for sign in tries]
    return runs


def gate(base, new, limit=0.05, small_samples=False):
    return success_gate(measure_success(base, new), base, new, limit, small_samples)


def test_one_try_of_each_task_gives_bonett_and_prices_interval():
    # Of 20 tasks, 6 got worse and 1 better. With one more of each in 22: -5/22 ± 1.96 × √((9/22 - (5/22)²) / 22).
    found = measure_success(side("+ " * 19 + "-"), side("- " * 6 + "+ " * 14))
    assert (found.paired, found.difference) == (True, pytest.approx(-0.25))
    assert found.interval == pytest.approx((-0.4771, 0.0226), abs=1e-4)


def test_other_tasks_give_newcombes_interval():
    found = measure_success(side("+ " * 48 + "- " * 32), side("+ " * 56 + "- " * 14, prefix="other"))
    assert not found.paired
    assert found.interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(
    ("base", "new", "status"),
    [
        ("+ " * 5, "- " * 5, "failed"),
        ("+ " * 20, "+ " * 20, "passed"),
        ("- " * 20, "+ " * 20, "passed"),
        ("+ " * 20, "- " + "+ " * 19, "passed"),
        ("+ " * 20, "- " * 3 + "+ " * 17, "undecided"),
        ("+ " * 20, "- " * 6 + "+ " * 14, "failed"),
        ("+ " * 400, "- " * 16 + "+ " * 384, "passed"),
        ("++++++++++ " * 5, "++++++---- " * 5, "failed"),
        ("++++++++++ " * 5, "---------- " + "++++++++++ " * 4, "undecided"),
        ("++++++", "------", "failed"),
        ("+ " * 4, "- " * 4, "undecided"),
        ("+ " * 20, "+ " * 10 + "? " * 10, "undecided"),
        ("+ ? " * 10, "+ ? " * 10, "passed"),
    ],
)
def test_the_verdict(base, new, status):
    assert gate(side(base), side(new)).status == status


def test_pairing_finds_a_fall_that_the_spread_between_tasks_would_hide():
    base, new = "+ " * 30 + "- " * 30, "+ " * 22 + "- " * 38
    assert gate(side(base), side(new)).status == "failed"
    assert gate(side(base), side(new, prefix="other")).status == "undecided"


def test_too_few_runs_gate_only_if_asked():
    assert gate(side("+ +"), side("+ -"), small_samples=True).status == "failed"


@pytest.mark.parametrize(("base", "new", "words"), [("? ?", "+ +", "in the base"), ("+ +", "? ?", "in the new runs")])
def test_a_side_with_no_outcome_cannot_pass(base, new, words):
    verdict = gate(side(base), side(new))
    assert (verdict.status, verdict.value) == ("failed", None)
    assert words in verdict.message


@pytest.mark.parametrize(("tasks", "tries"), [(5, 1), (5, 8), (30, 1), (20, 4), (1, 10)])
@pytest.mark.parametrize("prefix", ["t", "other"])
def test_noise_passes(tasks, tries, prefix):
    rng = Random(0)

    def tried(chances):
        return " ".join("".join(rng.choices("+-", (chance, 1 - chance), k=tries)) for chance in chances)

    alarms = 0
    for _ in range(200):
        chances = [rng.random() for _ in range(tasks)]
        alarms += gate(side(tried(chances)), side(tried(chances), prefix)).status == "failed"
    assert alarms <= 10
