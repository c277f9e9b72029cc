"""Write pricing/*.yaml from the installed genai-prices, with the facts that it cannot express added.

LiteLLM's table fills its gaps and checks the result: each disagreement is printed.

Usage: python scripts/export_prices.py [--litellm [FILE]] [--date YYYY-MM-DD] [FOLDER]

To refresh the prices, raise the version of genai-prices in pyproject.toml, run this, and put any new generation of
models in tokentax/prices/lineups.py. `--litellm` reads LiteLLM's rows anew, from FILE or from the installed package
(`uv run --with litellm`). Without it they are as last read.

The constants below hold our additions. Fast mode on Opus 4.6 and 4.7 is from third-party reports, and which models have
background windows is our reading of OpenAI's guide. `NO_REASONING` is not complete. DeepSeek's peak hours ignore public
holidays, and `mistral-large-latest` has today's rates on every date. `codex-auto-review` and `gpt-reserve` have no
price, because neither source says which model serves them.
"""

import argparse
import re
from copy import deepcopy
from datetime import UTC, date, datetime
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from typing import Any

import genai_prices
import yaml
from genai_prices.data import providers
from genai_prices.types import ModelInfo, StartDateConstraint, TieredPrices, TimeOfDateConstraint
from second_source import NOT_TEXT, Entry, disagreements, read_snapshot, take_snapshot, tidy

from tokentax.prices.book import PriceBook
from tokentax.prices.names import BEDROCK_REGIONAL, name_key, spellings
from tokentax.prices.schema import VERSION, PriceFile

Prices = dict[str, Any]
"""A source price list: a number or `TieredPrices` under each of the source's keys."""

PRIMARY = f"genai-prices {genai_prices.__version__}"
SOURCES = {provider.id: provider for provider in providers}
FILES = {
    # file: (title, the source's provider, the models to take from it)
    "amazon": ("Amazon", "aws", r"(global\.)?amazon\.nova(?!.*sonic)"),
    "anthropic": ("Anthropic", "anthropic", r""),
    "cohere": ("Cohere", "cohere", r""),
    "deepseek": ("DeepSeek", "deepseek", r""),
    "google": ("Google", "google", r"gem"),
    "meta": ("Meta", "meta", r""),
    "minimax": ("MiniMax", "minimax", r""),
    "mistral": ("Mistral", "mistral", r"(?!zai|deepseek)"),
    "moonshot": ("Moonshot", "moonshotai", r""),
    "openai": ("OpenAI", "openai", r"gpt|chatgpt|o\d|codex|computer"),
    "qwen": ("Qwen (OpenRouter's rates)", "openrouter", r"qwen/"),
    "xai": ("xAI", "x-ai", r""),
    "zai": ("Z.ai", "zai", r""),
}
RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_long": "cache_write_1h_mtok",
}
NOTICE = """\
# Written by scripts/export_prices.py: change that, not this. US dollars per million tokens.
# Data from genai-prices, MIT licence, copyright (c) Pydantic Services Inc. 2025 to present,
# and from LiteLLM, MIT licence, copyright (c) 2023 Berri AI. See NOTICE.
"""

# What follows is not in the source's data. The first pattern that matches a name applies.
MIN_PREFIX_TOKENS = {
    r"claude-(opus-4-[56]|haiku-4-5)": 4096,
    r"claude-(opus-4-7|3-haiku|3-5-haiku)": 2048,
    r"claude-(opus-5|fable|mythos|\w+-5-[56])": 512,
    r"claude|gpt|o\d|codex": 1024,
    r"gemini-2": 2048,
    r"gemini": 4096,
}
LIFETIMES_S = {r"claude": (300, 3600), r"gpt-(5\.6|6)": (1800, 43_200)}
LONG_WRITE_OVER_SHORT = {r"gpt-": 2}
EXTRA_TIERS = {r"claude-opus-4-[67]": {"batch": 0.5, "fast": 6}, r"claude": {"batch": 0.5}}
US_INFERENCE = {r"claude-(\w+-4-[6-9]|[a-z]+-[5-9])": 1.1}
NO_REASONING = re.compile(
    r"""claude-(v1|2|3-(?!7))
    | (chat)?gpt-[34]
    | gemini-(1|2\.0|pro|flash-1) | gemma-2
    | deepseek-chat
    | moonshot-v1 | kimi-k2(-\d|-turbo|$)
    | codestral | devstral | mixtral | pixtral | ministral
    | qwen-?2 | qwen3-coder | qwen3-.*-instruct
    | grok-(2|3$|3-fast|.*non-reasoning)""",
    re.VERBOSE,
)
# The source cannot tie peak hours to dates or weekdays. Its comments give both; peak is twice off-peak.
DEEPSEEK_V4 = r"deepseek-(v4|flash)"
PEAK_FROM, WEEKDAYS_ONLY_FROM = date(2026, 8, 17), date(2026, 8, 23)
# The source has only the first context window of these names, which DeepSeek moved on to later models.
DEEPSEEK_ROLLING = ("deepseek-chat", "deepseek-reasoner")

