"""Invariants of the whole analysis, on generated agents with rules, misses and noise."""

import json
import random
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokentax
from tests.synthetic import analyzer_of, build_and_test, scripts_of, word, write
from tokentax.replay import savings


def noisy_agent(run, rng, number):
    if rng.random() < 0.8:
        pups = [word(rng) for _ in range(rng.randrange(1, 4))]
        run.call("list_pups", {"den": word(rng)}, pups, rng.randrange(50, 400))
        for pup in rng.sample(pups, len(pups)):
            if rng.random() < 0.8:
                run.call("get_pup", {"tag": pup}, tokens=rng.randrange(50, 900))
    if rng.random() < 0.4:  # Rare enough that only some folds will have it.
        run.call("feed", {"food": word(rng)}).call("get_scale", {})
    build_and_test(run, rng, number)


seeds = st.integers(0, 10**6)


@settings(max_examples=12)
@given(seeds)
def test_rule_savings_and_the_remainder_add_up_to_the_headline(tmp_path_factory, seed):
    runs, prices = write(tmp_path_factory.mktemp("sum"), scripts_of(noisy_agent, 14, seed))
    report = tokentax.analyze(runs, prices=prices).to_dict()
    for key, total in report["savings"].items():
        assert sum(rule["savings"][key] for rule in report["rules"] if rule["counted"]) == pytest.approx(total)
    assert 0 < report["savings"]["calls"] <= report["ceiling"]["calls"]
    low, high = report["savings_interval"]["usd"]
    assert low <= report["savings"]["usd"] <= high


@settings(max_examples=6)
@given(seeds)
def test_the_headline_is_the_replay_of_all_edits_together(tmp_path_factory, seed):
    analyzer = analyzer_of(tmp_path_factory.mktemp("whole"), scripts_of(noisy_agent, 14, seed))
    whole = [savings(each.played.run, each.edits, analyzer.traces.bill) for each in analyzer.outcomes.values()]
    assert sum(each.usd for each in whole) == pytest.approx(analyzer.savings.usd)
    labelled = sum(label.counted for run in analyzer.traces.runs for label in analyzer.labels(run))
    assert labelled == sum(each.calls for each in whole) == analyzer.savings.calls


@settings(max_examples=6)
@given(seeds)
def test_file_order_names_and_copies_change_nothing(tmp_path_factory, seed):
    folder, rng = tmp_path_factory.mktemp("order"), random.Random(seed)
    runs, prices = write(folder, scripts_of(noisy_agent, 14, seed))
    files = sorted(runs.iterdir())
    renamed = [shutil.copy(file, folder / word(rng)) for file in [*files, *rng.sample(files, 5)]]
    rng.shuffle(renamed)

    def figures(paths):
        report = tokentax.analyze(paths, prices=prices).to_dict()
        return json.dumps([report[key] for key in ("totals", "savings", "savings_interval", "ceiling", "rules")])

    assert figures(renamed) == figures(files)
