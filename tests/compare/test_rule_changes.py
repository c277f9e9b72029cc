from types import SimpleNamespace

from tests.compare.builders import run
from tokentax.compare.rules import rule_changes
from tokentax.compare.side import SideAgent, SideDeployedRule, SideRule, SideSavings


def rule(name, after, *tools):
    return SideRule(name, "likely", "", SideSavings(1.0), frozenset([after]), frozenset(tools))


def side(*rules, runs_needed=0, deployed=()):
    return SimpleNamespace(rules=rules, runs=[run(1)] * 4, agents=[SideAgent(runs_needed)], deployed=deployed)


def changes(base, new):
    return [(each.id, each.status, each.usd_per_run) for each in rule_changes(base, new)]


def test_new_and_gone():
    kept = rule("kept", "build", "test")
    found = changes(side(kept, rule("old", "grep", "read")), side(kept, rule("added", "test", "lint")))
    assert found == [("added", "new", 0.25), ("old", "gone", 0.25)]


def test_another_guard_is_a_variant_and_nothing_is_gone():
    assert changes(side(rule("a", "build", "test")), side(rule("b", "build", "test"))) == [("b", "variant", 0.25)]


def test_a_longer_chain_is_new():
    assert changes(side(rule("a", "build", "test")), side(rule("b", "build", "test", "lint"))) == [("b", "new", 0.25)]


def running(name, *tools):
    return [SideDeployedRule(name, 8, frozenset(tools))]


def test_a_rule_that_made_calls_is_deployed_however_much_evidence_it_left():
    mined = rule("a", "build", "test")
    for left, runs_needed in (((), 0), ((mined,), 0), ((), 2)):
        new = side(*left, runs_needed=runs_needed, deployed=running("a", "test"))
        assert changes(side(mined), new) == [("a", "deployed", 0.25)]


def test_a_rule_whose_work_is_deployed_under_another_id_is_not_gone():
    base = side(rule("a", "build", "test"), rule("old", "grep", "read"))
    assert changes(base, side(deployed=running("mine", "test"))) == [("old", "gone", 0.25), ("mine", "deployed", 0)]


def test_a_side_too_small_to_mine_makes_no_rule_new():
    assert changes(side(runs_needed=2), side(rule("a", "build", "test"))) == []
