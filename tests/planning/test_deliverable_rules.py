"""Which of the mined rules a plan counts on each harness. The runs are synthetic."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.synthetic import analyzer_of, build_and_test, scripts_of, word
from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.engine.sources import Const, Fields
from tokentax.export import load_target
from tokentax.export.evidence import collect_rules, verify_as_run
from tokentax.harnesses import Harness
from tokentax.harnesses.apis import OwnAgent
from tokentax.harnesses.claude_code import ClaudeCode
from tokentax.harnesses.codex import Codex
from tokentax.mine.findings import REMAINDER
from tokentax.mine.index import Index
from tokentax.mine.remainder import Remainder
from tokentax.mine.validate import evaluate
from tokentax.planning.rules import deliverable_rules
from tokentax.replay import Savings, savings


def deliver(analyzer, harness, found=None):
    bill = analyzer.traces.bill
    deliverable = deliverable_rules(found or analyzer.agents[0], harness, bill)
    return deliverable, sum((savings(run, edits, bill) for run, edits in deliverable.edits.items()), Savings())


def build_test_and_read(script, rng, number):
    """A hook can run the second step and not the third. In every fourth run, a pipe hides how the build went."""
    if number % 5 == 4:
        script.sh(f"make build TARGET={word(rng)}", "error: missing symbol", code=2).sh(f"grep -rn {word(rng)} src")
        return
    pipe = " | tail" if number % 4 == 0 else ""
    script.sh(f"make build TARGET={word(rng)}{pipe}", "compiled").sh("make test", "all passed")
    script.call("read_file", {"path": "report.txt"}, word(rng))


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return analyzer_of(tmp_path_factory.mktemp("chain"), scripts_of(build_test_and_read, runs=40))


def test_an_agent_of_ones_own_gets_the_held_out_outcomes_as_they_are(chain):
    deliverable, saved = deliver(chain, OwnAgent())
    assert saved.calls == 2 * 32
    assert saved.usd == pytest.approx(chain.savings.usd)
    assert all(edits is chain.outcomes[run.id].edits for run, edits in deliverable.edits.items())


def test_a_hook_saves_only_its_own_links_and_nothing_after_a_hidden_exit_code(chain):
    # Of the 32 builds that pass, 8 are piped.
    assert deliver(chain, ClaudeCode())[1].calls == 32 - 8


@pytest.mark.parametrize("harness", [OwnAgent(), ClaudeCode(), Codex()], ids=lambda harness: harness.rules_target)
def test_the_plan_agrees_with_the_target(chain, harness):
    target = load_target(harness.rules_target)
    file = collect_rules(chain, harness.rules_target)
    deliverable, saved = deliver(chain, harness)
    assert deliverable.left_out == dict(target.export(file, Path()).unsupported)
    assert {*deliverable.ids, *deliverable.left_out} == {stored.rule.id for stored in file.enabled}
    checks = [check for check in verify_as_run(target, file, chain.traces).checks if check.stored.enabled]
    assert saved.usd == pytest.approx(sum(check.score.savings.usd for check in checks))


def test_a_harness_with_no_target_gets_no_rules(chain):
    deliverable, _ = deliver(chain, Harness())
    assert (deliverable.ids, deliverable.edits) == ((), {})
    assert set(deliverable.left_out.values()) == {"no target runs rules in your harness"}


@pytest.mark.parametrize(("command", "loses"), [("git status", False), ("git log", True)])
def test_the_remainder_counts_only_if_it_loses(tmp_path, command, loses):
    def act(script, rng, number):
        build_and_test(script, rng, number)
        if number == 0:
            script.sh("git status", "clean")

    analyzer = analyzer_of(tmp_path, scripts_of(act))
    [found] = analyzer.agents
    [finding] = found.findings
    action = RuleAction("bash", f"$ {command}", Fields((("command", Const(command)),)))
    extra = Rule(REMAINDER, (Link(("$ make test",), (), (action,)),), effect="read")
    first = found.agent.runs[:1]
    index = Index(first, found.units, analyzer.traces.bill)
    outcomes = evaluate([finding.rule, extra], first, index, forged=False)
    own, rest = outcomes[0].scores[finding.rule.id], outcomes[0].scores[REMAINDER]
    assert (rest.savings.usd < 0) == loses

    alone = evaluate([finding.rule], first, index, forged=False)
    _, saved = deliver(
        analyzer, OwnAgent(), replace(found, outcomes=alone, remainder=Remainder(rest.savings, outcomes))
    )
    assert saved.usd == pytest.approx(own.savings.usd + min(0, rest.savings.usd))
