"""Each shortcut in mining gives what the plain way does, on random runs."""

import random

import pytest

from tests.synthetic import Script, analyzer_of, scripts_of, word
from tokentax.backtest.play import play
from tokentax.backtest.score import Charges
from tokentax.backtest.timeline import Timeline
from tokentax.engine.guards import Empty, Previous, Succeeded
from tokentax.engine.rules import Link, Matcher, Rule, RuleAction
from tokentax.engine.sources import Fields, Ref, constant
from tokentax.engine.steps import START, USER, WINDOW, MatchContext, Request, Step, is_due, triggers, user_messages
from tokentax.mine import finder, propose
from tokentax.mine.features import features_of
from tokentax.mine.index import Index
from tokentax.mine.keyed import KeyedTimeline
from tokentax.mine.sources import ValueSource
from tokentax.replay import worth

TOOLS = ("get_a", "get_b", "get_c", "get_d")
IDS = ("p", "q", "r")


def wander(script, rng, number, calls=8):
    for _ in range(calls):
        if rng.random() < 0.1:
            script.reply().user(f"Try {rng.choice(IDS)}.")
        elif rng.random() < 0.1:
            script.sh(f"mytool {rng.choice(['north', 'south'])}", rng.choice(IDS))
        else:
            tools = rng.sample(TOOLS, rng.choice([1, 1, 2]))
            script.parallel(*[(tool, {"id": rng.choice(IDS)}, rng.sample(IDS, rng.randrange(3))) for tool in tools])


def random_link(rng):
    tool = rng.choice(TOOLS)
    copied = [Ref("result", (0,)), Ref("args", ("id",), step=rng.choice(TOOLS)), Ref("user", pattern=r"Try (\w)")]
    action = RuleAction(tool, tool, Fields((("id", rng.choice([constant(rng.choice(IDS)), *copied])),)))
    guards = rng.choice([(), (Succeeded(),), (Empty().opposite(),), (Previous(rng.choice(TOOLS)),)])
    trigger = rng.choice([*TOOLS, USER, START, "$ mytool"])
    return Link((trigger,), guards, (action,), prefetch=rng.random() < 0.5, once=True)


def index_of(folder, scripts):
    traces = analyzer_of(folder, scripts).traces
    return Index(traces.runs, traces.tasks, traces.bill)


class EagerMatcher(Matcher):
    def awaits(self, turn):
        return True


def test_a_payoff_is_that_of_a_plain_play(tmp_path):
    index = index_of(tmp_path, scripts_of(lambda *each: wander(*each, calls=5), runs=8))
    rng = random.Random(0)
    for _ in range(12):
        pool = [random_link(rng) for _ in range(7)]
        for _ in range(15):
            links = [link for link in pool if rng.random() < 0.75]
            if rng.random() < 0.3:
                rng.shuffle(links)
            matcher = EagerMatcher([Rule("", tuple(links))])
            for timeline, payoff in index.payoffs(links, index.timelines.values()).items():
                played = play(Timeline(timeline.run), matcher)
                edits = [edit for _, edit in Charges(matcher, index.sizes).edits(played)]
                made = [fetch.match.link for fetch in played.fetches]
                assert payoff.made == {link: made.count(link) for link in made}
                assert payoff.worth == worth(played.run, edits, index.bill)


def test_a_keyed_timeline_answers_as_a_walk_does(tmp_path):
    script = Script("Go.").call("get_a", {"id": "early"})
    wander(script, random.Random(0), 0, calls=WINDOW + 10)
    (run,) = analyzer_of(tmp_path, [script.call("get_a", {"id": "late"}).reply()]).traces.runs
    keyed, plain = KeyedTimeline(run), Timeline(run)
    requests = [Request("get_a", {"id": name}) for name in ("p", "early", "late", "never")]
    for call, history in keyed.histories():
        context = MatchContext(history, triggers(history)[0][1])
        assert [step.text for step in keyed.messages(context)] == user_messages(history)
        for request in requests:
            assert keyed.is_new(request, context) == is_due(history, request, once=True, limit=1)
            places = list(plain.find_while_fresh(request, call))
            assert list(keyed.find_while_fresh(request, call)) == places
            assert keyed.is_ahead(request, call) or not places


def copy_from_anywhere(script, rng, number):
    """Take a value from one of several places, in some of which it is written otherwise, or make it up."""
    name, size = f"{word(rng)}/é{word(rng)}", rng.randrange(100, 999)
    place = number % 7
    script.reply().user(f"See '{name}'." if place == 0 else "Go on.")
    script.call("get_a", {"within": {name: 1}} if place == 1 else {"size": size * 1e14}, f"at {name}" * (place == 2))
    script.call("get_b", {}, {"name": name} if place == 3 else "ok")
    if place == 4:
        script.call("get_c", {"size": int(size * 1e14)})
    elif place == 5:
        script.call("get_c", {"name": "usual"})
    else:
        script.call("get_c", {"name": name})


@pytest.mark.parametrize("min_tasks", [3, 4])
def test_looking_for_values_first_loses_no_proposal(tmp_path, monkeypatch, min_tasks):
    index = index_of(tmp_path, scripts_of(copy_from_anywhere, runs=25))

    def proposals():
        sources = finder.SourceFinder()
        return [list(propose.propose_copies(*each, sources, min_tasks)) for each in index.examples.items()]

    screened = proposals()
    monkeypatch.setattr(propose, "_may_be_explained", lambda *_: True)
    monkeypatch.setattr(finder, "_holding", lambda slot, found: [] if finder.has_no_source(slot.value) else found)
    assert any(screened)
    assert screened == proposals()


def test_a_source_that_is_too_rare_still_takes_its_place_in_the_ranking():
    rng = random.Random(0)
    for _ in range(100):
        found = {}
        for number in range(14):
            source = ValueSource(Ref("result", (number,)), rng.choice([None, Ref("result")]))
            found[source] = dict.fromkeys(range(rng.randint(1, 6)), finder.Find(rng.choice([0.4, 0.95]), None))
        ranked = sorted(found, key=lambda source: -propose._promise(source, found[source]))
        taken = [source for source, _ in propose._most_promising(found, 0, 5) if len(found[source]) >= 5]
        assert taken == [source for source in ranked[:8] if len(found[source]) >= 5]


def test_lines_are_matched_and_offered_by_their_first_words():
    rng = random.Random(0)

    def text(length):
        return "".join(rng.choices(["a", "é", "²", "0", "-", " ", " ", "\n", "b" * 40], k=length))

    for _ in range(500):
        step = Step("tool", {}, text(30))
        starts = set()
        for words in map(str.split, step.lines):
            starts.update(" ".join(words[:count]) for count in (1, 2, 3, 4, len(words)))
        offered = {feature for feature in features_of(MatchContext([], step)) if isinstance(feature, str)}
        assert offered == {start for start in starts if len(start) <= 80 and sum(map(str.isalpha, start)) > 1}
        for start in (text(0), text(1), text(3), " \n".join(step.lines[:2]), *starts):
            assert step.has_line(start) == any(f"{line} ".startswith(f"{start} ") for line in step.lines)
