from functools import cache

import pytest
from msgspec.structs import replace

from tests.compare.builders import HOSTILE
from tests.compare.sides import plan_for, side
from tests.sessions import session, sessions, subagents
from tokentax.compare.build import build_diff
from tokentax.compare.render import diff_markdown
from tokentax.report.limits import Limits

# A session of two calls writes 20,100 tokens at $3.75, reads 10,000 at $0.30 and puts out 200 at $15: $0.081375.
# With 4,000 tokens of tools fewer, it saves one write and one read of them: $0.0162.
SHARE = 0.0162 / 0.081375
WITHOUT_TOOL = {"steps": 2, "opening": 6000, "tools": ("Bash",)}


@cache
def base():
    return side(sessions(steps=2))


def diff(new, *changes, before=None, spread=0.0):
    before = before or base()
    return build_diff(before, side(new), Limits(), plan=plan_for(before, *changes, spread=spread))


def status(new, *change, before=None):
    return diff(new, (*change[:2], 0.1, *change[2:]), before=before).plan.changes[0].status


@pytest.mark.parametrize(
    ("share", "spread", "verdict"),
    [(SHARE, 0, "agrees"), (0.25, 0.06, "agrees"), (0.25, 0.04, "worse"), (0.15, 0.04, "better")],
)
def test_the_predicted_range_is_held_against_the_interval(share, spread, verdict):
    found = diff(sessions(**WITHOUT_TOOL), ("tools", ["Workflow"], share), spread=spread)
    assert found.change.relative == pytest.approx(-SHARE)
    assert found.plan.predicted.range == pytest.approx((-share - spread, -share + spread))
    assert (found.plan.verdict, found.plan.notes) == (verdict, ())


def test_a_change_that_is_not_in_force_is_taken_off_the_prediction():
    found = diff(sessions(**WITHOUT_TOOL), ("tools", ["Workflow"], SHARE), ("cache_lifetime", "1h", 0.3))
    assert [change.status for change in found.plan.changes] == ["seen", "absent"]
    assert (found.plan.predicted.relative, found.plan.expected.relative) == pytest.approx((-SHARE - 0.3, -SHARE))
    assert found.plan.verdict == "agrees"
    assert "not in force: about -19.9%" in diff_markdown(found)


def test_a_change_whose_partner_is_not_in_force_is_expected_to_lose():
    """Together they save 35%, and without the threshold the lifetime costs 10% more."""
    before = side(sessions(hour=True))
    saved = plan_for(before, ("compaction", 50_000, 0.3), ("cache_lifetime", "5m", 0.05))
    compaction, lifetime = saved.plan.changes
    changes = replace(compaction, marginal_usd=0.45 * saved.totals.cost_usd), lifetime
    found = build_diff(
        before, side(sessions()), Limits(), plan=replace(saved, plan=replace(saved.plan, changes=changes))
    )
    assert found.plan.expected.relative == pytest.approx(0.1)


def test_a_saving_with_another_cause_does_not_confirm_the_plan():
    assert diff(sessions(**WITHOUT_TOOL), ("cache_lifetime", "1h", SHARE)).plan.verdict == "not_applied"


def test_few_or_noisy_runs_decide_nothing():
    change = ("tools", ["Workflow"], SHARE)
    assert diff(sessions(3, **WITHOUT_TOOL), change).plan.verdict == "too_few"
    noisy = [
        session(number, **WITHOUT_TOOL, result_tokens=size) for number, size in enumerate([0, 0, 0, 20_000, 40_000])
    ]
    assert "vary too much" in diff(noisy, change).plan.summary


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "claude-haiku-4-5"}, "the model changed too"),
        ({"model": "homemade"}, "dollars cannot be compared"),
        ({"harness": "pi"}, "no new run is of an agent"),
        ({"first": 5, "steps": 9}, "other tasks, of 2 against 9 calls a run"),
    ],
)
def test_unlike_runs_decide_nothing(settings, words):
    found = diff(sessions(**WITHOUT_TOOL | settings), ("tools", ["Workflow"], SHARE)).plan
    assert found.verdict == "too_different"
    assert words in found.summary


