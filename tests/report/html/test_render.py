import os
import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tests.report.html.pages import (
    analyzer_of_runs,
    call_of,
    eventful_run,
    family_runs,
    fetch_ahead,
    heads_in,
    html_of,
    run_of,
    runs_in,
)
from tests.synthetic import analyzer_of, build_and_test, scripts_of, word
from tokentax.cli import app
from tokentax.errors import TokentaxError

SECRET = "sk-ant-" + "a1B2c3D4" * 6


def assert_links_lead_somewhere(page):
    runs, links = runs_in(page), re.findall(r'href="#run-(\d+)(?:-call-(\d+))?', page)
    assert links
    for run, call in links:
        assert int(run) in runs
        assert not call or int(call) in runs[int(run)]


def test_the_page_has_the_saving_the_rule_its_answers_and_its_code(tmp_path):
    page = html_of(analyzer_of(tmp_path, scripts_of(build_and_test)))
    # 14 builds pass, and each spares 4,620 tokens in at $1 a million and 60 out at $10.
    assert "rules remove 14 calls (23.3%) and save $0.0731" in page
    assert "After <code>make build</code> exits 0, run <code>make test</code>." in page
    assert "The model did just this all 14 times." in page
    assert "yield ToolCall(" in page
    assert "this file keeps" not in page
    assert_links_lead_somewhere(page)


def test_a_counter_example_links_to_the_call_that_pays_for_it(tmp_path):
    page = html_of(analyzer_of(tmp_path, scripts_of(fetch_ahead)))
    links = re.findall(r'#run-(\d+)-call-(\d+)-misfire-1-after"', page.split("Counter-examples")[1].split("</ul>")[0])
    assert len(links) == 4
    for run, call in links:
        [wasted] = runs_in(page)[int(run)][int(call)]["rule_actions"]
        assert wasted["request"].startswith("get_order(")
        assert "stands_in_for" not in wasted


def test_it_is_the_same_under_any_hash_seed_and_refers_to_nothing_outside(tmp_path):
    command = [sys.executable, "-m", "tokentax", "analyze", "--sample", "--format", "html"]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second
    page = first.decode()
    assert "default-src &#39;none&#39;" in page
    assert "unsafe" not in page.split("<title>")[0]
    assert not re.search(r'<[^>]+ (src=|href="[^#])', page)
    assert_links_lead_somewhere(page)


def test_secrets_are_masked_even_where_an_extract_ends_inside_one(tmp_path):
    calls = [call_of("read", result="x " * padding + SECRET) for padding in range(285, 300)]
    calls.append(call_of(SECRET, user_text=f"Use {SECRET}", text=f"{SECRET[:5]}\x1b[0m{SECRET[5:]}"))
    page = html_of(analyzer_of_runs(tmp_path, [run_of(SECRET, calls, harness=SECRET, task=SECRET)]))
    assert "sk-ant" not in page
    assert "a1B2" not in page


def test_no_content_leaves_out_every_word_of_the_traces(tmp_path):
    def act(script, rng, number):
        script.user("Canary speaks.").sh(f"make canarybuild X={word(rng)}", "canary\n" * 5000, tokens=9000)
        script.sh("make test CANARY=1", "canary passed").call("read_file", {"canary": word(rng)}, "canary text")
        script.reply("Canary replies.").user("Canary again.")

    scripts = scripts_of(act, system="You are a canary.", project="canary")
    scripts[0].lines.append('{"canary": ')
    analyzer = analyzer_of(tmp_path / "canary", scripts, task_from=r"(canary/runs/run-\d+)")
    full, bare = (html_of(analyzer, ["project"], content=content) for content in (True, False))
    assert "<code>make test CANARY=1</code>" in full
    assert "results of <code>make canarybuild</code>" in full
    assert not re.search("canary|make.test|run-000|Please look", bare, re.IGNORECASE)
    assert "results of <code>…</code>" in bare
    assert "read_file" in bare
    worths = [re.findall(r'class="(?:figure|worth)[^>]*>(\S+)', page) for page in (bare, full)]
    assert worths[0] == worths[1] != []
    assert_links_lead_somewhere(bare)


def test_a_failed_gate_is_on_the_page_without_the_run_that_it_names():
    words = ["analyze", "--sample", "--format", "html", "--max-cost-per-run", "0.001"]
    full, bare = (CliRunner().invoke(app, words + more).stdout for more in ([], ["--no-content"]))
    assert "Look at the dearest run" in full
    assert "Look at the dearest run" not in bare
    assert re.search("Gate .*: failed", bare)


def test_no_content_is_refused_for_a_format_that_would_ignore_it():
    result = CliRunner().invoke(app, ["analyze", "--sample", "--no-content", "--format", "json"])
    assert isinstance(result.exception, TokentaxError)
    assert result.stdout == ""


