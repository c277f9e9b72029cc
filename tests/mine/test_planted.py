"""Rules planted in generated runs, under names that the miner has never seen, are recovered."""

import json

import pytest

from tests.synthetic import Script, analyzer_of, build_and_test, scripts_of, word
from tokentax.rules.describe import describe, shape_of


@pytest.fixture
def only_rule(tmp_path):
    def mine(act, runs=20, **settings):
        analyzer = analyzer_of(tmp_path, scripts_of(act, runs), **settings)
        assert len(analyzer.findings) == 1, [describe(finding.rule) for finding in analyzer.findings]
        rule = analyzer.findings[0].rule
        return describe(rule), rule.kind, shape_of(rule), analyzer.savings.calls

    return mine


def test_a_guard_on_the_exit_code(only_rule):
    assert only_rule(build_and_test, 30) == ("After `make build` exits 0, run `make test`.", "fixed", "sequence", 20)


def test_a_path_into_a_json_result(only_rule):
    def act(run, rng, _):
        keeper = word(rng)
        run.call("find_otter", {"q": word(rng)}, {"otter": {"keeper": keeper}}).call("get_keeper", {"id": keeper})

    sentence = "After `find_otter` succeeds, call `get_keeper(id=result.otter.keeper)`."
    assert only_rule(act) == (sentence, "fixed", "pipe", 20)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: f"Found one:\n```json\n{json.dumps(data)}\n```",
        lambda data: {"content": [{"type": "text", "text": json.dumps(data)}], "isError": False},
        lambda data: [{"type": "text", "text": json.dumps(data)}],
        lambda data: {"body": json.dumps(data)},
    ],
    ids=["in text", "MCP result", "MCP blocks", "in a string"],
)
def test_json_inside_something_else(only_rule, wrap):
    def act(run, rng, _):
        number = rng.randrange(10**6)
        run.call("find_otter", {"q": word(rng)}, wrap({"pen": number})).call("get_pen", {"pen": number})

    assert only_rule(act)[1:] == ("fixed", "pipe", 20)


@pytest.mark.parametrize("index", [0, 1, -1])
def test_one_item_of_a_list(only_rule, index):
    def act(run, rng, _):
        pups = [word(rng) for _ in range(rng.randrange(3, 7))]
        run.call("list_pups", {"den": word(rng)}, pups).call("get_pup", {"tag": pups[index]})

    assert only_rule(act)[::3] == (f"After `list_pups` succeeds, call `get_pup(tag=result[{index}])`.", 20)


def test_an_unknown_program_whose_operand_looks_like_a_subcommand(only_rule):
    def act(run, rng, _):
        run.sh(f"zorpctl {word(rng)}").sh("git status")

    assert only_rule(act)[::3] == ("After `zorpctl` exits 0, run `git status`.", 20)


def test_an_unknown_program_with_a_real_subcommand(only_rule):
    def act(run, rng, _):
        run.sh(f"zorpctl sync {word(rng)}").sh("git status")

    assert only_rule(act)[::3] == ("After `zorpctl sync` exits 0, run `git status`.", 20)


def test_an_earlier_argument_and_a_constant(only_rule):
    def act(run, rng, _):
        pen = word(rng)
        run.call("open_pen", {"pen": pen}).call("get_gate", {"where": {"pen": pen, "side": "north"}})

    sentence = 'After `open_pen` succeeds, call `get_gate(where={pen: args.pen, side: "north"})`.'
    assert only_rule(act) == (sentence, "fixed", "sequence", 20)


def test_a_value_from_a_step_before_the_trigger(only_rule):
    def act(run, rng, _):
        zoo = word(rng)
        run.call("enter_zoo", {"q": word(rng)}, {"zoo": zoo}).call("feed", {"food": word(rng)})
        run.call("get_tally", {"zoo": zoo})

    assert only_rule(act)[::3] == ("After `feed` succeeds, call `get_tally(zoo=enter_zoo.result.zoo)`.", 20)


def test_a_value_in_plain_text(only_rule):
    def act(run, rng, _):
        ticket = f"TK-{rng.randrange(1, 10**5)}"
        run.call("file_report", {"about": word(rng)}, f"Filed {word(rng)} as {ticket}, thank you.")
        run.call("get_report", {"id": ticket})

    sentence, *rest = only_rule(act)
    assert r"TK-\d+" in sentence
    assert rest == ["fixed", "pipe", 20]


def test_a_value_in_the_users_message(only_rule):
    def act(run, rng, _):
        address = f"{word(rng)}@{word(rng)}.example"
        run.reply("Who are you?").user(f"I am {address}, as ever.").call("lookup_patron", {"mail": address})

    sentence = "When the user writes, call `lookup_patron(mail=X)`, where `X` is the e-mail address in the message."
    assert only_rule(act) == (sentence, "fixed", "pipe", 20)


def test_a_template_in_a_shell_command(only_rule):
    def act(run, rng, _):
        path = f"{word(rng)}/{word(rng)}.py"
        run.call("write_file", {"path": path, "text": word(rng)}).sh(f"python {path}")

    sentence = "After `write_file` succeeds, run `python {args.path}`."
    assert only_rule(act, safe=("python",)) == (sentence, "fixed", "sequence", 20)


