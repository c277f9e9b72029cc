"""Synthetic logs whose omitted spending is worked out on paper.

Sonnet 4.6 costs $3 for a million tokens in, $0.30 if they are cached, and $15 out.
"""

import json

import pytest
from typer.testing import CliRunner

import tokentax
from tests.ingest.readers.claude.logs import MODEL, reply, result, stream, text, transcript, usage, user
from tests.ingest.readers.claude.test_model_calls import BOUNDARY, model_call, record
from tests.ingest.readers.codex import logs as codex
from tests.ingest.readers.jsonl import read_logs
from tests.sessions import analyzer_for
from tokentax.analysis.omitted import omitted_of
from tokentax.cli import app
from tokentax.table.records import Call, Run, Usage

PROSE = "All is well. " * 2538 + "Right."  # 33,000 characters, of which the call table keeps an extract.


@pytest.fixture
def omitted(tmp_path):
    def estimate(**files):
        read_logs(tmp_path, **files)
        return tokentax.analyze(tmp_path).omitted

    return estimate


def compacted(*between):
    return transcript(reply("m1", usage(0, 5, read=100_000)), *between, reply("m2", usage(20_000, 5)))


def tool(name, **arguments):
    return {"type": "tool_use", "id": "a", "name": name, "input": arguments}


def test_a_missing_summary_call_is_a_cached_read_and_a_summary(omitted):
    found = omitted(log=compacted(BOUNDARY, user("So far", isCompactSummary=True)))
    assert (found.compactions, found.undercounted_calls) == (1, 0)
    assert found.usd == found.compaction_usd == pytest.approx(0.03 + 0.06)


@pytest.mark.parametrize(("harness", "prompt_usd"), [("claude-code", 0.03), ("pi", 0.30)])
def test_a_summary_call_with_a_prefix_of_its_own_misses_the_cache(harness, prompt_usd):
    last = Call("log", 1, model=MODEL, usage=Usage(100_000, 5, cache_read_tokens=100_000), then_summarised=True)
    traces = analyzer_for([Run("run", harness, "log", calls=(last,))]).traces
    assert omitted_of(traces).usd == pytest.approx(prompt_usd + 0.06)


def test_a_summary_at_the_end_counts_once_and_is_uncached_where_nothing_was(omitted):
    lines = transcript(reply("m1", usage(100_000, 5)), BOUNDARY)
    assert omitted(cut=lines[:1], whole=lines, whole_again=lines).usd == pytest.approx(0.30 + 0.06)


@pytest.mark.parametrize("between", [[], [{"type": "system", "subtype": "microcompact_boundary"}]])
def test_a_prompt_that_shrank_with_no_summary_omits_nothing(omitted, between):
    assert omitted(log=compacted(*between)).compactions == 0


def test_a_logged_summary_call_accounts_for_its_own_compaction_only(omitted):
    found = omitted(
        log=compacted(BOUNDARY) + transcript(BOUNDARY, minute=2), record=record(*model_call("r", usage(99_000, 9)))
    )
    assert (found.compactions, found.usd) == (1, pytest.approx(0.06 + 0.06))


def test_a_summary_call_that_is_logged_as_a_subagent_is_not_omitted(omitted):
    history = reply("m1", usage(0, 5, read=100_000))
    summariser = transcript(history, reply("m3", usage(101_000, 900)), isSidechain=True, agentId="acompact-1f")
    assert omitted(log=compacted(BOUNDARY), summariser=summariser).compactions == 0


def test_the_totals_of_a_stream_leave_nothing_to_estimate(omitted):
    lines = reply("m1", usage(9000, 1), text(PROSE)), BOUNDARY, reply("m2", usage(2000, 1))
    done = result("r", usage(11_000, 8000), models={MODEL: (20_500, 12_000)})
    assert omitted(log=stream(*lines, done)).usd == 0


def test_codex_omits_a_summary_call_only_where_it_logged_no_usage(omitted):
    older = codex.counted(9000, 9000), codex.line("compacted", message=""), codex.counted(11_000, 2000)
    named = codex.line("compacted", message="", compaction_response_id="r2")
    newer = codex.recorded("r1", 8000), codex.recorded("r2", 8500), named, codex.recorded("r3", 2000)
    assert omitted(older=codex.rollout("a", *older), newer=codex.rollout("b", *newer)).compactions == 1


def test_a_count_that_the_reply_disproves_is_estimated_from_its_whole_length(omitted):
    found = omitted(log=transcript(reply("m1", usage(100, 4), tool("Write", content=PROSE))))
    tokens = 10_004 + 70 - 4  # 33,012 characters with the tool's name and the key.
    assert (found.undercounted_calls, found.output_tokens) == (1, tokens)
    assert found.usd == found.output_usd == pytest.approx(tokens * 15e-6)


def test_a_reply_is_no_larger_than_the_growth_of_the_next_prompt(omitted):
    lines = transcript(reply("m1", usage(100, 4), text(PROSE)), reply("m2", usage(7100, 4)))
    assert omitted(log=lines).output_tokens == 7000 - 4


@pytest.mark.parametrize(
    ("tokens", "block"),
    [
        (4500, text(PROSE)),
        (600, tool("Write", content=(" " * 40 + "pass\n" + "=" * 80 + "\n") * 100)),
        (47, tool("ExitPlanMode", plan=PROSE)),
        (900, text("[REDACTED]")),
        (1, text("Let me look at the other file first.")),
    ],
    ids=["sparse prose", "indents and rules", "filled in by the harness", "redacted", "too short to tell"],
)
def test_a_count_that_may_be_right_stands(omitted, tokens, block):
    assert omitted(log=transcript(reply("m1", usage(100, tokens), block))).undercounted_calls == 0


@pytest.mark.parametrize("command", ["analyze", "plan"])
def test_the_estimate_stands_beside_the_totals_in_every_format(tmp_path, command):
    read_logs(tmp_path, log=compacted(BOUNDARY) + transcript(reply("m3", usage(10_000, 10), text(PROSE)), minute=1))

    def shown(kind):
        return " ".join(
            CliRunner().invoke(app, [command, str(tmp_path / "log.jsonl"), "--format", kind]).stdout.split()
        )

    report = json.loads(shown("json"))
    assert report["totals"]["cost_usd"] == pytest.approx(0.03 + 0.06 + 0.03 + 20 * 15e-6)
    assert report["omitted"]["usd"] == pytest.approx(0.09 + 9990 * 15e-6)
    for kind in ("text", "markdown", "html") if command == "analyze" else ("text", "markdown"):
        assert "more: the logs omit 1 summary call and undercount the output of 1 call." in shown(kind)
        assert "estimated what the logs omit" in shown(kind)


def test_with_no_prices_only_the_causes_are_given(tmp_path):
    read_logs(tmp_path, log=transcript(reply("m1", usage(100, 4), text(PROSE), model="home-made")))
    assert "The logs undercount the output of 1 call." in CliRunner().invoke(app, ["analyze", str(tmp_path)]).stdout
