import json

import pytest

from tests.compare.builders import tokentax, traces
from tokentax.cli.settings_file import find_settings


@pytest.fixture
def project(tmp_path, monkeypatch):
    traces(tmp_path)
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path / "runs")
    return tmp_path


def analyze(*flags):
    return tokentax("analyze", ".", "--format", "json", *flags)


@pytest.mark.parametrize(("name", "head"), [("tokentax.toml", ""), ("pyproject.toml", "[tool.tokentax]\n")])
def test_the_file_is_found_above_and_its_paths_are_relative_to_it(project, name, head):
    (project / name).write_text(f'{head}prices = "prices.yaml"\nmax-cost-per-run = 0.005\nfail_on_increase = "5%"')
    done = analyze()
    assert done.status == 1
    assert json.loads(done.out)["gates"][0]["value"] == pytest.approx(0.00736)
    assert f"using the settings in ../{name}" in done.err
    assert analyze("--max-cost-per-run", "1").status == 0
    assert tokentax("prices", "flat").status == 0


def test_a_flag_switches_a_boolean_off(project):
    (project / "tokentax.toml").write_text("strict = true")
    with (project / "runs" / "run-000.jsonl").open("a") as file:
        file.write("{torn\n")
    assert (analyze().status, analyze("--no-strict").status) == (2, 0)


def test_the_suggested_commands_keep_the_choice_of_file_and_what_overrules_it(project):
    (project / "tokentax.toml").write_text("nonsense")
    (project / "other.toml").write_text('prices = "prices.yaml"\nstrict = true')
    said = tokentax("analyze", ".", "--config", "../other.toml", "--no-strict", "--safe", "a b").out
    assert "tokentax analyze . --config ../other.toml --no-strict --safe 'a b' --all" in said


def test_config_replaces_the_nearest_file(project):
    (project / "tokentax.toml").write_text("nonsense")
    (project / "ci.toml").write_text('model = "gpt-5-mini"')
    assert json.loads(analyze("--config", "../ci.toml").out)["repriced_as"] == "gpt-5-mini"
    assert "missing.toml: cannot read" in analyze("--config", "missing.toml").err


def test_the_search_stops_at_the_repository_and_ignores_other_projects(project):
    (project / "tokentax.toml").write_text("")
    inner = project / "inner"
    inner.mkdir()
    (inner / "pyproject.toml").write_text("[tool.ruff]")
    assert str(find_settings(inner)) == "../tokentax.toml"
    (inner / ".git").mkdir()
    assert find_settings(inner) is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('\nmodle = "x"', "tokentax.toml:2: unknown setting `modle`; did you mean `model`?"),
        ("zzz = 1", "use cheap-model,"),
        ("[gates]\nx = 1", "not grouped"),
        ('strict = "yes"', "tokentax.toml:1: `strict` must be true or false"),
        ("min-tasks = true", "a whole number"),
        ("safe = [1]", "an item of `safe` must be text"),
        ("min-tasks = 3\nmin_tasks = 4", "set twice"),
        ("min-tasks = 1", "tokentax.toml: min-tasks must be at least 2"),
        ("fail-on-increase = 5", "tokentax.toml: fail-on-increase takes a percentage"),
        ("model = ", "not valid TOML"),
    ],
)
def test_mistakes(project, text, words):
    (project / "tokentax.toml").write_text(text)
    done = analyze()
    assert (done.status, done.out) == (2, "")
    assert words in done.err
