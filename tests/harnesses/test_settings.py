"""What each harness can set, and the files that set it. The runs are synthetic."""

import json
import tomllib
from typing import get_args

import pytest
import yaml
from jinja2 import Template

from tokentax.harnesses import Lever, harness_of, settings_files
from tokentax.prices import load_prices, make_bill
from tokentax.table.records import Call, Run, Usage

OPUS, GPT = "claude-opus-4-6", "gpt-5.5"
VALUES = {
    "compaction": [100_000],
    "cache_lifetime": ["1h", "12h"],
    "subagent_cache_lifetime": ["5m", "30m"],
    "tools": [("web_search", "mcp__db")],
    "result_cap": [2000],
    "clearing": [80_000],
    "todo_tools": [("TodoWrite",), ("update_plan",)],
    "polls": ["longer"],
    "subagent_model": ["claude-haiku-4-5", "gpt-5.6-luna"],
}
READERS = {"json": json.loads, "toml": tomllib.loads, "yaml": yaml.safe_load}


def harness(log, *models, prompt=1000, system="", name="agent", repriced=None):
    calls = [Call("log", 1, model=model, usage=Usage(prompt)) for model in models]
    runs = [Run("run", log, "log", calls=tuple(calls), system=system)]
    return harness_of(runs, make_bill(runs, load_prices(), repriced), name)


def all_settings(found):
    settings = []
    for lever in get_args(Lever):
        for value in VALUES[lever] if lever != "rules" else ():
            setting = found.setting(lever, value)
            if setting:
                settings.append((lever, setting))
    return settings


@pytest.mark.parametrize(
    ("found", "title"),
    [
        (harness("claude-stream", OPUS), "Claude Code"),
        (harness("atif:claude-code", OPUS), "Claude Code"),
        (harness("litellm", OPUS, system="x-header: 1\nYou are a Claude agent, built on the SDK."), "Claude Code"),
        (harness("codex-exec", GPT), "Codex"),
        (harness("otel", "us.anthropic.claude-opus-4-6-v1"), "the Anthropic API"),
        (harness("messages", "openai/gpt-4o"), "the OpenAI API"),
        (harness("messages", None, repriced=OPUS), "the Anthropic API"),
        (harness("api-log", OPUS, GPT), "your agent"),
        (harness("api-log", "gpt-oss-120b"), "your agent"),
    ],
)
def test_the_harness_is_told_from_the_log_and_the_api_from_the_models(found, title):
    assert found.title == title


@pytest.mark.parametrize("log", ["openhands", "deepseek-harness", "atif:terminus-2"])
def test_a_harness_with_no_keys_gets_no_api_parameter(log):
    found = harness(log, OPUS)
    assert (all_settings(found), found.rules_target) == ([], None)


@pytest.mark.parametrize(
    ("found", "ends"),
    [
        (harness("claude-code", OPUS), (67_000, 167_000)),
        (harness("claude-code", OPUS, prompt=200_001), (67_000, 967_000)),
        (harness("claude-code", "claude-haiku-4-5-20251001", "claude-opus-4-7"), (67_000, 967_000)),
        (harness("claude-code", "claude-sonnet-4-20250514"), (67_000, 167_000)),
        (harness("codex", GPT), (20_000, 244_800)),
        (harness("codex", "gpt-6.2-sol"), (20_000, 450_000)),
        (harness("codex", GPT, prompt=600_000), (20_000, 540_000)),
        (harness("api-log", OPUS), (50_000, 200_000)),
        (harness("pi", GPT), (48_000, 255_616)),
    ],
)
def test_a_threshold_has_a_setting_only_where_the_harness_obeys_it(found, ends):
    low, high = ends
    allowed = [bool(found.setting("compaction", tokens)) for tokens in (low - 1, low, high, high + 1)]
    assert allowed == [False, True, True, False]


@pytest.mark.parametrize(
    "found",
    [
        harness("pi", "some-local-model"),
        harness("pi", OPUS, GPT),
        harness("pi", GPT, prompt=300_000),
        harness("opencode", OPUS),
        harness("api-log", "claude-haiku-4-5"),
        harness("api-log", "gpt-4o"),
    ],
)
def test_there_is_no_threshold_without_a_known_window_and_a_key_for_that_model(found):
    assert not found.thresholds