BACKGROUND_MODELS = r"gpt-6\.[23]-(astra|sol)$"
BACKGROUND_TIERS = {"background-2h": 0.7, "background-8h": 0.6}
BACKGROUND_SOURCE = "developers.openai.com/api/docs/guides/background"
FROM_SECOND_SOURCE = {
    # file: {our name: LiteLLM's}. The primary source lacks these models, or has an older model's rates for them.
    "anthropic": {"claude-mythos-5": "claude-mythos-5", "claude-mythos-5-1": "claude-mythos-5-1"},
    "deepseek": {"deepseek-v3.2": "deepseek/deepseek-v3.2"},
    "google": {
        "gemini-2.5-computer-use-preview": "gemini/gemini-2.5-computer-use-preview-10-2025",
        "gemini-2.5-flash-preview-09-2025": "gemini-2.5-flash-preview-09-2025",
        "gemini-3.8-flash-cyber": "gemini-3.8-flash-cyber",
        "vertex_ai/gemini-2.5-pro": "gemini-2.5-pro",
    },
    "mistral": {"devstral-latest": "mistral/devstral-latest", "mistral-large-latest": "mistral/mistral-large-latest"},
    "openai": {
        "gpt-daybreak-blue-latest": "gpt-daybreak-blue-latest",
        "gpt-daybreak-red-latest": "gpt-daybreak-red-latest",
    },
    "qwen": {
        "qwen3.5-flash": "dashscope/qwen3.5-flash",
        "qwen3.8-max": "dashscope/qwen3.8-max",
        "qwen4-max": "dashscope/qwen4-max",
    },
    "zai": {"glm-5-code": "zai/glm-5-code", "glm-5v-turbo": "zai/glm-5v-turbo"},
}
WRITTEN_OUT: dict[str, dict[str, Entry]] = {
    "anthropic": {
        # LiteLLM's own row for this name repeats Mythos 5's rates, against the announced $25 and $125.
        "claude-mythos-preview": {
            "input": 25,
            "output": 125,
            "cache_read": 2.5,
            "cache_write": 31.25,
            "cache_write_long": 50,
            "regions": {BEDROCK_REGIONAL: 1.1},
            "source": "LiteLLM 1.115.1's row for Bedrock, less the regional premium",
        },
    },
    "moonshot": {
        # Only Bedrock sells a model of this name.
        "kimi-k3.1": {
            "input": 4,
            "output": 20,
            "cache_read": 0.2,
            "cache_write": 5,
            "regions": {BEDROCK_REGIONAL: 1.1},
            "source": "genai-prices 0.4.2's entry for Bedrock",
        },
    },
}
LONG_CONTEXT = {
    "claude-sonnet-4-0": {"above": 200_000, "input": 6, "output": 22.5, "cache_read": 0.6, "cache_write": 7.5}
    | {"cache_write_long": 12},
}
"""From LiteLLM's rows for Bedrock. A 1-hour write costs twice the input, as on every Claude model."""
EXTRA_ALIASES = {
    "claude-sonnet-4-5": ["claude-4.5-sonnet"],  # OpenRouter's responses
    "claude-sonnet-4-6": ["claude-4.6-sonnet"],
    "computer-use": ["computer-use-preview"],
    "gemini-3-flash-preview": ["google/gemini-3-flash"],  # Gateways' name for it
    "gemini-3.5-flash": ["gemini-3-flash"],  # Gemini CLI's name for it on Code Assist
    "grok-4.20": ["grok-4.20-reasoning", "grok-4.20-non-reasoning"],
    "nova-2-lite": ["nova-2-lite-v1"],
    "nova-lite": ["nova-lite-v1"],
    "nova-micro": ["nova-micro-v1"],
    "nova-premier": ["nova-premier-v1"],
    "nova-pro": ["nova-pro-v1"],
}


