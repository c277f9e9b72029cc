"""Print what plans and rules save on several sets of traces, as the Markdown tables in docs/results.md.

Usage: python -m benchmarks.results FOLDER, where FOLDER holds the sets named below.
"""

import sys
from pathlib import Path

import tokentax
from tokentax.figures import dollars, share

GEMINI, MINI, BY_NAME = {"model": "gemini-3-flash-preview"}, {"model": "gpt-5-mini"}, {"task_from": r"([^/]+)-run"}
SETS = [
    ("retail-gemini", GEMINI),
    ("retail-gemini-rerun-a", GEMINI),
    ("retail-gemini-rerun-b", GEMINI),
    ("retail-gpt5mini", MINI),
    ("retail-gpt5mini-workflow", MINI),
    ("retail-gpt5mini-workflow", {**MINI, "safe": "goto_node"}),
    ("tau2-retail", {}),
    ("tau2-airline", {}),
    ("tau-airline-no-usage", {"model": "gpt-4o"}),
    ("claude-stream-browser", BY_NAME),
    ("claude-stream-github-cli", BY_NAME),
    ("claude-stream-github-mcp", BY_NAME),
    ("mini-swe-v1", {}),
    ("mini-swe-v1", {"safe": "python"}),
    *((name, {}) for name in ("mini-swe-v2", "claude-code", "codex", "gemini-cli", "pi", "deepseek-harness")),
    *((name, {}) for name in ("api-logs", "langfuse", "spans")),
]
LONG_SESSIONS = ("long-claude-1m", "long-codex", "long-claude-200k")


def plan_row(label: str, report: dict) -> str:
    totals, plan = report["totals"], report["plan"]
    cost = totals["cost_usd"]
    changes = [f"`{change['setting']['line']}` {share(change['usd'], cost)}" for change in plan["changes"]]
    cells = [
        label,
        f"{totals['runs']:,}",
        f"{totals['calls']:,}",
        dollars(cost),
        share(plan["usd"], cost),
        f"{share(plan['low_usd'], cost)} to {share(plan['high_usd'], cost)}",
        ", ".join(changes),
    ]
    return f"| {' | '.join(cells)} |"


def row(label: str, report: dict) -> str:
    totals, saved, most, interval = (report[key] for key in ("totals", "savings", "ceiling", "savings_interval"))
    calls, cost = totals["calls"], totals["cost_usd"]
    cells = [
        label,
        f"{totals['runs']:,}",
        f"{calls:,}",
        dollars(cost),
        str(sum(rule["counted"] and rule["kind"] != "remainder" for rule in report["rules"])),
        share(saved["calls"], calls),
        share(saved["usd"], cost),
        " to ".join(share(usd, cost) for usd in interval["usd"]) if interval else "",
        f"{share(most['calls'], calls)}, {share(most['usd'], cost)}",
    ]
    return f"| {' | '.join(cells)} |"


def main(folder: Path) -> None:
    print("| traces | runs | calls | bill | saved | range | changes |\n|---|" + "--:|" * 5 + "---|")
    for name in LONG_SESSIONS:
        print(plan_row(name, tokentax.analyze(folder / name).to_dict()), flush=True)
    print("\n| traces | runs | calls | bill | rules | calls removed | dollars saved | 95% interval | ceiling |")
    print("|---|" + "--:|" * 8)
    sure = []
    for name, options in SETS:
        report = tokentax.analyze(folder / name, **options).to_dict()
        print(row(name + (f" with `--safe {options['safe']}`" if "safe" in options else ""), report), flush=True)
        sure += [
            rule["held_out"] for rule in report["rules"] if rule["counted"] and rule["kind"] in ("fixed", "likely")
        ]
    hits, fired = (sum(each[key] for each in sure) for key in ("hits", "fired"))
    print(
        f"\nCounted `fixed` and `likely` rules were right {hits:,} times in {fired:,} held out ({share(hits, fired)})."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
