"""What `verify` measures against a holdout, on logs whose figures can be worked out on paper."""

import json
from random import Random

import pytest

from tests.ingest.api_logs import exchange, result, says, user, write
from tests.runtime.rule_files import FETCH_ORDERS, write_rules
from tests.runtime.test_end_to_end import tokentax
from tokentax.compare.change import cost_of, fall_in, pair
from tokentax.compare.side import SideRun

EVIDENCE = "  evidence: {runs: 10, tasks: 10, fired: 10, hits: 10, saved_calls: 10, saved_usd: 0.02}\n"
CALL_USD = 0.00208
"""1,000 tokens in at $2 a million, and 10 out at $8."""


def calling(call_id, tool, **args):
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def run(name, holdout, task=None, **labels):
    """The model gets a user and an order, and answers. With rules, the order is prefetched."""
    labels = {"run_id": name, "task_id": task or name, "holdout": holdout, **labels}
    history, lookup = [user(f"Help {name}.")], calling(f"call_{name}_user_0123456789", "get_user")
    lines = [exchange(f"chatcmpl-{name}-1", history, lookup, 1000, **labels)]
    history += [lookup, result(f"call_{name}_user_0123456789", '{"orders": ["a"]}')]
    call_id = f"tokentax_orders_{name}" if holdout is False else f"call_{name}_order_0123456789"
    fetch = calling(call_id, "get_order", id="a")
    if holdout is not False:
        lines.append(exchange(f"chatcmpl-{name}-2", history, fetch, 1000, **labels))
    history += [fetch, result(call_id, "shipped")]
    return [*lines, exchange(f"chatcmpl-{name}-3", history, says("Shipped."), 1000, **labels)]


@pytest.fixture
def verify(tmp_path):
    def verify(runs):
        words = "verify", write_rules(tmp_path, FETCH_ORDERS + EVIDENCE), tmp_path / "log.jsonl"
        write(words[2], [line for lines in runs for line in lines])
        return json.loads(tokentax(*words, "--format", "json")), " ".join(tokentax(*words).split())

    return verify


def test_a_prefetch_is_measured_beside_its_prediction(verify):
    runs = [run(f"r{number}", number < 6) for number in range(30)]
    unmarked = [[exchange(f"chatcmpl-title-{number}", [user(f"Name {number}")], says("A"))] for number in range(30)]
    report, text = verify(runs + unmarked)
    measured = report["measured"]
    assert report["realised"]["rules"][0]["savings"] is None
    assert (measured["holdout_runs"], measured["runs_with_rules"], measured["success"]) == (6, 24, None)
    assert measured["calls"] == {"without_rules": 3, "with_rules": 2, "saved": 1, "interval": [1, 1], "predicted": 1}
    assert (measured["usd"]["saved"], measured["usd"]["predicted"]) == pytest.approx((CALL_USD, 0.002))
    assert "Measured: $0.00208 saved per run, against $0.00200 predicted" in text
    assert "leaves out 30 runs" in text


def test_a_fall_in_success_is_said_beside_the_saving(verify):
    runs = [run(f"r{number}", number < 20, success=number < 20 or number % 2 == 0) for number in range(60)]
    report, text = verify(runs)
    success = report["measured"]["success"]
    assert (success["base_rate"], success["new_rate"], success["fell"]) == (1, 0.5, True)
    assert success["interval"][0] < -0.5 < success["interval"][1] < 0
    assert "That fall is not noise" in text


def test_a_few_tasks_give_an_interval_only_if_they_ran_on_both_sides(verify):
    apart = [run(f"r{number}", number % 3 == 0, task=f"t{number % 3}", success=True) for number in range(30)]
    report, text = verify(apart)
    assert (report["measured"]["usd"]["interval"], report["measured"]["success"]["interval"]) == (None, None)
    assert "Measured: too few runs" in text
    measured = verify([run(f"r{number}", number < 6, task="nightly") for number in range(30)])[0]["measured"]
    assert (measured["paired"], measured["calls"]["interval"]) == (True, [1, 1])


def test_nothing_is_measured_without_runs_on_both_sides(verify):
    report, text = verify([run(f"r{number}", False) for number in range(6)])
    assert (report["measured"], "No marked run is in the holdout" in text) == (None, True)
    report, text = verify([run(f"r{number}", None) for number in range(6)])
    assert (report["measured"], "holdout" in text) == (None, False)


def test_one_common_task_does_not_push_the_others_out(verify):
    runs = [run(f"r{number}", number % 4 == 0, task="common" if number < 40 else None) for number in range(72)]
    measured = verify(runs)[0]["measured"]
    assert (measured["paired"], measured["holdout_runs"], measured["runs_with_rules"]) == (False, 18, 54)


def test_a_tag_of_that_name_in_runs_without_rules_measures_nothing(verify):
    runs = [[line | {"holdout": number < 6} for line in run(f"r{number}", True)] for number in range(12)]
    report, text = verify(runs)
    assert (report["measured"], "No rule made a call" in text) == (None, True)


def test_a_run_whose_mark_changed_counts_where_it_began(verify):
    runs = [run(f"r{number}", number < 6) for number in range(12)]
    runs[0][-1]["holdout"] = False
    report, text = verify(runs)
    assert (report["measured"]["holdout_runs"], "mark changed within 1 run" in text) == (6, True)


def test_the_interval_covers_the_true_saving_of_skewed_costs():
    random = Random(1)

    def runs(side, count, scale):
        costs = [scale * random.lognormvariate(-0.125, 0.5) for _ in range(count)]
        return [SideRun(f"{side}{at}", None, 1, cost, 0, 0, {}, {}) for at, cost in enumerate(costs)]

    intervals = [fall_in(pair(runs("a", 10, 1), runs("b", 40, 0.8)), cost_of)[1] for _ in range(60)]
    assert sum(low < 0.2 < high for low, high in intervals) >= 54
    assert sum(high - low for low, high in intervals) / 60 < 1


def test_a_local_bill_has_no_dollars_to_measure_or_compare(verify, tmp_path):
    runs = [run(f"r{number}", number < 2) for number in range(4)]
    for lines in runs:
        for line in lines:
            line["request"]["model"] = line["response"]["model"] = "qwen3:8b"
    report, text = verify(runs)
    assert report["measured"]["usd"] is None
    assert "$0, served locally" in text
    diff = json.loads(tokentax("diff", tmp_path / "log.jsonl", tmp_path / "log.jsonl", "--format", "json"))
    assert diff["new"]["cost_per_run_usd"] is None