@pytest.mark.parametrize(
    ("found", "line"),
    [
        (harness("claude-code", OPUS), '"autoCompactWindow": 133000'),
        (harness("codex", GPT), "model_auto_compact_token_limit = 100000"),
        (harness("gemini-cli", "gemini-2.5-pro"), '"model": {"compressionThreshold": 0.0954}'),
        (harness("opencode", "gpt-5.2-codex"), '"compaction": {"reserved": 172000}'),
        (harness("pi", OPUS), '"compaction": {"reserveTokens": 100000}'),
        (harness("api-log", GPT), '"context_management": [{"type": "compaction", "compact_threshold": 100000}]'),
    ],
)
def test_each_key_is_in_its_harnesss_own_unit(found, line):
    assert found.setting("compaction", 100_000).line == line


@pytest.mark.parametrize(
    ("log", "model", "levers"),
    [
        ("claude-code", OPUS, set(VALUES) - {"clearing", "polls"}),
        ("codex", GPT, set(VALUES) - {"clearing", "cache_lifetime", "subagent_cache_lifetime"}),
        ("gemini-cli", "gemini-2.5-pro", {"compaction", "result_cap", "clearing"}),
        ("opencode", "gpt-5", {"compaction", "result_cap", "clearing"}),
        ("pi", OPUS, {"compaction", "cache_lifetime"}),
        ("swe-agent", OPUS, {"result_cap", "clearing"}),
        ("mini-swe-agent", OPUS, {"result_cap"}),
        ("api-log", OPUS, set(VALUES) - {"result_cap", "polls", "subagent_model"}),
        ("api-log", GPT, set(VALUES) - {"result_cap", "polls", "subagent_model", "clearing"}),
    ],
)
def test_every_setting_reads_back_from_its_file(log, model, levers):
    settings = all_settings(harness(log, model))
    assert {lever for lever, _ in settings} == levers
    for _, setting in settings:
        [(file, text)] = settings_files([setting]).items()
        read = READERS.get(file.rpartition(".")[2], lambda text: {"lines": text.splitlines()})
        assert read(text) == setting.keys
        assert setting.line.isprintable()
        assert setting.tried == (file in ("claude-code/settings.json", "codex/config.toml"))


def test_lists_are_joined_and_variables_merged():
    claude = harness("claude-code", OPUS)
    changes = {"tools": ("Workflow", "TaskGet"), "todo_tools": ("TaskCreate",), "result_cap": 2000}
    settings = [claude.setting(*change) for change in [*changes.items(), ("subagent_model", "claude-haiku-4-5")]]
    written = json.loads(settings_files(settings)["claude-code/settings.json"])
    assert written["permissions"]["deny"] == [
        "Workflow",
        "TaskGet",
        "TaskCreate",
        "TaskUpdate",
        "TaskList",
        "TodoWrite",
    ]
    assert (written["bashOutputMaxChars"], len(written["env"])) == (8000, 4)
    assert settings[0].keys == {"permissions": {"deny": ["Workflow", "TaskGet"]}}


def test_codex_keys_stand_above_its_tables():
    codex = harness("codex", GPT)
    settings = [codex.setting("subagent_model", "gpt-5.6-luna"), codex.setting("compaction", 90_000)]
    assert settings[0].where.endswith("under [agents]")
    assert tomllib.loads(settings_files(settings)["codex/config.toml"]) == {
        "model_auto_compact_token_limit": 90_000,
        "agents": {"default_subagent_model": "gpt-5.6-luna"},
    }


def test_a_bash_cap_is_never_raised_and_uses_the_variable_below_the_keys_floor():
    claude = harness("claude-code", OPUS)
    assert "bashOutputMaxChars" not in claude.setting("result_cap", 7500).keys
    assert claude.setting("result_cap", 500).keys["env"]["BASH_MAX_OUTPUT_LENGTH"] == "2000"


@pytest.mark.parametrize("log", ["claude-code", "codex"])
@pytest.mark.parametrize("name", ["Bash(rm *)", "mcp__*", 'mcp__a"]\nmodel = "x', "mcp__sk-ant-api03-" + "Ab3d" * 9])
def test_a_name_that_is_a_pattern_or_a_secret_goes_in_no_file(log, name):
    assert harness(log, OPUS).setting("tools", (name,)) is None


def test_an_agents_name_and_tools_stay_text():
    setting = harness("api-log", GPT, name="../support 2").setting("tools", ("a\n\x1b[31mb",))
    assert (setting.file, setting.line) == ("agents/support-2/tools.json", "leave out a b")


def test_the_mini_swe_agent_template_keeps_both_ends():
    keys = harness("mini-swe-agent", OPUS).setting("result_cap", 2).keys
    template = Template(keys["model"]["observation_template"])
    assert template.render(output={"returncode": 0, "output": "12345678"}) == "Exit code 0\n12345678"
    cut = template.render(output={"returncode": 1, "output": "1234567890"})
    assert cut == "Exit code 1\n1234\n[2 characters left out]\n7890"
