"""Rules that are mined from a few test customers must work for real ones. All people here are synthetic."""

import random

import pytest

from tests.synthetic import Script, analyzer_of, scripts_of, word
from tokentax.engine.rules import Matcher
from tokentax.engine.steps import USER, Step, Turn
from tokentax.report.build import build_report
from tokentax.report.explain import explain_rule
from tokentax.rules.describe import describe


def mine(folder, message, act, runs=20, **settings):
    """Mine runs that open with `message(rng)` and go on with `act(script, rng)`."""
    rng = random.Random(0)
    scripts = []
    for number in range(runs):
        script = Script(message(rng), task_id=f"t{number}")
        act(script, rng)
        scripts.append(script.reply())
    return analyzer_of(folder, scripts, **settings)


def calls_after(analyzer, message):
    matcher = Matcher([finding.rule for finding in analyzer.findings if finding.counted])
    return [match.request.args for match in matcher.match([Turn([Step(USER, {}, message)])])]


@pytest.mark.parametrize(
    ("said", "tool", "args", "test_value", "real_value"),
    [
        ("My number is {}.", "get_customer", {"phone": "{}"}, "555-010-7788", "555-010-1234"),
        ("Write to {} please.", "get_customer", {"q": "{}"}, "ann@zoo.example", "bo@farm.example"),
        ("My login is {}.", "get_customer", {"who": {"username": "{}"}}, "annlee", "bopeep"),
        ("I'm {}.", "search_people", {"q": "{}"}, "Ann Lee", "Bo Peep"),
        ("About order {}.", "get_page", {"path": "orders/{}/items"}, "ORD-1234", "ORD-9876"),
        ("See PR {}.", "bash", {"command": "gh pr view {}"}, "12", "345"),
    ],
)
def test_an_identifier_is_bound_to_the_message(tmp_path, said, tool, args, test_value, real_value):
    def filled(value, text):
        if isinstance(value, dict):
            return {name: filled(inner, text) for name, inner in value.items()}
        return value.format(text)

    analyzer = mine(
        tmp_path,
        lambda rng: f"My {word(rng)} is broken. {said.format(test_value)}",
        lambda run, rng: run.call(tool, filled(args, test_value)),
    )
    assert analyzer.savings.calls == 20
    assert not any(test_value in describe(finding.rule) for finding in analyzer.findings)
    assert calls_after(analyzer, f"It leaks. {said.format(real_value)}") == [filled(args, real_value)]


@pytest.mark.parametrize("tool", ["get_plan", "cancel_plan"])
def test_an_identifier_is_bound_to_an_earlier_result(tmp_path, tool):
    def act(run, rng, _):
        run.call("sign_in", {"q": word(rng)}, {"owner": "c9"}).call(tool, {"customer_id": "c9"})

    (finding,) = analyzer_of(tmp_path, scripts_of(act)).findings
    assert describe(finding.rule) == f"After `sign_in` succeeds, call `{tool}(customer_id=result.owner)`."


def test_an_identifier_that_the_run_did_not_show_sends_the_rule_to_review(tmp_path):
    scripts = scripts_of(lambda run, rng, _: run.call("get_customer", {"phone": "555-010-7788"}))
    report = build_report(analyzer_of(tmp_path, scripts, safe=("get_customer",)))
    (rule,) = report.rules
    assert (rule.counted, report.savings.calls, report.plan.usd) == (False, 0, 0)
    assert rule.why.startswith("`555-010-7788` identifies one person or record")


def test_an_identifier_is_no_guard(tmp_path):
    def act(run, rng, number):
        run.call("sign_in", {"q": word(rng)}, {"email": ["ann@zoo.example", "bo@zoo.example"][number % 2]})
        run.sh("make test") if number % 2 else run.call("ring_bell", {"tune": word(rng)})

    assert analyzer_of(tmp_path, scripts_of(act, 40)).findings == []


def look_up_by_name(run, rng):
    first, last, zip_code = word(rng).title(), word(rng).title(), str(rng.randrange(10_000, 99_999))
    forms = ["I'm {} {}, zip {}", "Sure. My name is {} {} and my ZIP code is {}.", "{} {}, zip {}"]
    run.reply("Who are you?").user(rng.choice(forms).format(first, last, zip_code))
    run.call("find_patron", {"first_name": first, "last_name": last, "zip": zip_code})


@pytest.fixture(scope="module")
def by_name(tmp_path_factory):
    return mine(tmp_path_factory.mktemp("names"), lambda rng: f"Help with {word(rng)}", look_up_by_name, runs=30)


@pytest.mark.parametrize(
    "message",
    [
        "Hi Support, I'm Ann Lee, zip 10001",
        "Good Morning! Order 48213 never came to New York. My name is Ann Lee and the zip is 10001.",
        "Ann Lee, zip 10001",
    ],
)
def test_a_name_and_a_number_are_found_in_real_messages(by_name, message):
    assert by_name.savings.calls == 30
    assert calls_after(by_name, message) == [{"first_name": "Ann", "last_name": "Lee", "zip": "10001"}]


@pytest.mark.parametrize(
    "message",
    [
        "Hi Support, zip 10001",
        "Do you ship to New York, zip 10001?",
        "I'm Mary Ann Lee, zip 10001",
        "I'm Ann Lee-Smith, zip 10001",
        "This is Ann Lee's husband, zip 10001",
        "I'm Dr Lee, zip 10001",
        "I'm Ann Lee and I paid 10001 dollars",
    ],
)
def test_an_unclear_message_is_left_to_the_model(by_name, message):
    assert calls_after(by_name, message) == []


def test_a_pattern_that_misfires_goes_to_review_with_its_misfires(tmp_path):
    def act(run, rng):
        number = str(rng.randrange(10_000, 99_999))
        run.reply("Which?").user(f"{word(rng)} {number} {word(rng)}").call("get_parcel", {"q": number})

    (rule,) = build_report(mine(tmp_path, word, act)).rules
    assert not rule.counted
    assert "it takes `12999` from `I paid 1299 dollars" in rule.why


def test_explain_shows_the_logged_messages_on_which_a_pattern_misfired(tmp_path):
    def act(run, rng, number):
        if number == 0:
            run.reply("Who?").user("I wrote to help@zoo.example before.")
        address = f"{word(rng)}@zoo.example"
        run.reply("Who?").user(f"{word(rng)} {address}").call("find_patron", {"q": address})

    analyzer = analyzer_of(tmp_path, scripts_of(act))
    (explanation,) = explain_rule(analyzer, analyzer.findings[0].rule.id).explanations
    (misfire,) = explanation.counter_examples
    assert misfire.note == 'find_patron(q="help@zoo.example") on the message: I wrote to help@zoo.example before.'
