import json

import pytest
from typer.testing import CliRunner

from tests.synthetic import build_and_test, scripts_of, word, write
from tokentax import export
from tokentax.cli import app
from tokentax.export.target import Export, Target, Unsupported
from tokentax.rules.file import StoredEvidence, load_rules

FORGING = Target(lambda file, folder: Export({"forging.txt": ""}), forged=True)
FUSSY = Target(lambda file, folder: Export({}, [Unsupported(each.rule.id, "it is fussy") for each in file.enabled]))


@pytest.fixture(autouse=True)
def more_targets(monkeypatch):
    monkeypatch.setitem(export.TARGETS, "forging", "tests.cli.test_rules:FORGING")
    monkeypatch.setitem(export.TARGETS, "fussy", "tests.cli.test_rules:FUSSY")


def tokentax(*words):
    return CliRunner().invoke(app, list(map(str, words)), env={"COLUMNS": "200"})


def mine(folder, scripts, *options):
    runs, prices = write(folder, scripts)
    return tokentax("rules", runs, "--prices", prices, "-o", folder / "out", *options)


def test_it_writes_rules_code_and_tests_and_says_what_they_save(tmp_path):
    said = mine(tmp_path, scripts_of(build_and_test)).stdout
    [stored] = load_rules(tmp_path / "out/rules.yaml").rules
    assert (stored.summary, stored.enabled) == ("After `make build` exits 0, run `make test`.", True)
    # 14 of 20 builds pass. Each spares a prompt of 4,560 tokens, and a reply of 60 that is also sent once more.
    assert stored.evidence == StoredEvidence(20, 14, 14, 14, 14, 14 * 4620, 14 * 60, 0.07308)
    assert "predicted to save 14 calls and $0.0731" in said
    for name in ("rules.yaml", "tokentax_rules.py", "test_tokentax_rules.py"):
        assert f"Wrote {tmp_path / 'out' / name}" in said


def test_another_target_is_priced_for_itself_and_leaves_no_old_code(tmp_path):
    mine(tmp_path, scripts_of(build_and_test))
    assert "Removed" in mine(tmp_path, scripts_of(build_and_test), "--target", "forging").stdout
    file = load_rules(tmp_path / "out/rules.yaml")
    assert (file.target, file.rules[0].evidence.saved_input_tokens) == ("forging", 14 * 4560)
    assert not list((tmp_path / "out").glob("*.py"))


def test_what_a_target_cannot_run_is_named_and_not_predicted(tmp_path):
    said = mine(tmp_path, scripts_of(build_and_test), "--target", "fussy").stdout
    assert "It cannot run 1 rule" in said and ": it is fussy" in said
    assert "predicted" not in said


def test_a_hook_is_not_credited_after_a_pipe_that_hides_the_exit_code(tmp_path):
    def act(script, rng, number):
        script.sh(f"make build TARGET={word(rng)}" + " | tail" * (number < 15)).sh("make test")

    assert "predicted to save 20 calls" in mine(tmp_path, scripts_of(act)).stdout
    file = tmp_path / "out/rules.yaml"
    assert "predicted to save 5 calls" in mine(tmp_path, scripts_of(act), "--target", "claude-code").stdout
    verify = ("verify", file, tmp_path / "runs", "--prices", tmp_path / "prices.yaml", "--format", "json", "--target")
    for target, calls, status in (("python", 20, "holds"), ("claude-code", 5, "holds"), ("codex", 0, "not_played")):
        report = json.loads(tokentax(*verify, target).stdout)
        assert (report["savings"]["calls"], report["rules"][0]["status"]) == (calls, status)


def test_a_folder_stands_for_its_rules_file_and_a_wrong_target_in_it_is_located(tmp_path):
    mine(tmp_path, scripts_of(build_and_test))
    assert tokentax("rules", "--from", tmp_path / "out").exit_code == 0
    file = tmp_path / "out/rules.yaml"
    file.write_text(file.read_text().replace("target: python", "target: pyton"))
    assert f"{file}: unknown target 'pyton'" in str(tokentax("rules", "--from", file).exception)


