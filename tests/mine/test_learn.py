"""`learn` depends on its arguments alone: not on other runs in the index, nor on what the index was asked before."""

import pytest

from tests.synthetic import analyzer_of, scripts_of, word
from tokentax.mine.index import Index
from tokentax.mine.learn import learn
from tokentax.mine.screen import screen
from tokentax.mine.thresholds import Thresholds


@pytest.fixture
def traces(tmp_path):
    """Thirty synthetic runs. After the same build, the first ten test and the others lint."""

    def act(run, rng, number):
        run.sh(f"make build X={word(rng)}").sh("make test" if number < 10 else "make lint")

    return analyzer_of(tmp_path, scripts_of(act, 30)).traces


def index_of(traces):
    return Index(traces.runs, traces.tasks, traces.bill)


def learned_from(training, index, traces):
    learned = learn(training, index, screen(index, Thresholds()), Thresholds(), traces.overrides)
    return [(candidate.action.name, candidate.fires) for candidate in learned.links]


def test_only_the_training_runs_are_evidence(traces):
    assert learned_from(traces.runs[:10], index_of(traces), traces) == [("$ make test", 10)]
    assert learned_from(traces.runs[10:], index_of(traces), traces) == [("$ make lint", 20)]


def test_earlier_learning_on_the_same_index_changes_nothing(traces):
    index = index_of(traces)
    learned_from(traces.runs, index, traces)
    learned_from(traces.runs[10:], index, traces)
    assert learned_from(traces.runs[:10], index, traces) == [("$ make test", 10)]


@pytest.mark.parametrize(("misses", "triggers"), [(3, ["$ make build", "$ make fix"]), (4, ["$ make build"])])
def test_a_second_trigger_may_fall_five_points_short(tmp_path, misses, triggers):
    def act(run, rng, number):
        run.sh(f"make {'fix' if number < 20 else 'build'} {word(rng)}.c")
        run.sh(f"grep {word(rng)} src" if number < misses else "make test")

    traces = analyzer_of(tmp_path, scripts_of(act, 70)).traces
    index = index_of(traces)
    learned = learn(traces.runs, index, screen(index, Thresholds()), Thresholds(), traces.overrides)
    assert sorted(candidate.trigger for candidate in learned.links) == triggers