def fact(table: dict[str, Any], name: str) -> Any:
    return next((value for pattern, value in table.items() if re.match(pattern, name)), None)


def rate_at(price: Any, prompt_tokens: int) -> float:
    if isinstance(price, TieredPrices):
        price = [price.base, *(tier.price for tier in price.tiers if prompt_tokens > tier.start)][-1]
    return float(price)


def tariff(prices: Prices, name: str, scale: dict[str, float] | None = None) -> Entry:
    """The five rates and their long-context cliffs, each times its `scale`."""

    def rates(size: int) -> Entry:
        found = {
            ours: tidy(rate_at(prices[theirs], size) * (scale or {}).get(ours, 1))
            for ours, theirs in RATES.items()
            if prices.get(theirs) is not None
        }
        if "cache_write" in found and (ratio := fact(LONG_WRITE_OVER_SHORT, name)):
            found["cache_write_long"] = tidy(found["cache_write"] * ratio)
        return found

    tiered = [prices[key] for key in RATES.values() if isinstance(prices.get(key), TieredPrices)]
    starts = sorted({tier.start for price in tiered for tier in price.tiers})
    return rates(0) | ({"long_context": [{"above": start} | rates(start + 1) for start in starts]} if starts else {})


def conditions(model: ModelInfo, kind: type) -> list[Any]:
    dated = model.prices if isinstance(model.prices, list) else []
    return [one for one in [*dated, *(model.price_variants or [])] if isinstance(one.constraint, kind)]


def prices_on(model: ModelInfo, day: date, context: dict[str, str] | None = None) -> Prices:
    """Late in the UTC day, which is off peak wherever there is a peak."""
    return vars(model.get_prices(datetime(day.year, day.month, day.day, 23, tzinfo=UTC), context))


def service_tiers(model: ModelInfo, name: str, day: date) -> Entry:
    """The source dates a tier from when it first recorded it. Before then, the tier keeps its ratio to standard."""
    standard = prices_on(model, day)
    tiers = dict(fact(EXTRA_TIERS, name) or {})
    for context in {tuple(variant.when.items()) for variant in model.price_variants or []}:
        variants = [variant for variant in model.price_variants if tuple(variant.when.items()) == context]
        known = max(day, min(variant.constraint.start_date if variant.constraint else day for variant in variants))
        then, own = tariff(prices_on(model, known), name), tariff(prices_on(model, known, dict(context)), name)
        ratios = {key: own[key] / then[key] for key in RATES if then.get(key) and key in own}
        if then != tariff(standard, name):
            own = tariff(standard, name, ratios)
        if own != tariff(standard, name):
            uniform = own == tariff(standard, name, dict.fromkeys(RATES, ratios["input"]))
            tiers[context[0][1]] = tidy(ratios["input"]) if uniform else own
    return dict(sorted(tiers.items()))


def peak(model: ModelInfo, name: str, day: date) -> Entry | None:
    windows = conditions(model, TimeOfDateConstraint)
    if not windows:
        return None
    hours = {"hours": [f"{one.constraint.start_time:%H:%M}-{one.constraint.end_time:%H:%M}" for one in windows]}
    if not re.match(DEEPSEEK_V4, name):
        # A dated price list ends the hours that were listed before it.
        if any(one.constraint.start_date <= day for one in conditions(model, StartDateConstraint)):
            return None
        return hours | tariff(vars(windows[0].prices), name)
    if day < PEAK_FROM:
        return None
    weekdays = {"weekdays_only": True} if day >= WEEKDAYS_ONLY_FROM else {}
    return hours | weekdays | tariff(prices_on(model, day), name, dict.fromkeys(RATES, 2))


