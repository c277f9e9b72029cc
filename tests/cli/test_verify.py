import json

import pytest

from tests.cli.test_rules import mine, tokentax
from tests.synthetic import build_and_test, scripts_of, word, write
from tokentax import export
from tokentax.engine.attach import Attached, attach
from tokentax.rules.file import load_rules

SAVED_A_RUN = {"calls": 1, "input_tokens": 4620, "output_tokens": 60, "usd": 0.00522}


@pytest.fixture
def rules(tmp_path):
    mine(tmp_path / "mined", scripts_of(build_and_test))
    return tmp_path / "mined/out/rules.yaml"


@pytest.fixture
def verify(rules, tmp_path):
    def run(scripts, *options, text=False):
        runs, prices = write(tmp_path, scripts)
        result = tokentax("verify", rules, runs, "--prices", prices, *options, "--format", "text" if text else "json")
        return result if text else json.loads(result.stdout)

    return run


def times(count, **changes):
    return pytest.approx({key: count * value for key, value in (SAVED_A_RUN | changes).items()})


def build(script, rng, output="compiled", tokens=1500):
    return script.sh(f"make build TARGET={word(rng)}", output, tokens=tokens)


def missing(misses):
    return scripts_of(lambda script, rng, n: build(script, rng).sh("make lint" if n < misses else "make test"), seed=1)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_it_reports_in_the_shapes_of_analyze(verify, tmp_path):
    report = verify(scripts_of(build_and_test, runs=30, seed=1))
    [rule] = report["rules"]
    assert report["savings"] == rule["savings"] == times(20)
    assert (rule["held_out"]["fired"], rule["held_out"]["hits"], rule["misses"], rule["status"]) == (20, 20, 0, "holds")
    assert rule["predicted"] == times(21)
    assert report["realised"] is None
    words = ("analyze", tmp_path / "runs", "--prices", tmp_path / "prices.yaml", "--format", "json")
    analysis = json.loads(tokentax(*words).stdout)
    assert all(report[key] == analysis[key] for key in ("schema_version", "totals", "savings", "diagnostics"))
    assert set(analysis["rules"][0]) < set(rule)


def test_a_target_that_forges_turns_saves_less(verify, monkeypatch):
    monkeypatch.setitem(export.TARGETS, "forging", "tests.cli.test_rules:FORGING")
    assert verify(scripts_of(build_and_test), "--target", "forging")["savings"]["input_tokens"] == 14 * 4560


def test_a_rule_that_is_off_is_shown_apart_and_never_fails_the_gate(verify, rules):
    edit(rules, "enabled: true", "enabled: false")
    report = verify(missing(10))
    assert (report["savings"]["calls"], report["rules"][0]["savings"]["calls"], report["drifted"]) == (0, 10, [])
    result = verify(missing(10), "--fail-on-drift", text=True)
    assert result.exit_code == 0 and "Off: not counted" in result.stdout


@pytest.mark.parametrize(("misses", "drifted"), [(0, False), (3, False), (8, True), (20, True)])
def test_drift_is_more_than_noise(verify, misses, drifted):
    result = verify(missing(misses), "--fail-on-drift", text=True)
    assert result.exit_code == drifted
    assert f"fired 20, hit {20 - misses}, missed {misses}" in result.stdout
    assert ("Drifted: none" not in result.stdout) == drifted
    assert verify(missing(misses), text=True).exit_code == 0


def test_one_miss_in_one_run_is_no_drift(verify):
    assert verify(missing(1)[:1])["drifted"] == []


def test_rules_that_never_fired_are_named(verify, rules):
    idle = scripts_of(lambda script, rng, _: script.sh("ls"))
    assert verify(idle)["rules"][0]["status"] == "never_fired"
    assert f"Never fired: {load_rules(rules).rules[0].rule.id}" in verify(idle, text=True).stdout


def test_a_rule_is_not_played_on_an_agent_without_its_tools(verify):
    report = verify(scripts_of(lambda script, rng, _: script.call("terminal", {"command": "make build"})))
    assert (report["rules"][0]["status"], report["savings"]["input_tokens"]) == ("not_played", 0)


def test_a_broken_file_and_an_output_that_would_replace_it(verify, rules):
    assert "is the rules file" in str(verify(missing(0), "-o", rules, text=True).exception)
    edit(rules, "version: 1", "version: one")
    assert str(verify(missing(0), text=True).exception).startswith(f"{rules}:5: `version` must be a whole number")


def look_up(between=None, tool="waybill"):
    """The parcel's waybill is always wanted: at once, or after up to two other steps."""

    def act(script, rng, number):
        parcel = word(rng)
        script.call("get_order", {"q": word(rng)}, {"parcel": parcel})
        for _ in range(number % 3 if between else 0):
            script.call(between, {"q": word(rng)}, word(rng))
        script.call(tool, {"parcel": parcel}, word(rng))

    return act


def build_and_run(script, rng, _):
    build(script, rng).sh("./smoke --all")


