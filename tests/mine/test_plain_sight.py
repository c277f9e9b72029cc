"""What is plainly there is found: unknown verbs, many rules, and commands in several spellings."""

import pytest

from tests.synthetic import analyzer_of, scripts_of, word
from tokentax.report.build import build_report
from tokentax.rules.describe import describe


def trace_parcels(run, rng, number):
    parcels = [word(rng), word(rng)]
    run.call("get_order", {"q": word(rng)}, {"parcels": parcels})
    for _ in range(number % 3):
        run.call("search_help", {"q": word(rng)}, word(rng))
    for parcel in parcels:
        run.call("waybill", {"parcel": parcel}, word(rng))


def test_a_prefetch_with_an_unknown_verb_is_listed_and_counted_only_as_a_read(tmp_path):
    scripts = scripts_of(trace_parcels, 30)
    report = build_report(analyzer_of(tmp_path, scripts))
    (rule,) = report.rules
    assert rule.summary == "After `get_order` succeeds, fetch `waybill(parcel=item)` for each item of `result.parcels`."
    assert (rule.counted, rule.savings.calls, report.savings.calls) == (False, 60, 0)
    assert rule.why.endswith("--read")
    assert analyzer_of(tmp_path, scripts, read=("waybill",)).savings.calls == 60
    safe = analyzer_of(tmp_path, scripts, safe=("waybill",))
    assert not any(finding.rule.prefetches() for finding in safe.findings)


def test_there_is_no_cap_on_the_number_of_rules(tmp_path):
    jobs = 110

    def act(run, rng, number):
        key = word(rng)
        run.call(f"get_a{number % jobs}", {"q": word(rng)}, {"key": key}).call(f"get_b{number % jobs}", {"key": key})

    analyzer = analyzer_of(tmp_path, scripts_of(act, 8 * jobs, system="You run the warehouse."), min_tasks=3)
    assert len(analyzer.findings) == jobs


def write_with_the_shell(run, name):
    run.sh(f"cat > {name} <<'EOF'\nimport helper.py\nEOF")


def write_with_a_tool(run, name):
    run.call("write_file", {"path": name, "content": "import helper.py"})


@pytest.mark.parametrize("write", [write_with_the_shell, write_with_a_tool])
def test_write_a_script_then_run_it(tmp_path, write):
    spellings = ["python {}", "python {} 2>&1", "cd /app && python {}", "python3 ./{}", "python {}"]

    def act(run, rng, number):
        name = f"{word(rng)}.py"
        write(run, name)
        run.sh(spellings[number % 5].format(name))
        write(run, f"{word(rng)}.txt")
        write(run, f"src/{word(rng)}.py")

    analyzer = analyzer_of(tmp_path, scripts_of(act, 30), safe=("python",))
    (finding,) = analyzer.findings
    assert "run `python {X}`" in describe(finding.rule)
    assert (finding.score.hits, finding.score.fired, analyzer.savings.calls) == (30, 30, 30)


@pytest.mark.parametrize(("joined", "command"), [(3, "make test"), (17, "make test 2>&1")])
def test_a_rule_has_the_usual_spelling_and_one_id(tmp_path, joined, command):
    def act(run, rng, number):
        run.sh(f"make build X={word(rng)}").sh("make test 2>&1" if number < joined else "make test")

    (finding,) = analyzer_of(tmp_path, scripts_of(act)).findings
    assert describe(finding.rule) == f"After `make build` exits 0, run `{command}`."
    assert (finding.rule.id, finding.score.hits) == ("make-test-64aa5d", 20)


def test_a_cd_that_the_command_needs_is_kept(tmp_path):
    scripts = scripts_of(lambda run, rng, _: run.sh(f"make build X={word(rng)}").sh("cd /app/api && make test"))
    (finding,) = analyzer_of(tmp_path, scripts).findings
    assert "run `cd /app/api && make test`" in describe(finding.rule)