def test_a_template_from_an_earlier_command(only_rule):
    def act(run, rng, _):
        path = f"{word(rng)}_{rng.randrange(99)}.py"
        run.sh(f"cat > {path} <<'EOF'\nprint('{word(rng)}')\nEOF").sh(f"python {path}")

    assert only_rule(act, safe=("python",))[1:] == ("fixed", "sequence", 20)


def test_a_template_in_a_url(only_rule):
    def act(run, rng, _):
        pen = rng.randrange(10**6)
        run.call("find_otter", {"q": word(rng)}, {"pen": pen}).call("fetch", {"url": f"https://zoo.example/pens/{pen}"})

    assert '"https://zoo.example/pens/{result.pen}"' in only_rule(act)[0]


@pytest.mark.parametrize(
    ("yes", "no", "guard"),
    [
        ({"state": "asleep"}, {"state": "awake"}, '`result.state` is `"asleep"`'),
        ({"hits": [1]}, {"hits": []}, "`result.hits` is not empty"),
        ("a burrow", "No matches found", "the result is not empty"),
        ("HTTP/1.1 202 Accepted", "HTTP/1.1 200 OK", "the HTTP status is 202"),
        ("looked\nburrow is occupied", "looked\nburrow is vacant", "a line starts with `burrow is occupied`"),
    ],
)
def test_guards_from_the_result(only_rule, yes, no, guard):
    def act(run, rng, number):
        pen = word(rng)
        run.call("probe_pen", {"pen": pen}, yes if number % 2 else no)
        run.call(*(("get_camera", {"pen": pen}) if number % 2 else ("ring_bell", {"tune": word(rng)})))

    sentence = f"After `probe_pen` succeeds and {guard}, call `get_camera(pen=args.pen)`."
    assert only_rule(act, 40) == (sentence, "fixed", "sequence", 20)


def test_the_last_two_actions_as_the_trigger(only_rule):
    def act(run, rng, number):
        run.call("wake" if number % 2 else "soothe", {"who": word(rng)}).call("feed", {"food": word(rng)})
        run.call(*(("get_scale", {}) if number % 2 else ("ring_bell", {"tune": word(rng)})))

    assert only_rule(act, 40)[::3] == ("After `feed` succeeds and the step before was `wake`, call `get_scale()`.", 20)


def test_parallel_calls_are_one_rule(only_rule):
    def act(run, rng, _):
        otter = word(rng)
        run.call("find_otter", {"q": word(rng)}, {"id": otter})
        run.parallel(("get_diet", {"id": otter}, "fish"), ("get_weight", {"id": otter}, "9 kg"))

    sentence = "After `find_otter` succeeds, call `get_diet(id=result.id)` and call `get_weight(id=result.id)`."
    assert only_rule(act) == (sentence, "fixed", "gather", 20)


def test_a_call_stays_if_one_of_its_actions_is_a_decision(tmp_path):
    def act(run, rng, _):
        otter = word(rng)
        run.call("find_otter", {"q": word(rng)}, {"id": otter})
        run.parallel(("get_diet", {"id": otter}, "fish"), ("get_fact", {"topic": word(rng)}, "hm"))

    assert analyzer_of(tmp_path, scripts_of(act)).findings == []


def test_a_chain_is_one_rule(only_rule):
    def act(run, rng, _):
        run.sh(f"make build TARGET={word(rng)}").sh("make test").sh("make lint")

    sentence = "After `make build` exits 0, run `make test`; after `make test` exits 0, run `make lint`."
    assert only_rule(act) == (sentence, "fixed", "sequence", 40)


def test_each_item_of_a_list_in_any_order(only_rule):
    def act(run, rng, _):
        pups = [word(rng) for _ in range(3)]
        run.call("list_pups", {"den": word(rng)}, {"pups": [{"tag": pup} for pup in pups]})
        run.reply("Shall I go on?").user("Yes.")
        for pup in rng.sample(pups, 3):
            run.call("get_pup", {"tag": pup})

    sentence = "After `list_pups` succeeds, fetch `get_pup(tag=item.tag)` for each item of `result.pups`."
    assert only_rule(act) == (sentence, "prefetch", "for_each", 60)


def test_only_the_items_that_match(only_rule):
    def act(run, rng, _):
        pups = [{"tag": word(rng), "ill": number < 2} for number in rng.sample(range(7), 7)]
        run.call("list_pups", {"den": word(rng)}, pups)
        for pup in pups:
            if pup["ill"]:
                run.call("get_chart", {"tag": pup["tag"]})

    sentence, *rest = only_rule(act)
    assert sentence.endswith("for each item of the result where `item.ill` is `true`.")
    assert rest == ["prefetch", "for_each", 40]


