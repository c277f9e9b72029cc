import pytest

from tokentax.providers.anthropic import side_usage
from tokentax.providers.chat import logs_cache
from tokentax.providers.parse import parse_receipt, parse_usage
from tokentax.table.records import Usage

CHAT = {"prompt_tokens": 1000, "completion_tokens": 200}
NAMED = {"input_tokens": 1000, "output_tokens": 200}
LIFETIMES = {"ephemeral_5m_input_tokens": 60, "ephemeral_1h_input_tokens": 40}
CACHE = {"cache_read_input_tokens": 700, "cache_creation_input_tokens": 100}


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        (
            CHAT | {"completion_tokens_details": {"reasoning_tokens": 150}, "total_tokens": 1200},
            (1000, 200, 0, 0, 0, 150),
        ),
        (
            CHAT | {"completion_tokens_details": {"reasoning_tokens": 150}, "total_tokens": 1350},
            (1000, 350, 0, 0, 0, 150),
        ),
        (CHAT | {"prompt_cache_hit_tokens": 640, "prompt_cache_miss_tokens": 360}, (1000, 200, 640)),
        (CHAT | CACHE | {"prompt_tokens_details": {"cached_tokens": 700}}, (1000, 200, 700, 100)),
        (
            CHAT | CACHE | {"prompt_tokens_details": {"cache_creation_token_details": LIFETIMES}},
            (1000, 200, 700, 100, 40),
        ),
        (CHAT | CACHE | {"prompt_tokens": 703}, (803, 200, 700, 100)),
        (CHAT | CACHE | {"prompt_tokens": 703, "total_tokens": 903}, (803, 200, 700, 100)),
        (CHAT | CACHE | {"prompt_tokens": 703, "total_tokens": 1703}, (1503, 200, 700, 100)),
        (CHAT | {"cached_tokens": 800, "total_tokens": 2000}, (1800, 200, 800)),
        (CHAT | {"cached_tokens": 800, "reasoning_tokens": 150, "total_tokens": 2150}, (1800, 350, 800, 0, 0, 150)),
        (CHAT | CACHE | {"prompt_tokens": 3}, (803, 200, 700, 100)),
        ({"prompt_tokens": "1000", "completion_tokens": 200.0, "prompt_tokens_details": None}, (1000, 200)),
        (NAMED | {"input_tokens_details": {"cached_tokens": 700}}, (1000, 200, 700)),
        (
            NAMED
            | {
                "input_tokens_details": {"cache_write_tokens": 90, "cache_write_tokens_details": {"ttl_12h_tokens": 30}}
            },
            (1000, 200, 0, 90, 30),
        ),
        (NAMED | {"input_token_details": {"cache_read": 700, "cache_creation": 100}}, (1000, 200, 700, 100)),
        (NAMED | CACHE | {"cache_creation": LIFETIMES}, (1800, 200, 700, 100, 40)),
        ({"input_tokens": 3, "cache_creation_input_tokens": 12304, "output_tokens": 550}, (12307, 550, 0, 12304)),
    ],
)
def test_counts_are_inclusive_whatever_the_convention(logged, expected):
    assert parse_usage(logged) == Usage(*expected)


@pytest.mark.parametrize(
    ("details", "expected", "tier"),
    [
        ({"priority": 200, "priority_cache_read": 800}, (800,), "priority"),
        ({"flex_cache_read": 800}, (800,), "flex"),
        (LIFETIMES | {"cache_read": 700, "cache_creation": 0}, (700, 100, 40), None),
        ({"cached_tokens": 800, "text_tokens": 1000}, (800,), None),
    ],
)
def test_langchains_details_give_the_cache_and_the_tier(details, expected, tier):
    receipt = parse_receipt(NAMED | {"input_token_details": details})
    assert (receipt.usage, receipt.service_tier) == (Usage(1000, 200, *expected), tier)


def test_a_negative_count_is_refused():
    with pytest.raises(ValueError, match="not a token count"):
        parse_usage({"prompt_tokens": -1})


def test_cache_detail_is_known_only_where_it_was_logged():
    assert not logs_cache(CHAT | {"prompt_tokens_details": None})
    assert logs_cache(CHAT | {"prompt_tokens_details": {"text_tokens": 1000}})
    assert logs_cache(NAMED | {"cache_read_input_tokens": 0})


@pytest.mark.parametrize(("model", "output"), [("gemini-2.5-pro", 260), ("gpt-4.1", 200)])
def test_gemini_thoughts_show_only_in_the_total(model, output):
    assert parse_receipt(CHAT | {"total_tokens": 1260}, model).usage.output_tokens == output


def test_speed_region_and_searches():
    extras = {"speed": "fast", "inference_geo": "us", "server_tool_use": {"web_search_requests": 2}}
    receipt = parse_receipt(NAMED | extras | {"service_tier": "standard"})
    assert (receipt.service_tier, receipt.region, receipt.web_searches) == ("fast", "us", 2)


@pytest.mark.parametrize(
    ("logged", "incomplete"),
    [
        (CHAT, False),
        (CHAT | {"completion_tokens": 0}, False),
        (CHAT | {"completion_tokens": None}, True),
        ({"output_tokens": 5}, True),
    ],
)
def test_a_missing_count_is_not_taken_for_zero(logged, incomplete):
    assert parse_receipt(logged).incomplete == incomplete


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (["message", "advisor_message", "message"], [("advisor", 1)]),
        (["compaction", "message"], [("compaction", 0)]),
        (["message", "fallback_message"], [("retry", 0)]),
    ],
)
def test_only_iterations_outside_the_totals_are_side_usage(kinds, expected):
    found = side_usage({"iterations": [NAMED | {"type": kind} for kind in kinds]})
    assert [(side.purpose, side.index) for side in found] == expected