def test_a_plan_for_other_runs_decides_nothing():
    plan = plan_for(side(sessions(result_tokens=90_000)), ("tools", ["Workflow"], SHARE))
    assert "was made for runs" in build_diff(base(), side(sessions(**WITHOUT_TOOL)), Limits(), plan=plan).plan.summary


def test_settings_beyond_the_plan_are_noted():
    [note] = diff(sessions(**WITHOUT_TOOL, hour=True), ("tools", ["Workflow"], SHARE)).plan.notes
    assert note.endswith("does not have: cache lifetime.")


def test_the_base_supplies_its_plan_only_to_runs_that_show_it():
    def with_plan(*change):
        return replace(base(), plan=plan_for(base(), change).plan)

    new = side(sessions(**WITHOUT_TOOL))
    assert build_diff(with_plan("tools", ["Workflow"], SHARE), new, Limits()).plan.verdict == "agrees"
    assert build_diff(with_plan("clearing", 50_000, SHARE), new, Limits()).plan.verdict == "not_applied"
    assert build_diff(base(), new, Limits()).plan is None
    given = diff(sessions(**WITHOUT_TOOL), ("clearing", 50_000, SHARE)).plan
    assert "may have another cause" in given.notes[0]


def test_a_threshold_is_looked_for():
    assert status(sessions(1, compact_at=55_000), "compaction", 55_000) == "seen"
    assert status(sessions(1), "compaction", 55_000) == "absent"
    assert status(sessions(1, compact_at=35_000), "compaction", 55_000) == "absent"
    assert status(sessions(1, steps=4), "compaction", 55_000) == "unknown"
    unchanged = sessions(1, compact_at=55_000)
    assert status(unchanged, "compaction", 50_000, before=side(unchanged)) == "absent"


def test_a_lifetime_is_looked_for_in_its_own_agent():
    new = sessions(1, steps=2) + subagents(1, hour=True)
    assert status(new, "cache_lifetime", "1h") == "absent"
    assert status(new, "cache_lifetime", "1h", "claude-code subagent") == "seen"
    assert status(new, "cache_lifetime", "1h", "claude-stream and claude-code subagent") == "seen"
    assert status(new, "cache_lifetime", "1h", "claude-code 2") == "unknown"


def test_tools_are_looked_for_by_name_or_server():
    before = side(sessions(1, steps=2, tools=("Bash", "mcp__docs__find")))
    assert status(sessions(1, tools=("Bash", "mcp__docs2__find")), "tools", ["mcp__docs"], before=before) == "seen"
    assert status(sessions(1, tools=("Bash", "mcp__docs__get")), "tools", ["mcp__docs"], before=before) == "absent"
    assert status(sessions(1, tools=()), "tools", ["mcp__docs"], before=before) == "unknown"
    assert status(sessions(1), "tools", ["Unlisted"], before=before) == "unknown"


def test_a_cap_is_looked_for():
    assert status(sessions(1, cap=2000), "result_cap", 2000) == "seen"
    assert status(sessions(1), "result_cap", 2000) == "absent"
    assert status(sessions(1, result_tokens=100), "result_cap", 2000) == "unknown"


def test_rules_are_seen_by_their_turns():
    run = session(0, steps=2)
    first, second = run.calls
    ruled = replace(run, calls=(replace(first, actions=()), replace(second, rule_turns=(first.actions,))))
    assert status([ruled], "rules", ["a-rule"]) == "seen"
    assert status([run], "rules", ["a-rule"]) == "unknown"


def test_names_stay_text_in_markdown():
    before = side(sessions(1, steps=2, tools=("Bash", HOSTILE)))
    text = diff_markdown(diff(sessions(1, steps=2), ("clearing", 1, 0.1, HOSTILE), before=before))
    assert text.count("@octocat") == 2
    for line in text.splitlines():
        outside_code = "".join(line.split("`")[::2])
        assert "@octocat" not in outside_code
        assert "<img" not in outside_code
