"""`tokentax plan`: its flags, its report and its folder."""

import json
import shlex
import tomllib
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.compare.builders import tokentax
from tests.report.plans import COMPACT, plan_for
from tests.synthetic import build_and_test, scripts_of, write
from tokentax.analysis.analyzer import Analyzer
from tokentax.planning.model import Plan
from tokentax.planning.request import Request

SECRET = "sk-ant-" + "a1B2c3D4" * 6
PLAN = ("plan", "runs", "--prices", "prices.yaml")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write(tmp_path, scripts_of(build_and_test))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def planned(monkeypatch):
    """Puts a plan made by hand in place of the search, and returns the requests that the command makes."""

    def use(make=plan_for):
        requests = []

        def plan(analyzer, request):
            requests.append(request)
            return make(analyzer)

        monkeypatch.setattr(Analyzer, "plan_for", plan)
        return requests

    return use


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


def test_every_flag_reaches_the_request_and_the_next_command(planned):
    requests = planned()
    flags = "--compact-at 120k --cache-ttl 1h --without-tool a --without-tool 'b c' --cap-results 1,500 --clear-at 0.5M"
    screen = tokentax(*PLAN, *shlex.split(flags), "--assume", "refetch_rate=0.2").out
    assert tokentax(*shlex.split(screen.split("Next: tokentax")[1])).status == 0
    wanted = Request(
        compact_at=120_000,
        cache_ttl="1h",
        without_tool=("a", "b c"),
        cap_results=1500,
        clear_at=500_000,
        assume={"refetch_rate": 0.2},
    )
    assert requests == [wanted, wanted]


@pytest.mark.parametrize("text", ["0", "-5", "lots", "1.5", "1.0001k", "1e5", "12,34", "", "120kb"])
def test_a_size_that_is_none_is_refused(text):
    done = tokentax(*PLAN, f"--compact-at={text}")
    assert (done.status, done.out) == (2, "")
    assert "--compact-at takes a whole number of tokens" in done.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--assume", "luck=1"), "summary_tokens"),
        (("--assume", "reorientation_calls=12000"), "from 0 to 100"),
        (("-o", "-"), "names the folder"),
    ],
)
def test_other_bad_usage(flags, message):
    done = tokentax(*PLAN, *flags)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_given_changes_take_no_mining_and_no_advice(monkeypatch):
    monkeypatch.delattr("tokentax.analysis.analyzer.mine_agent")
    monkeypatch.delattr("tokentax.analysis.analyzer.advise")
    report = json.loads(tokentax(*PLAN, "--cap-results", "1k", "--format", "json", "-o", "out").out)
    assert (report["schema_version"], report["totals"]["runs"], report["plan"]["searched"]) == (1, 20, False)


def test_the_folder_holds_the_changes_and_no_option(planned):
    planned()
    done = tokentax(*PLAN, "-o", "out", "--format", "json")
    files = files_in("out")
    assert files["plan.json"] == done.out
    assert tomllib.loads(files["codex/config.toml"]) == {"model_auto_compact_token_limit": 80_000}
    assert json.loads(files["claude-code/settings.json"]) == {"permissions": {"deny": ["Workflow"]}}
    compaction, rules, tools = files["README.md"].split("\n## ")[1:4]
    for words in ("`codex/config.toml`", "`~/.codex/config.toml`", "Delete the line.", "above any table"):
        assert words in compaction
    assert "`make test`" in rules
    assert "Not tried" in tools
    assert "Not tried" not in compaction


def test_the_rules_are_written_as_the_rules_command_writes_them(planned):
    planned()
    tokentax(*PLAN, "-o", "out")
    tokentax("rules", *PLAN[1:], "-o", "alone")
    assert files_in("out/rules/python") == files_in("alone") != {}


def test_files_have_the_true_names_and_reports_the_masked_ones(planned):
    planned(lambda analyzer: plan_for(analyzer, tool=SECRET))
    reports = [tokentax(*PLAN, "-o", "out", "--format", form).out for form in ("text", "markdown", "json")]
    files = files_in("out")
    assert SECRET in files.pop("claude-code/settings.json")
    assert not any("a1B2" in text for text in (*reports, *files.values()))


