"""`tokentax rules` on a folder that has rules."""

import json
import shutil

import pytest

from tests.compare.builders import tokentax
from tests.synthetic import scripts_of, word, write
from tokentax.engine.attach import Attached, attach
from tokentax.rules.file import load_rules
from tokentax.rules.identity import content_id


class Folder:
    def __init__(self, root):
        self.root = root
        self.file = root / "out/rules.yaml"

    def runs(self, act, runs=20):
        shutil.rmtree(self.root / "runs", ignore_errors=True)
        folder, prices = write(self.root, scripts_of(act, runs))
        return folder, "--prices", prices

    def mine(self, act, *options, runs=20, status=0):
        done = tokentax("rules", *self.runs(act, runs), "-o", self.file.parent, *options)
        assert done.status == status, done.err
        return " ".join((done.out + done.err).split())

    def edit(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))
        return self.file.read_text()

    def by_hand(self, text):
        self.file.parent.mkdir()
        self.file.write_text(text)

    @property
    def rules(self):
        return load_rules(self.file).rules

    def commands(self):
        """Return what the rules that are on would run."""
        actions = [action for stored in self.rules if stored.enabled for action in stored.rule.actions()]
        return sorted(action.args.outline()["command"] for action in actions)

    @property
    def code(self):
        return self.file.with_name("tokentax_rules.py").read_text()


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def steps(*commands, first="make build TARGET={}"):
    def act(script, rng, _):
        script.sh(first.format(word(rng)))
        for command in commands:
            script.sh(command)

    return act


def only_if_it_builds(script, rng, number):
    if number % 3:
        steps("make test")(script, rng, number)
    else:
        script.sh(f"make build TARGET={word(rng)}", "error", code=2).sh(f"grep -rn {word(rng)} src")


TEST, TEST_AND_LINT = steps("make test"), steps("make test", "make lint")
STATUS = steps("git status", first="cat {}.txt")


def deployed(rule, share=1.0):
    def act(script, rng, number):
        if number >= 20 * share:
            return TEST(script, rng, number)
        made = Attached(rule, "bash", {"command": "make test"}, "passed", exit_code=0)
        return script.sh(f"make build TARGET={word(rng)}", attach("done", [made]))

    return act


@pytest.mark.parametrize("share", [1.0, 0.5])
def test_a_deployed_rule_stays_with_its_evidence_and_its_code(folder, share):
    folder.mine(TEST)
    before = folder.file.read_text()
    said = folder.mine(deployed(folder.rules[0].rule.id, share))
    assert folder.file.read_text() == before and "make test" in folder.code
    assert "kept 1 rule, added 0" in said and "(kept, deployed in these runs)" in said


def test_a_rule_that_never_triggers_in_the_new_runs_keeps_its_examples(folder):
    folder.mine(TEST)
    folder.mine(STATUS)
    examples = folder.file.with_name("test_tokentax_rules.py").read_text()
    assert "make test" in examples and "git status" in examples


def test_new_rules_are_added_after_the_owners_text_and_the_code_has_all(folder):
    folder.mine(TEST)
    edited = folder.edit("enabled: true", "enabled: yes  # Ann reviewed this.")
    said = folder.mine(STATUS)
    assert folder.file.read_text().startswith(edited)
    assert folder.commands() == ["git status", "make test"]
    assert "git status" in folder.code and "make test" in folder.code
    assert "kept 1 rule, added 1 and refreshed the evidence of 0" in said and "(added)" in said
    assert "predicted to save 40 calls" in said


def test_only_the_evidence_of_a_rule_that_is_mined_again_changes(folder):
    folder.mine(TEST)
    folder.edit("id: make-test-", "id: mine-")
    folder.edit("effect: safe", "effect: read")
    [before] = folder.rules
    assert "(kept, evidence refreshed)" in folder.mine(TEST, runs=30)
    [after] = folder.rules
    assert (after.rule, after.evidence.runs, after.evidence.saved_calls) == (before.rule, 30, 30)


@pytest.mark.parametrize(("first", "second"), [(TEST, TEST), (TEST, only_if_it_builds), (only_if_it_builds, TEST)])
def test_a_rule_that_is_off_does_not_come_back_under_any_id(folder, first, second):
    folder.mine(first)
    folder.edit("enabled: true", "enabled: false")
    folder.mine(second)
    assert (len(folder.rules), folder.commands()) == (1, [])
    assert "make test" not in folder.code


def test_a_broader_rule_may_not_do_even_a_little_of_the_work_of_one_that_is_off(folder):
    def whether_it_builds_or_not(script, rng, number):
        script.sh(f"make build TARGET={word(rng)}", code=2 if number % 4 else 0).sh("make test")

    folder.mine(only_if_it_builds)
    folder.edit("enabled: true", "enabled: false")
    assert "was not added" in folder.mine(whether_it_builds_or_not)
    assert folder.commands() == []


