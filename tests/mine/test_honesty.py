"""What must not be counted."""

import random

import pytest

from tests.synthetic import Script, analyzer_of, build_and_test, scripts_of, word
from tokentax.report.build import build_report
from tokentax.report.plan.phrases import GUESSED, cautions
from tokentax.rules.describe import describe


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("arguments", ["fresh", "few", "none"])
def test_random_runs_save_nothing(tmp_path, seed, arguments):
    def act(run, rng, _):
        for _ in range(rng.randrange(4, 12)):
            args = {"fresh": {"id": word(rng)}, "few": {"id": rng.choice("abcd")}, "none": {}}[arguments]
            noise = {name: rng.choice(["red", "green", "blue"]) for name in "abcdefghijkl"}
            run.call(rng.choice(["get_elm", "get_oak", "get_ash", "get_fir", "get_yew"]), args, noise)

    analyzer = analyzer_of(tmp_path, scripts_of(act, 40, seed))
    assert (analyzer.savings.calls, analyzer.savings.usd) == (0, 0)


def test_retries_of_one_task_are_not_independent_evidence(tmp_path):
    rng = random.Random(0)
    others = scripts_of(lambda run, rng, _: run.sh(f"grep -rn {word(rng)} src"), 10)
    retries = [Script("Fix the build.").sh(f"make build X={word(rng)}").sh("make test").reply() for _ in range(30)]
    assert analyzer_of(tmp_path, others + retries).findings == []


def test_a_job_with_one_prompt_is_validated_by_run_and_says_so(tmp_path):
    rng = random.Random(0)
    nights = [Script("Nightly build.").sh(f"make build X={word(rng)}").sh("make test").reply() for _ in range(10)]
    report = build_report(analyzer_of(tmp_path, nights))
    assert (report.savings.calls, report.rules[0].tasks, report.agents[0].validation) == (10, 1, "run")
    assert any("for those tasks only" in note for note in report.notes)


def test_task_from_groups_runs_by_path(tmp_path):
    scripts = scripts_of(build_and_test, 30)
    assert analyzer_of(tmp_path, scripts, task_from=r"run-0(\d)").agents[0].tasks == 3


def test_too_few_runs_say_how_many_more(tmp_path):
    analyzer = analyzer_of(tmp_path, scripts_of(build_and_test, 2))
    assert (analyzer.findings, analyzer.agents[0].runs_needed) == ([], 3)


def test_a_rule_needs_the_minimum_of_tasks(tmp_path):
    def act(run, rng, number):
        run.sh(f"make build X={word(rng)}").sh("make test") if number < 4 else run.sh(f"grep {word(rng)} src")

    assert analyzer_of(tmp_path, scripts_of(act, 30)).findings == []
    assert analyzer_of(tmp_path, scripts_of(act, 30), min_tasks=3).findings != []


def test_an_argument_that_only_appears_later_is_no_source(tmp_path):
    def act(run, rng, _):
        key = word(rng)
        run.call("find_otter", {"q": word(rng)}).call("get_pen", {"pen": key}, {"pen": key}).reply("Right?")
        run.user(f"Yes, pen {key}.")

    assert analyzer_of(tmp_path, scripts_of(act)).findings == []


def test_a_guard_cannot_use_the_result_of_the_action_that_it_guards(tmp_path):
    def act(run, rng, _):
        run.call("find_otter", {"q": word(rng)})
        run.sh("make test", "wanted") if rng.random() < 0.5 else run.call("ring_bell", {"tune": word(rng)}, "other")

    assert analyzer_of(tmp_path, scripts_of(act, 60)).findings == []


def _always_writes(run, rng, _):
    pen = word(rng)
    run.call("find_otter", {"q": word(rng)}, {"pen": pen}).call("delete_pen", {"pen": pen})


def test_a_write_is_listed_for_review_and_counted_only_if_marked_safe(tmp_path):
    analyzer = analyzer_of(tmp_path, scripts_of(_always_writes))
    (finding,) = analyzer.findings
    assert (finding.counted, finding.rule.effect, finding.score.savings.calls) == (False, "write", 20)
    assert analyzer.savings.calls == 0
    assert analyzer_of(tmp_path, scripts_of(_always_writes), safe=("delete_*",)).savings.calls == 20


def test_a_read_marked_as_a_write_is_not_counted(tmp_path):
    assert analyzer_of(tmp_path, scripts_of(build_and_test, 30), write=("make test",)).savings.calls == 0