def test_a_likely_rule_is_charged_for_its_misses(tmp_path):
    def act(run, rng, number):
        run.sh(f"make build TARGET={word(rng)}")
        run.sh("make test", tokens=500) if number else run.sh(f"grep -rn {word(rng)} src")

    analyzer = analyzer_of(tmp_path, scripts_of(act, 40))
    (finding,) = analyzer.findings
    assert (finding.rule.kind, finding.score.fired, finding.score.hits) == ("likely", 40, 39)
    # A hit saves a prompt of 3,160 and a reply of 60 in the next. The miss adds 500 tokens to two prompts.
    assert analyzer.savings.input_tokens == 39 * 3220 - 2 * 500
    assert analyzer_of(tmp_path, scripts_of(act, 40), fixed_only=True).findings == []
    assert analyzer_of(tmp_path, scripts_of(act, 40), min_precision=0.99).savings.calls == 0


def test_polling_a_running_process(tmp_path):
    def act(run, rng, _):
        session = rng.randrange(1000, 99999)
        running = f"Wall time: 1.0 seconds\nProcess running with session ID {session}\nOutput:\n"
        run.call("exec_command", {"cmd": f"pytest {word(rng)}"}, running)
        poll = {"session_id": session, "chars": "", "yield_time_ms": rng.choice([1000, 5000])}
        for _ in range(rng.randrange(1, 4)):
            run.call("write_stdin", poll, running)
        run.call("write_stdin", poll, "Wall time: 0.2 seconds\nProcess exited with code 0\nOutput:\nok")

    scripts = scripts_of(act)
    analyzer = analyzer_of(tmp_path, scripts)
    assert analyzer.savings.calls == sum(len(script.lines) - 2 for script in scripts)
    assert "try_and_check" in {shape_of(finding.rule) for finding in analyzer.findings}


def test_sleep_and_check_again(tmp_path):
    def act(run, rng, _):
        job = {"job": word(rng)}
        for _ in range(rng.randrange(1, 4)):
            run.call("get_job", job, {"state": "running"}).sh("sleep 30", "")
        run.call("get_job", job, {"state": "done"})

    scripts = scripts_of(act)
    analyzer = analyzer_of(tmp_path, scripts)
    (finding,) = analyzer.findings
    assert shape_of(finding.rule) == "try_and_check"
    assert all(1 < link.limit <= 25 for link in finding.rule.links)
    assert analyzer.savings.calls == sum(len(script.lines) - 2 for script in scripts)


def test_a_retry_after_a_transient_error_stops_where_the_model_did(only_rule):
    def act(run, rng, number):
        request = {"q": word(rng)}
        if number % 4 == 0:
            run.call("search_tides", request, "Error: HTTP 404 no such coast")
            return
        for _ in range(number % 4):
            run.call("search_tides", request, "Error: HTTP 503 try again")
        run.call("search_tides", request, "high at noon" if number % 4 < 3 else "Error: HTTP 503 try again")

    sentence = "After `search_tides` fails and the HTTP status is 503, repeat it, up to 3 times."
    assert only_rule(act, 40) == (sentence, "fixed", "try_and_check", 60)


def test_a_read_that_opens_every_run(only_rule):
    def act(run, rng, _):
        run.call("get_house_rules", {}).call("feed", {"food": word(rng)})

    assert only_rule(act)[::3] == ("At the start of a run, call `get_house_rules()`.", 20)


def test_checks_that_most_runs_make_in_some_order(tmp_path):
    def act(run, rng, _):
        for tool in rng.sample(["check_pump", "check_valve", "check_filter"], 3):
            if rng.random() < 0.8:
                run.call(tool, {}, tokens=30)
        run.call("replace_part", {"part": word(rng)})

    scripts = scripts_of(act, 80)
    assert analyzer_of(tmp_path, scripts).savings.calls == sum(len(script.lines) - 2 for script in scripts)


def test_agents_with_the_same_tools_and_other_prompts_are_mined_apart(tmp_path):
    def agent(system, follow_up, seed):
        return scripts_of(
            lambda run, rng, _: run.sh(f"make build X={word(rng)}").sh(follow_up), 10, seed, system=system
        )

    scripts = agent("You keep the tests green.", "make test", 1) + agent(
        "Tidy the style of a code base.", "make lint", 2
    )
    analyzer = analyzer_of(tmp_path, scripts)
    assert len({finding.agent for finding in analyzer.findings}) == 2
    assert analyzer.savings.calls == 20


def test_a_prompt_that_quotes_its_task_is_still_one_agent(tmp_path):
    scripts = [
        Script("Go.", system=" ".join(f"{'abcdefghij'[number]}{letter}" for letter in "pqrstu"), task_id=number)
        .sh(f"make build N={number * 37}")
        .sh("make test")
        .reply()
        for number in range(10)
    ]
    assert analyzer_of(tmp_path, scripts).savings.calls == 10


def test_ids_are_the_same_on_other_data(tmp_path):
    one = analyzer_of(tmp_path / "one", scripts_of(build_and_test, 30, seed=1))
    other = analyzer_of(tmp_path / "other", scripts_of(lambda run, rng, _: build_and_test(run, rng, 0), 9, seed=2))
    assert [finding.rule.id for finding in one.findings] == [finding.rule.id for finding in other.findings] != []