def test_a_longer_chain_adds_only_its_new_link_and_predicts_what_verify_finds(folder):
    folder.mine(TEST)
    said = folder.mine(TEST_AND_LINT)
    assert folder.commands() == ["make lint", "make test"]
    assert "predicted to save 40 calls" in said and "that does not repeat make-test-" in said
    verified = json.loads(tokentax("verify", folder.file, *folder.runs(TEST_AND_LINT), "--format", "json").out)
    [lint] = [rule for rule in verified["rules"] if "lint" in rule["id"]]
    assert lint["predicted"] == pytest.approx(lint["savings"])
    before = folder.file.read_text()
    folder.mine(TEST_AND_LINT)
    assert folder.file.read_text() == before


def test_a_part_of_a_kept_chain_is_not_added(folder):
    folder.mine(TEST_AND_LINT)
    assert "was not added, since it repeats" in folder.mine(TEST)
    assert len(folder.rules) == 1


@pytest.mark.parametrize(
    ("command", "act", "added"),
    [
        ("make test -j8", TEST, []),
        ("make test -j8", only_if_it_builds, []),
        ("make check", TEST_AND_LINT, ["make lint"]),
    ],
)
def test_a_link_that_the_owner_changed_is_not_added_again_as_it_was(folder, command, act, added):
    folder.mine(TEST)
    edited = folder.edit("command: make test", f"command: {command}")
    folder.mine(act, runs=30)
    assert folder.file.read_text().startswith(edited)
    assert folder.commands() == [command, *added]


def test_calls_that_a_kept_rule_makes_after_another_trigger_are_not_predicted_twice(folder):
    def mostly_otherwise(script, rng, number):
        if number % 4 == 0:
            script.call("get_order", {"q": word(rng)})
        script.call("get_refund", {"q": word(rng)}).call("get_policy", {})

    folder.by_hand(PREFETCH)
    folder.edit("id: by-hand", f"id: {content_id(folder.rules[0].rule.links)}")
    for _ in range(2):
        folder.mine(mostly_otherwise)
        [added] = [stored for stored in folder.rules[1:] if stored.rule.actions()[0].tool == "get_policy"]
        assert added.evidence.saved_calls == 15


PREFETCH = """\
version: 1
rules:
  - {id: by-hand, effect: read, links: {after: get_order, prefetch: true, once: true, do: {tool: get_policy}}}
"""
BY_HAND = """\
version: 1
rules:
- id: by-hand  # No tokentax wrote this.
  effect: safe
  links: {{after: {after}, do: {{tool: bash, args: {{command: {command}}}}}}}
"""


def test_a_file_with_the_first_releases_names_keeps_them(folder):
    text = BY_HAND.format(after="$ make", command="make test")
    folder.by_hand(text)
    assert "repeats by-hand" in folder.mine(steps("make test", first="make V={} build"))
    folder.mine(STATUS)
    assert folder.file.read_text().startswith(text) and load_rules(folder.file).legacy_naming
    assert folder.commands() == ["git status", "make test"]


def test_a_rule_that_the_old_names_would_change_is_not_added(folder):
    def act(script, rng, _):
        script.sh(f"make -j 8 {word(rng)}=1 build").sh(f"cat {word(rng)}").sh(f"make {word(rng)}=1").sh("git status")

    folder.by_hand(BY_HAND.format(after="$ ls", command="pwd"))
    assert "as the first release did" in folder.mine(act)
    assert "git status" not in folder.commands()


def test_a_kept_rule_that_is_on_and_not_harmless_is_warned_of(folder):
    folder.by_hand(BY_HAND.format(after="$ ls", command="git push"))
    assert "warning: rule by-hand" in folder.mine(STATUS)


def test_where_mining_now_disagrees_the_file_stands_and_that_is_said(folder):
    folder.mine(TEST)
    assert "stays on as safe, but in these runs its effect is write" in folder.mine(TEST, "--write", "make test")
    folder.mine(TEST, "--write", "make test", "--force")
    assert "stays off until" in folder.mine(TEST)
    assert folder.commands() == []


def test_the_folders_target_stays_unless_another_is_named(folder):
    folder.mine(TEST, "--target", "claude-code")
    assert "Removed" not in folder.mine(STATUS)
    assert "may be priced for the claude-code target" in folder.mine(STATUS, "--target", "python")
    assert load_rules(folder.file).target == "python" and "make test" in folder.code


def test_a_broken_file_stops_everything_and_force_starts_afresh(folder):
    folder.mine(TEST)
    broken, code = folder.edit("enabled: true", "enabled: perhaps"), folder.code
    assert f"{folder.file}:11: `enabled` must be true or false" in folder.mine(STATUS, status=2)
    assert (folder.file.read_text(), folder.code) == (broken, code)
    folder.mine(STATUS, "--force")
    assert folder.commands() == ["git status"]


def test_edited_code_stops_everything(folder):
    folder.mine(TEST)
    folder.file.with_name("tokentax_rules.py").write_text("# Mine.")
    assert "tokentax_rules.py was edited" in folder.mine(STATUS, status=2)
    assert folder.commands() == ["make test"]