@pytest.mark.parametrize("safe", [(), ("update_den",)])
def test_a_write_makes_a_fetch_stale_even_if_marked_safe(tmp_path, safe):
    def act(run, rng, _):
        pups = [word(rng) for _ in range(4)]
        run.call("list_pups", {"den": word(rng)}, pups).call("update_den", {"to": word(rng)})
        run.reply("Updated.").user("Go on.").call("get_fact", {"topic": word(rng)})
        run.call("update_den", {"to": word(rng)}).call(f"get_{word(rng)}", {})
        for pup in pups[:2]:
            run.call("get_pup", {"tag": pup})

    analyzer = analyzer_of(tmp_path, scripts_of(act), safe=safe)
    assert not any("list_pups" in link.after for finding in analyzer.findings for link in finding.rule.links)


def test_fetching_everything_is_no_rule(tmp_path):
    def act(run, rng, _):
        pups = [word(rng) for _ in range(6)]
        run.call("list_pups", {"den": word(rng)}, pups).call("get_pup", {"tag": rng.choice(pups)}, tokens=1)

    assert analyzer_of(tmp_path, scripts_of(act, 40)).findings == []


def test_a_fetch_that_costs_more_than_it_saves_is_not_chosen(tmp_path):
    def act(run, rng, _):
        pup = word(rng)
        run.call("find_pup", {"q": word(rng)}, {"tag": pup})
        for _ in range(4):
            run.reply("And?").user("More.")
        run.call(f"get_{word(rng)}", {}).call("get_pup", {"tag": pup}, tokens=20_000)

    assert analyzer_of(tmp_path, scripts_of(act)).findings == []


@pytest.mark.parametrize(
    "follow",
    [
        lambda run, key: run.call("get_vault", {"api_key": key}),
        lambda run, key: run.sh(f"curl -H 'Authorization: Bearer {key}' https://zoo.example/health"),
    ],
)
def test_a_secret_never_becomes_a_constant(tmp_path, follow):
    key = "sk-" + "Zq8fK2mXw7Lr4Tn9Bv3Yc6Hd1Js5Pa0G"
    analyzer = analyzer_of(tmp_path, scripts_of(lambda run, rng, _: follow(run.call("feed", {"food": word(rng)}), key)))
    assert [describe(finding.rule) for finding in analyzer.findings] == []


def test_a_command_is_never_taken_from_a_result(tmp_path):
    def act(run, rng, _):
        command = f"cat {word(rng)}.txt; ls"
        run.call("get_hint", {"q": word(rng)}, {"next": command}).sh(command)

    analyzer = analyzer_of(tmp_path, scripts_of(act))
    assert all("cat {" in describe(finding.rule) for finding in analyzer.findings)


def test_evidence_from_failed_runs_gets_a_warning(tmp_path):
    (failing,) = analyzer_of(tmp_path, scripts_of(build_and_test, 30, success=False)).findings
    (passing,) = analyzer_of(tmp_path, scripts_of(build_and_test, 30, success=True)).findings
    assert "20 of the 20 runs" in failing.warnings[0]
    assert passing.warnings == []


def test_a_large_agent_is_sampled_and_still_priced_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("tokentax.mine.thresholds.Thresholds.SAMPLE_CALLS", 60)
    report = build_report(analyzer_of(tmp_path, scripts_of(build_and_test, 90)))
    assert (report.savings.calls, report.agents[0].sampled_calls) == (60, 60)
    assert any("sample of 60 calls" in note for note in report.notes)


@pytest.mark.parametrize(
    "args",
    [
        {"argv": ["pytest", "--db-password", "Tr0ub4dor3x"]},
        {"argv": ["curl", "-u", "bob:Tr0ub4dor3x"]},
        {"password": {"value": "Tr0ub4dor3x"}},
        {"headers": [{"name": "X-Api-Key", "value": "Tr0ub4dor3x"}]},
    ],
)
def test_a_secret_is_known_by_what_stands_around_it(tmp_path, args):
    scripts = scripts_of(lambda run, rng, _: run.call("feed", {"food": word(rng)}).call("get_vault", args))
    assert analyzer_of(tmp_path, scripts).findings == []


def test_retries_are_not_agents_of_their_own_when_the_prompt_quotes_the_task(tmp_path):
    rng = random.Random(0)
    tasks = [(" ".join(word(rng) for _ in range(8)), word(rng)) for _ in range(8)]
    scripts = [
        Script("Go.", system=system, task_id=key).call("get_part", {"q": key}).reply()
        for system, key in tasks
        for _ in range(5)
    ]
    analyzer = analyzer_of(tmp_path, scripts)
    assert (len(analyzer.agents), analyzer.savings.calls) == (1, 0)