@pytest.mark.parametrize(
    ("act", "flags"),
    [
        (look_up(), ("--read", "waybill")),
        (look_up(), ("--safe", "waybill")),
        (look_up(tool="update_view"), ("--read", "update_view")),
        (look_up("search_help"), ("--read", "waybill")),
        (look_up("ponder"), ("--read", "waybill", "--read", "ponder")),
        (build_and_run, ("--read", "*smoke*")),
    ],
)
def test_the_flags_that_a_file_was_mined_with_need_not_be_given_again(verify, rules, act, flags):
    mine(rules.parents[1], scripts_of(act, runs=30), "--force", *flags)
    scripts = scripts_of(act, runs=30, seed=1)
    report = verify(scripts)
    assert (report["savings"]["calls"], report["drifted"]) == (30, [])
    assert report == verify(scripts, *flags)


BY_HAND = """\
version: 1
rules:
  - id: by-hand
    effect: {effect}
    links:
      after: get_order
      prefetch: {prefetch}
      do: {{tool: waybill, args: {{parcel: {{from: result, path: parcel}}}}}}
"""


@pytest.mark.parametrize(("effect", "between"), [("safe", None), ("read", "search_help"), ("unknown", "search_help")])
def test_a_reviewed_rule_has_the_files_effect_unless_write_is_given(verify, rules, effect, between):
    rules.write_text(BY_HAND.format(effect=effect, prefetch=str(bool(between)).lower()))
    scripts = scripts_of(look_up(between), runs=30)
    report = verify(scripts)
    assert (report["rules"][0]["held_out"]["hits"], report["drifted"]) == (30, [])
    assert report["savings"] == verify(scripts, "--read", "waybill")["savings"]
    assert verify(scripts, "--write", "waybill")["rules"][0]["held_out"]["hits"] <= 10


def test_a_write_between_a_prefetch_and_its_use_still_makes_it_stale(verify, rules):
    rules.write_text(BY_HAND.format(effect="read", prefetch="true"))
    assert verify(scripts_of(look_up("update_order"), runs=30))["rules"][0]["held_out"]["hits"] == 10


def test_a_hook_does_not_take_the_files_word(verify, rules):
    mine(rules.parents[1], scripts_of(build_and_run), "--force", "--read", "*smoke*")
    assert verify(scripts_of(build_and_run), "--target", "claude-code")["rules"][0]["status"] == "not_played"


def deployed(rules, forged=False, repeat=False):
    """The build's output is 1,500 tokens and the tests' 2,000, at four characters each."""
    rule = load_rules(rules).rules[0].rule.id

    def act(script, rng, number):
        if forged:
            build(script, rng, "c" * 5987).sh("make test", "p" * 7987, tokens=2000)
            script.lines.pop()
            script.messages[-2]["tool_calls"][0]["id"] = script.messages[-1]["tool_call_id"] = f"tokentax_{rule}_1"
        else:
            test = Attached(rule, "bash", {"command": "make test"}, "p" * 7860, exit_code=0)
            build(script, rng, attach("c" * 5987, [test]), tokens=3500)
        if repeat:
            script.sh("make test")

    return scripts_of(act, runs=10, seed=2)


@pytest.mark.parametrize(("forged", "input_tokens"), [(False, 4620), (True, 4560)])
def test_realised_savings_are_what_the_skipped_calls_would_have_cost(verify, rules, forged, input_tokens):
    report = verify(deployed(rules, forged))
    realised = report["realised"]
    assert report["totals"]["calls"] == 20
    assert realised["savings"]["calls"] == 10 and realised["savings"]["output_tokens"] == 600
    assert realised["savings"]["input_tokens"] == pytest.approx(10 * input_tokens, rel=0.002)
    assert realised["savings"]["usd"] == pytest.approx((10 * input_tokens + 6000) / 1e6, rel=0.002)
    assert realised["predicted"] == times(7)
    assert (report["savings"]["calls"], report["rules"][0]["status"]) == (0, "deployed")


def test_realised_savings_allow_for_the_cache(verify, rules):
    scripts = deployed(rules)
    for script in scripts:
        for number, (read, written) in enumerate([(0, 3000), (3000, 3560)]):
            line = json.loads(script.lines[number])
            line["response"]["model"] = "cached"
            line["response"]["usage"] |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
            script.lines[number] = json.dumps(line)
    # One more read of 4,560 cached tokens, one more reply, and that reply written to the cache.
    expected = (4560 * 0.30 + 60 * 15 + 60 * 3.75) / 1e6
    assert verify(scripts)["realised"]["savings"]["usd"] == pytest.approx(10 * expected, rel=0.002)


def test_a_call_that_the_model_repeats_is_a_loss(verify, rules):
    [rule] = verify(deployed(rules, repeat=True))["realised"]["rules"]
    assert (rule["made"], rule["repeated"], rule["savings"]["calls"]) == (10, 10, 0)
    assert rule["savings"]["input_tokens"] == pytest.approx(-10 * 2 * 2000, rel=0.005)


def test_the_use_of_a_fetch_is_not_claimed(verify, rules):
    edit(rules, "        do:", "        prefetch: true\n        do:")
    realised = verify(deployed(rules))["realised"]
    assert (realised["savings"]["calls"], realised["rules"][0]["savings"]) == (0, None)
    assert "saved at most 10 calls" in verify(deployed(rules), text=True).stdout


def test_a_deployed_rule_that_the_file_lacks_is_named(verify, rules):
    scripts = deployed(rules)
    edit(rules, "id: make", "id: other")
    assert "it is not in this file" in verify(scripts, text=True).stdout