def test_a_full_page_keeps_the_dearest_and_the_cited_runs_and_says_so(tmp_path):
    runs = [
        run_of(f"run-{size}", [call_of(f"tool_{size}", size, result="<é" * 300)] * 3, harness=f"agent-{size}")
        for size in range(1000, 1200)
    ]
    page = html_of(analyzer_of_runs(tmp_path, runs), max_bytes=300_000)
    kept = runs_in(page)
    assert 290_000 < len(page.encode()) <= 300_000
    assert list(kept) == list(range(1, len(kept) + 1))
    assert kept[1][1]["input_tokens"] == 1199
    assert f"{sum(map(len, kept.values()))} of 600 calls" in page
    assert "the dearest 8 of 200 agents" in page
    assert_links_lead_somewhere(page)


def test_a_very_long_run_keeps_its_ends_and_its_dearest_call(tmp_path):
    calls = [call_of("read", 90_000 if index == 2500 else 1000) for index in range(5000)]
    page = html_of(analyzer_of_runs(tmp_path, [run_of("long", calls)]))
    kept = runs_in(page)[1]
    assert {1, 2501, 5000} <= set(kept)
    assert len(kept) < 1000
    assert_links_lead_somewhere(page)


def test_no_link_leads_to_what_was_left_out_however_little_room_there_is(tmp_path):
    def act(script, rng, number):
        fetch_ahead(script, rng, number)
        script.call("read_file", {"path": word(rng)}, "text " * 200, tokens=9000)

    analyzer = analyzer_of(tmp_path, scripts_of(act))
    whole, empty = html_of(analyzer), html_of(analyzer, max_bytes=0)
    for section in ("rules", "leaks", "bill", "graph"):
        assert 'href="#run-' in whole.split(f'<section id="{section}"')[1].split("</section>")[0]
    assert 'href="#run-' not in empty
    assert "Run 1, call " in empty
    for room in (4000, 9000, 14_000):
        page = html_of(analyzer, max_bytes=len(empty.encode()) + room)
        assert page.count('href="#run-') < whole.count('href="#run-')
        assert_links_lead_somewhere(page)


def test_runs_are_ranked_with_their_subagents(tmp_path):
    page = html_of(analyzer_of_runs(tmp_path, family_runs()))
    table = page.split("<caption>By run")[1].split("</table>")[0]
    assert '<a href="#run-1">Run 1 and 3 subagents · Delegate it.</a>' in table
    amounts = re.findall(r'"number">\$([\d.]+)', table)
    assert amounts == ["0.00600", "0.00570", "0.00560", "0.00550", "0.00540", "0.00530", "0.00520", "0.0101"]
    parents = {head["id"]: (rank, head["parent"]) for rank, head in heads_in(page).items() if "parent" in head}
    assert parents == {"middle": (10, 1), "deep": (11, 10), "small": (12, 1)}


def test_runs_whose_parents_are_missing_or_form_a_loop_stand_alone(tmp_path):
    parents = {"a": "b", "b": "a", "c": "c", "d": "unread"}
    runs = [run_of(name, [call_of()], parent_id=parent) for name, parent in parents.items()]
    heads = heads_in(html_of(analyzer_of_runs(tmp_path, runs))).values()
    assert [(head.get("parent"), head["total_usd"]) for head in heads] == [(None, 0.001)] * 4


def test_the_chart_has_every_call_and_the_jumps_their_causes(tmp_path):
    [head] = heads_in(html_of(analyzer_of_runs(tmp_path, [eventful_run()]))).values()
    chart = head["chart"]
    assert chart["before"]["tokens"][4:6] == [10_400, 30_400]
    assert sum(chart["before"]["usd"]) == pytest.approx(head["before"]["usd"])
    assert (chart["pauses"], chart["misses"], chart["compactions"]) == ([19], [19], [29])
    assert [(jump["call"], jump["why"]) for jump in head["jumps"]] == [
        (5, "1 large result: later calls read 20k tokens from Read"),
        (20, "cache miss: paid again for 31.7k tokens after a pause that outlasted the cache ($0.00985 → $0.119)"),
        (30, "the history was compacted or cleared ($0.0102 → $0.0450)"),
    ]


def test_the_chart_of_a_very_long_run_keeps_its_peak(tmp_path):
    calls = [call_of(tokens=90_000 if index == 2500 else 1000) for index in range(5000)]
    chart = heads_in(html_of(analyzer_of_runs(tmp_path, [run_of("long", calls)])))[1]["chart"]
    assert chart["calls_per_column"] == 3
    assert chart["before"]["tokens"] == [1000] * 833 + [90_000] + [1000] * 833


def test_with_no_prices_it_speaks_of_tokens(tmp_path):
    page = html_of(
        analyzer_of_runs(tmp_path, [run_of("a", [call_of("read", model="mystery"), call_of(model="mystery")])])
    )
    assert "Where the tokens went" in page
    assert "$" not in page.split("<main")[1].split("</main>")[0]


@pytest.mark.parametrize(
    "run",
    [
        run_of("one call", [call_of()]),
        run_of("no tokens", [call_of("read", 0), call_of(tokens=0)]),
        run_of("side calls only", [], side_calls=[call_of(purpose="retry")]),
    ],
    ids=lambda run: run.id,
)
def test_the_smallest_inputs_make_a_page(tmp_path, run):
    assert len(runs_in(html_of(analyzer_of_runs(tmp_path, [run])))[1]) == len(list(run.billed_calls()))
