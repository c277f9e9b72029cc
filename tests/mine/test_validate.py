"""The headline is held out: a rule is paid only for tasks that it was not learned from."""

import random

import pytest

from tests.synthetic import Script, analyzer_of, word
from tokentax.mine.tasks import stable_order
from tokentax.report.build import build_report

TASKS = sorted((f"task-{number}" for number in range(60)), key=stable_order)
# Tasks are dealt into five folds in that order, like cards.
ONE_FOLD = TASKS[::5]
ALL_FOLDS = TASKS[:12]


def analyse(folder, act, special):
    """Mine one synthetic run of each task. `act(script, rng, is_special)` plays it out."""
    rng = random.Random(0)
    scripts = []
    for task in TASKS:
        script = Script(f"Please look into {word(rng)}.", task_id=task)
        act(script, rng, task in special)
        scripts.append(script.reply())
    return analyzer_of(folder, scripts)


def only_special_tasks_build_and_test(script, rng, is_special):
    if is_special:
        script.sh(f"make build X={word(rng)}").sh("make test")
    else:
        script.sh(f"grep -rn {word(rng)} src")


def test_a_rule_that_holds_in_only_one_folds_tasks_earns_nothing(tmp_path):
    analysis = analyse(tmp_path, only_special_tasks_build_and_test, ONE_FOLD)
    assert (analysis.findings, analysis.savings.calls, analysis.savings.usd) == ([], 0, 0)


def test_the_same_rule_earns_when_its_tasks_are_spread_over_the_folds(tmp_path):
    assert analyse(tmp_path, only_special_tasks_build_and_test, ALL_FOLDS).savings.calls == 12


def special_tasks_are_the_exception(script, rng, is_special):
    pen = word(rng)
    if is_special:
        script.call("probe_pen", {"pen": pen}, {"state": "awake"}).call("ring_bell", {"tune": word(rng)})
    else:
        script.call("probe_pen", {"pen": pen}, {"state": "asleep"}).call("get_camera", {"pen": pen})


def test_a_link_that_is_clearly_below_the_precision_bar_held_out_is_dropped(tmp_path):
    # On all tasks a guard makes the link perfect. The fold that never sees the exception learns no guard and misses
    # 12 times. That leaves 48 hits in 60, which would still save money.
    analysis = analyse(tmp_path, special_tasks_are_the_exception, ONE_FOLD)
    assert (analysis.findings, analysis.savings.calls) == ([], 0)


def test_the_same_link_is_kept_when_every_fold_learns_its_guard(tmp_path):
    (finding,) = analyse(tmp_path, special_tasks_are_the_exception, ALL_FOLDS).findings
    assert (finding.score.hits, finding.score.fired, finding.score.savings.calls) == (48, 48, 48)


def test_a_link_that_is_only_a_little_below_the_bar_held_out_is_kept(tmp_path):
    (finding,) = analyse(tmp_path, special_tasks_are_the_exception, ONE_FOLD[:8]).findings
    assert (finding.score.hits, finding.score.fired) == (52, 60)


def one_fold_often_skips_the_linter(lint_tokens):
    """On all tasks `make lint` follows 53 times in 60, so no rule is written. The first fold sees 48 in 48."""

    def act(script, rng, is_special):
        script.sh(f"make build X={word(rng)}").sh("make test")
        if not is_special:
            script.sh("make lint", tokens=lint_tokens)
        for _ in range(3):
            script.sh(f"grep -rn {word(rng)} src")

    return act


def test_what_an_unwritten_link_gains_is_not_counted(tmp_path):
    report = build_report(analyse(tmp_path, one_fold_often_skips_the_linter(10), ONE_FOLD[:7]))
    (rule,) = report.rules
    assert rule.summary == "After `make build` exits 0, run `make test`."
    assert report.savings == rule.savings
    assert report.savings.calls == 60


def test_what_an_unwritten_link_loses_is_counted(tmp_path):
    report = build_report(analyse(tmp_path, one_fold_often_skips_the_linter(3000), ONE_FOLD[:7]))
    rule, remainder = report.rules
    assert (remainder.kind, remainder.held_out.fired, remainder.held_out.hits) == ("remainder", 12, 5)
    assert remainder.savings.usd < 0
    assert report.savings.usd == pytest.approx(rule.savings.usd + remainder.savings.usd)
    assert report.savings.calls == 60
    assert report.plan.usd == pytest.approx(report.savings.usd)