def test_a_read_is_not_fetched_before_the_wait_for_it(tmp_path):
    def act(run, rng, _):
        job = word(rng)
        run.call("start_job", {"q": word(rng)}, {"job": job}).sh(f"sleep {rng.randrange(999)}")
        run.call("get_job", {"id": job})

    assert all(finding.rule.kind != "prefetch" for finding in analyzer_of(tmp_path, scripts_of(act)).findings)


def test_a_report_is_not_read_before_the_tests_write_it(tmp_path):
    def act(run, rng, _):
        run.sh("git status").sh(f"pytest -k {word(rng)} --junitxml=out.xml").sh("cat out.xml")

    sentences = [describe(finding.rule) for finding in analyzer_of(tmp_path, scripts_of(act)).findings]
    assert "After `pytest` exits 0, run `cat out.xml`." in sentences


def test_a_write_that_only_a_held_out_task_shows_is_not_counted(tmp_path):
    def act(run, rng, number):
        command = f"curl {'-X POST ' * (number == 0)}https://zoo.example/{word(rng)}"
        run.sh(f"make build X={word(rng)}").sh("make test").sh(command, "no route", code=7).sh(command)

    analyzer = analyzer_of(tmp_path, scripts_of(act))
    assert analyzer.savings.calls == 20  # `make test`, and no retry: the next command to be repeated may be a POST.
    assert not any("repeat it" in describe(finding.rule) for finding in analyzer.findings if finding.counted)


def test_a_rule_that_repeats_any_command_needs_review(tmp_path):
    def act(run, rng, _):
        command = " ".join(["ls", *(word(rng) for _ in range(rng.randrange(6, 30)))])
        run.sh(command, "busy", code=7).sh(command)

    (finding,) = analyzer_of(tmp_path, scripts_of(act)).findings
    assert (describe(finding.rule), finding.rule.effect) == ("After `ls` fails, repeat it.", "unknown")


def test_an_exit_code_that_is_a_pipes_gets_a_warning(tmp_path):
    scripts = scripts_of(lambda run, rng, _: run.sh(f"make build X={word(rng)} | tail").sh("make test"))
    (finding,) = analyzer_of(tmp_path, scripts).findings
    assert "In 20 of 20 fires the exit code was a later command's" in finding.warnings[0]


def test_the_report_says_when_an_effect_is_only_a_guess(tmp_path):
    scripts = scripts_of(lambda run, rng, _: run.call("feed", {"food": word(rng)}).call("get_tally", {}))
    guessed = build_report(analyzer_of(tmp_path, scripts))
    assert guessed.rules[0].effect_guessed
    assert "only a guess" in guessed.rules[0].answers.cheap_to_undo
    assert GUESSED in cautions(guessed)
    assert GUESSED not in cautions(build_report(analyzer_of(tmp_path, scripts, read=("get_tally",))))
    assert GUESSED not in cautions(build_report(analyzer_of(tmp_path / "shell", scripts_of(build_and_test, 30))))


def test_a_compaction_is_not_the_start_of_a_run(tmp_path):
    def act(run, rng, _):
        run.sh("git status").sh(f"cat {word(rng)}", tokens=50_000).sh(f"cat {word(rng)}")
        run.size = 3000
        run.sh(f"cat {word(rng)}")

    assert analyzer_of(tmp_path, scripts_of(act)).savings.calls == 20


@pytest.mark.parametrize(
    "act",
    [
        lambda run, rng, _: run.sh('" " x').sh("make test"),
        lambda run, rng, _: run.call("find", {}, f'{{"\\ud83d": "{(key := word(rng))}"}}').call("get", {"id": key}),
    ],
    ids=["a blank program", "half a surrogate in a key"],
)
def test_odd_steps_are_mined_without_harm(tmp_path, act):
    assert build_report(analyzer_of(tmp_path, scripts_of(act))).savings.calls <= 40


def test_a_process_that_is_still_running_is_not_said_to_exit_0(tmp_path):
    def act(run, rng, number):
        command = f"make build X={word(rng)}"
        if number % 2:
            run.sh(command).sh("make test")
        else:
            session = rng.randrange(10_000, 99_999)
            run.call("bash", {"command": command}, f"Process running with session ID {session}")
            run.call("write_stdin", {"session_id": session})

    sentences = sorted(describe(finding.rule) for finding in analyzer_of(tmp_path, scripts_of(act)).findings)
    assert sentences[0] == "After `make build` exits 0, run `make test`."
    assert sentences[1].startswith("After `make build`, if it is still running, call `write_stdin(session_id=X)`")
