"""How `analyze` shows a plan in the terminal and in Markdown."""

import re
from io import StringIO

import pytest
from msgspec.structs import replace
from rich.console import Console

from tests.compare.builders import HOSTILE
from tests.report.plans import plan_for
from tests.report.test_markdown import assert_inert
from tests.synthetic import analyzer_of, build_and_test, scripts_of, word
from tokentax.planning.model import Plan
from tokentax.report.as_markdown import report_markdown
from tokentax.report.build import build_report
from tokentax.report.plan.phrases import other_bills_remarks
from tokentax.report.text import render_report


@pytest.fixture
def analyzer(tmp_path):
    """Its one rule saves $0.0731 on its own."""
    analyzer = analyzer_of(tmp_path, scripts_of(build_and_test), runs_per_day=20)
    analyzer.plan = plan_for(analyzer)
    return analyzer


def screen_of(report, everything=False):
    page = StringIO()
    render_report(report, Console(file=page, width=80), everything=everything)
    return page.getvalue()


def flowed(screen):
    return " ".join(screen.split())


def test_the_first_screen_has_one_total_and_each_line_to_paste(analyzer):
    screen = screen_of(build_report(analyzer))
    assert re.search(r"The plan: save \$0.210 \(.*\), range \$0.160 to \$0.260", screen)
    assert "model_auto_compact_token_limit = 80000\n" in screen
    assert "After `make build` exits 0, run `make test`." in screen
    assert screen.count("Not tried in the real client.") == screen.count("`tokentax diff`") == 1
    assert "Next: tokentax plan PATH... -o plan" in screen
    assert "$0.0731" not in screen


def test_all_says_why_the_rules_have_two_figures(analyzer):
    screen = flowed(screen_of(build_report(analyzer), everything=True))
    assert "Rules on their own: remove 14 calls (23.3%) and save $0.0731" in screen
    assert "The plan counts $0.0500 for rules" in screen
    for detail in ("over 35% of those results", "summary_tokens=2500, measured", "left alone", "chosen", "tiny $0.100"):
        assert detail in screen


def test_advice_that_repeats_the_plan_waits_for_all(tmp_path):
    analyzer = analyzer_of(tmp_path, scripts_of(lambda script, rng, _: script.sh("make", "a b " * 5000, tokens=9000)))
    analyzer.plan = plan_for(analyzer)
    report = build_report(analyzer)
    [oversized] = [advice.summary for advice in report.advice if advice.kind == "oversized_results"]
    assert oversized not in flowed(screen_of(report))
    assert oversized in flowed(screen_of(report, everything=True))
    assert oversized in flowed(screen_of(replace(report, plan=Plan())))


def test_changes_that_do_not_fit_are_summed_up(analyzer):
    analyzer.plan = Plan(4.5, 4.5, 4.5, changes=analyzer.plan.changes[:1] * 30)
    screen = screen_of(build_report(analyzer))
    assert len(screen.splitlines()) <= 41
    column = re.findall(r"^ +\$([\d.]+)  ", screen.split("Not counted")[0], re.MULTILINE)
    assert sum(map(float, column)) == pytest.approx(4.5)


def test_with_no_change_it_opens_with_the_best_lead(analyzer):
    analyzer.plan = Plan()
    assert "The plan: up to $0.0731" in screen_of(build_report(analyzer))


def test_a_rule_for_review_is_named(tmp_path):
    def act(script, rng, _):
        script.call("get_order", {"q": word(rng)}, {"id": (key := word(rng))}).call("delete_order", {"id": key})

    assert "1 rule to review: `delete-order" in screen_of(build_report(analyzer_of(tmp_path, scripts_of(act))))


def test_a_loss_is_called_one(analyzer):
    analyzer.plan = Plan(-0.1, -0.2, -0.05, False, (replace(analyzer.plan.changes[0], usd=-0.1),))
    assert re.search(r"costs \$0.100 more \(.*\), range \$0.0500 to \$0.200", screen_of(build_report(analyzer)))


def test_the_plan_is_projected_beside_the_rules(analyzer):
    report = build_report(analyzer)
    bill = report.totals.cost_usd
    assert report.projection.daily_usd_after == pytest.approx(bill - report.savings.usd)
    assert report.plan_projection.daily_usd_after == pytest.approx(bill - 0.21)
    assert f"→ ${bill - 0.21:.3} a day" in screen_of(report)


def test_a_subscription_is_explained_only_where_there_can_be_one(analyzer):
    report = build_report(analyzer)
    assert "subscription" not in screen_of(report)
    assert "On a Codex subscription" in flowed(screen_of(replace(report, subscriptions=("Codex",))))


def test_what_holds_for_every_other_model_is_said_once(analyzer):
    tiny = replace(analyzer.plan.options[1], why="It is untested. It may be slow.")
    small = replace(tiny, value="small", why="It is untested.")
    assert other_bills_remarks(Plan(options=(tiny, small))) == ["It is untested.", "tiny: It may be slow."]


def test_markdown_leads_with_the_plan_and_keeps_a_tools_name_as_text(analyzer):
    analyzer.plan = plan_for(analyzer, tool=HOSTILE)
    page = report_markdown(build_report(analyzer))
    unfolded = page.split("<details>")[0]
    assert r"The plan: save \$0.210" in unfolded
    assert "`model_auto_compact_token_limit = 80000`" in unfolded
    assert "0.0731" not in unfolded
    assert_inert(page, ("text", "code_inline", "strong_open", "strong_close"))