def period(model: ModelInfo, name: str, day: date) -> Entry:
    prices = prices_on(model, day)
    extras = {
        "web_search": tidy(prices.get("web_searches_kcount") or 0),
        "service_tiers": service_tiers(model, name, day),
        "peak": peak(model, name, day),
    }
    return tariff(prices, name) | {key: value for key, value in extras.items() if value}


def history(model: ModelInfo, name: str) -> Entry:
    days = {one.constraint.start_date for one in conditions(model, StartDateConstraint)}
    first_day = date(2020, 1, 1)
    if re.match(DEEPSEEK_V4, name):
        # A model with no dated prices came out after both changes to the peak hours.
        days, first_day = (days | {WEEKDAYS_ONLY_FROM}, first_day) if days else (days, WEEKDAYS_ONLY_FROM)
    first = latest = period(model, name, first_day)
    changes = []
    for day in sorted(days):
        if (current := period(model, name, day)) != latest:
            changes.append({"since": day} | current)
            latest = current
    return first | ({"changes": changes} if changes else {})


def regions(name: str) -> Entry:
    found = {"us": multiplier} if (multiplier := fact(US_INFERENCE, name)) else {}
    bedrock = {
        model.id.partition(".")[0]: rate_at(prices_on(model, date.max)["input_mtok"], 0)
        for model in SOURCES["aws"].models
        if name_key(name) in spellings(model.id.replace("regional.", "us."))
    }
    if "regional" in bedrock and bedrock.get("global", bedrock["regional"]) != bedrock["regional"]:
        found[BEDROCK_REGIONAL] = tidy(bedrock["regional"] / bedrock["global"])
    return found


def cache(name: str, entry: Entry) -> Entry:
    if not any("cache_read" in one for one in [entry, *entry.get("changes", [])]):
        return {}
    lifetimes = fact(LIFETIMES_S, name) if "cache_write" in entry else None
    terms = dict(zip(("lifetime_s", "long_lifetime_s"), lifetimes or (), strict=False))
    return terms | {"min_prefix_tokens": fact(MIN_PREFIX_TOKENS, name) or 0}


def abilities(model: ModelInfo, name: str) -> Entry:
    """The source has only the first window of a name that was moved on to later models."""
    found: Entry = {}
    if model.context_window and name not in DEEPSEEK_ROLLING:
        found["context_window"] = model.context_window
    if NO_REASONING.match(name):
        found["reasoning"] = False
    return found


def literals(clause: Any) -> list[str]:
    """The names that a match rule spells out. Its open-ended matching is not kept: that would price unknown models."""
    fields = vars(clause)
    nested = [text for child in fields.get("or_") or fields.get("and_") or [] for text in literals(child)]
    return nested + [fields[key] for key in ("equals", "starts_with", "contains", "ends_with") if key in fields]


def short_name(name: str) -> str:
    return re.sub(r"^(\w+\.)?amazon\.|-v1:0$", "", name.rpartition("/")[2].lower())


def aliases(model: ModelInfo, name: str, taken: set[str]) -> list[str]:
    """Other names of the model, less those that already lead to it."""
    texts = [text for text in literals(model.match) if not re.search(r"(flash-0|-20\d\d|\.)$", text)]  # Half a name.
    likely = [name.removesuffix("-latest")]
    if name.startswith("gemini") and not name.endswith("-preview"):
        likely.append(f"{name}-preview")
    texts += filter(model.is_match, likely)
    known, found = {name_key(name)}, []
    for text in sorted({short_name(text).rstrip("-@") for text in texts}, key=lambda text: (len(text), text)):
        leads_to = next((key for key in spellings(text) if key in known or key in taken), None)
        if leads_to not in known and name_key(text) not in taken and not NOT_TEXT.search(text):
            known.add(name_key(text))
            found.append(text)
    return found