def test_an_edit_that_cannot_be_what_was_meant_gets_a_warning(tmp_path):
    mine(tmp_path, scripts_of(build_and_test))
    file = tmp_path / "out/rules.yaml"
    assert tokentax("rules", "--from", file).stderr == ""
    edited = (
        file.read_text().replace("$ make build", "make build -j8").replace("command: make test", "command: git push")
    )
    file.write_text(edited)
    said = tokentax("rules", "--from", file).stderr
    assert "no command is named `make build -j8`; did you mean `after: $ make build`?" in said
    assert "its effect as safe, but `git push` writes" in said
    file.write_text(edited.replace("command: git push", "command: dropdb logs"))
    assert "but `dropdb logs` is not shown to be harmless" in tokentax("rules", "--from", file).stderr


def test_two_agents_share_one_rule(tmp_path):
    builders = scripts_of(build_and_test, system="You build the firmware.")
    others = scripts_of(build_and_test, seed=1, system="Keep every web site green and tidy.")
    mine(tmp_path, builders + others)
    [stored] = load_rules(tmp_path / "out/rules.yaml").rules
    assert (stored.evidence.runs, stored.evidence.saved_calls, stored.agent.count(", ")) == (40, 28, 1)


def test_a_rule_for_review_is_off_until_it_is_edited_and_written_again(tmp_path):
    scripts = scripts_of(lambda script, rng, _: script.sh(f"make build TARGET={word(rng)}").sh("git push"))
    assert "1 rule off" in mine(tmp_path, scripts).stdout
    file, code = tmp_path / "out/rules.yaml", tmp_path / "out/tokentax_rules.py"
    assert "git push" not in code.read_text()

    edited = file.read_text().replace("enabled: false", "enabled: true  # Reviewed.")
    file.write_text(edited)
    assert tokentax("rules", "--from", file).exit_code == 0
    assert "git push" in code.read_text() and file.read_text() == edited
    assert tokentax("rules", "--from", file, "-o", tmp_path / "copy").exit_code == 0
    assert (tmp_path / "copy/rules.yaml").read_text() == edited

    assert mine(tmp_path, scripts).exit_code == 0
    assert "git push" in code.read_text() and file.read_text() == edited
    assert mine(tmp_path, scripts, "--force").exit_code == 0
    assert "git push" not in code.read_text()


def test_one_customers_rule_is_off_with_its_reason_and_warned_of_when_switched_on(tmp_path):
    said = mine(tmp_path, scripts_of(lambda script, rng, _: script.call("get_customer", {"phone": "555-010-7788"})))
    assert "1 rule off" in said.stdout and "identifies one person or record" in said.stdout
    file = tmp_path / "out/rules.yaml"
    file.write_text(file.read_text().replace("enabled: false", "enabled: true"))
    assert "identifies one person or record" in tokentax("rules", "--from", file).stderr


def test_an_effect_that_is_only_guessed_is_said_to_be(tmp_path):
    scripts = scripts_of(lambda script, rng, _: script.sh(f"make build TARGET={word(rng)}").call("list_jobs", {}))
    assert "only guessed" in mine(tmp_path, scripts).stdout
    assert "only guessed" not in mine(tmp_path, scripts, "--read", "list_jobs").stdout


def test_no_rules_is_said_plainly(tmp_path):
    result = mine(tmp_path, scripts_of(build_and_test, runs=3))
    assert result.exit_code == 0
    assert "No rules were found" in result.stdout and "add at least 2 more runs" in result.stdout


def test_bad_usage(tmp_path):
    assert "-o rules" in str(tokentax("rules", "--sample").exception)
    assert "the targets are python" in str(tokentax("rules", "--sample", "-o", tmp_path, "--target", "x").exception)