def test_a_second_plan_leaves_only_the_rules_of_the_first(planned):
    planned()
    tokentax(*PLAN, "-o", "out")
    Path("out/notes.txt").write_text("Mine.")
    planned(lambda _: Plan())
    rules = files_in("out/rules")
    said = tokentax(*PLAN, "-o", "out").err
    assert "removed: out/codex/config.toml" in said and "`rules/python`: kept 1 rule" in said
    assert files_in("out/rules") == rules
    left = {path.name for path in Path("out").iterdir()}
    assert left == {".tokentax-plan.sha256", "README.md", "notes.txt", "plan.json", "rules"}


def test_rules_that_an_earlier_release_listed_as_the_plans_own_stay_too(planned):
    planned()
    tokentax(*PLAN, "-o", "out")
    rules = files_in("out/rules")
    with Path("out/.tokentax-plan.sha256").open("a") as manifest:
        manifest.write(rules["python/.tokentax.sha256"].replace("  ", "  rules/python/"))
    planned(lambda _: Plan())
    assert tokentax(*PLAN, "-o", "out").status == 0
    assert files_in("out/rules") == rules


def test_a_second_plan_keeps_the_owners_edits_and_says_what_it_does_not_deliver():
    tokentax(*PLAN, "-o", "out")
    file = Path("out/rules/python/rules.yaml")
    edited = file.read_text().replace("enabled: true", "enabled: false  # Too slow.")
    file.write_text(edited)
    assert tokentax("rules", "--from", file).status == 0
    done = tokentax(*PLAN, "-o", "out")
    assert (done.status, file.read_text()) == (0, edited)
    assert "make test" not in Path("out/rules/python/tokentax_rules.py").read_text()
    assert "is off here" in done.err and "is off here" in Path("out/README.md").read_text()


@pytest.mark.parametrize("name", ["README.md", "rules/python/tokentax_rules.py", "rules/python/rules.yaml"])
def test_an_edit_that_stops_a_second_plan_stops_all_of_it(name):
    tokentax(*PLAN, "-o", "out")
    write(Path(), scripts_of(build_and_test, runs=30))
    Path("out", name).write_text("Mine.")
    before = files_in("out")
    assert (tokentax(*PLAN, "-o", "out").status, files_in("out")) == (2, before)


@pytest.mark.parametrize("name", ["README.md", "codex/config.toml"])
def test_a_file_of_the_users_stops_all_writing(planned, name):
    planned()
    Path("codex").mkdir()
    Path(name).write_text("Mine.")
    before = files_in(".")
    done = tokentax(*PLAN, "-o", ".")
    assert (done.status, files_in(".")) == (2, before)
    assert f"{name} was not written by tokentax" in done.err
    assert "--force" not in done.err


def test_an_input_is_not_replaced(planned):
    planned()
    Path("runs/run-000.jsonl").rename("runs/plan.json")
    assert "one of the inputs" in tokentax(*PLAN, "-o", "runs").err


def test_the_files_of_the_rules_command_are_not_taken_for_stale(planned):
    planned()
    tokentax("rules", *PLAN[1:], "-o", "out")
    before = files_in("out")
    assert tokentax(*PLAN, "-o", "out").status == 0
    assert before.items() < files_in("out").items()


def test_no_setting_lands_where_its_harness_reads_it(planned, scratch_home):
    def plan(analyzer):
        change = replace(plan_for(analyzer).changes[0], setting=replace(COMPACT, where="~/.config/codex/config.toml"))
        return Plan(changes=(change,))

    planned(plan)
    done = tokentax(*PLAN, "-o", scratch_home / ".config")
    assert (done.status, files_in(scratch_home)) == (2, {})
    assert "where the harness reads its settings" in done.err


def test_with_no_prices_it_says_how_to_give_them():
    screen = tokentax("plan", "runs").out
    assert "The plan: needs prices" in screen
    assert "--prices FILE" in screen