def entries(provider: str, pattern: str) -> dict[str, Entry]:
    models = {
        short_name(model.id): model
        for model in SOURCES[provider].models
        if re.match(pattern, model.id) and not NOT_TEXT.search(short_name(model.id))
        if {"input", "output"} <= tariff(prices_on(model, date.min), model.id).keys()
    }
    taken = set(map(name_key, models))
    result = {}
    for name, model in models.items():
        entry = history(model, name) | abilities(model, name)
        extras = {"regions": regions(name), "cache": cache(name, entry), "aliases": aliases(model, name, taken)}
        result[name] = entry | {key: value for key, value in extras.items() if value}
    return result


def completed(file: str, models: dict[str, Entry]) -> dict[str, Entry]:
    """Return a file's models with what the primary source lacks. Each that gains a rate names its sources."""
    second, theirs = read_snapshot()
    for name, entry in models.items():
        sources = [PRIMARY]
        rows = [theirs[key] for key in (f"gemini/{name}", f"{file}/{name}", name) if key in theirs]
        before = deepcopy(entry)
        for row in rows:
            fill_gaps(entry, row)
        if name in LONG_CONTEXT:
            entry["long_context"] = [LONG_CONTEXT[name]]
        if entry != before:
            sources.append(second)
        if re.match(BACKGROUND_MODELS, name):
            for listed in (entry, *entry.get("changes", ())):
                listed["service_tiers"] |= BACKGROUND_TIERS
            sources.append(BACKGROUND_SOURCE)
        if name in EXTRA_ALIASES:
            entry["aliases"] = [*entry.get("aliases", ()), *EXTRA_ALIASES[name]]
        if sources[1:]:
            entry["source"] = ", ".join(sources)
    added = {name: theirs[key] | {"source": second} for name, key in FROM_SECOND_SOURCE.get(file, {}).items()}
    for name, entry in (added | WRITTEN_OUT.get(file, {})).items():
        terms = cache(short_name(name), entry)
        models[name] = entry | ({"cache": terms} if terms else {})
    return models


def fill_gaps(entry: Entry, row: Entry) -> None:
    """Add the second source's tiers and regions. No rate of the primary source is replaced.

    A tier with rates of its own goes only to the price lists that have the same standard rates.
    """
    for listed in (entry, *entry.get("changes", ())):
        is_same = (listed["input"], listed["output"]) == (row["input"], row["output"])
        if is_same and "long_context" in row and "long_context" not in listed and "changes" not in entry:
            listed["long_context"] = row["long_context"]
        for tier, rates in row.get("service_tiers", {}).items():
            if is_same or not isinstance(rates, dict):
                listed.setdefault("service_tiers", {}).setdefault(tier, rates)
    for region, factor in row.get("regions", {}).items():
        entry.setdefault("regions", {}).setdefault(region, factor)


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def export(folder: Path, day: date) -> None:
    for file, (title, provider, pattern) in FILES.items():
        document = {
            "version": VERSION,
            "provider": title,
            "source": PRIMARY,
            "url": SOURCES[provider].pricing_urls[0],
            "date": day,
            "models": completed(file, entries(provider, pattern)),
        }
        text = yaml.dump(document, Dumper=Dumper, sort_keys=False, default_flow_style=None, width=120)
        (folder / f"{file}.yaml").write_text(NOTICE + text, encoding="utf-8")


def check(folder: Path, day: date) -> None:
    """Print where the exported files and the second source disagree."""
    second, theirs = read_snapshot()
    lines = list(disagreements(PriceBook(sorted(folder.glob("*.yaml")), PriceFile()), theirs, day))
    for line in lines:
        print(line)
    print(f"{len(theirs) - len(lines)} of {second}'s {len(theirs)} names agree within 3%. Above, ours comes first.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Export the bundled price files.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent.parent / "pricing")
    parser.add_argument("--date", type=date.fromisoformat, default=date.today(), help="the date to record")
    parser.add_argument(
        "--litellm", nargs="?", type=Path, default=argparse.SUPPRESS, metavar="FILE",
        help="read LiteLLM's table anew, from this file or else from the installed package",
    )  # fmt: skip
    arguments = parser.parse_args()
    if "litellm" in arguments:
        try:
            take_snapshot(arguments.litellm)
        except (OSError, ValueError, PackageNotFoundError) as error:
            parser.error(f"cannot read LiteLLM's table: {error}")
    export(arguments.folder, arguments.date)
    check(arguments.folder, arguments.date)
