"""A plan made by hand, with something of every kind, for the tests of how plans are shown and written."""

from msgspec.structs import replace

from tokentax.harnesses import Setting
from tokentax.planning.model import Assumption, Change, Curve, Option, Plan, Point

COMPACT = Setting(
    harness="codex",
    line="model_auto_compact_token_limit = 80000",
    where="~/.codex/config.toml",
    undo="Delete the line.",
    tried=True,
    file="codex/config.toml",
    keys={"model_auto_compact_token_limit": 80_000},
    caveat="It must stand above any table.",
    version="0.177.3",
)
CAP = replace(COMPACT, line="tool_output_token_limit = 4000", keys={"tool_output_token_limit": 4000}, caveat=None)
CURVE = Curve(
    "codex",
    logged_usd=0.40,
    logged_compactions=1,
    chosen_tokens=80_000,
    points=(
        Point(20_000, 2.00, 1.00, 4.00, 90),
        Point(40_000, 0.35, 0.30, 0.45, 20),
        Point(80_000, 0.25, 0.20, 0.30, 6),
        Point(320_000, 0.40, 0.40, 0.40, 1),
    ),
)


def without(tool):
    """Return the change that drops a tool, with a setting that was not tried."""
    setting = Setting(
        harness="claude-code",
        line=f'"permissions": {{"deny": ["{tool}"]}}',
        where="~/.claude/settings.json",
        undo="Take the name out.",
        tried=False,
        file="claude-code/settings.json",
        keys={"permissions": {"deny": [tool]}},
    )
    return Change(kind="tools", agent="codex", value=(tool,), summary=f"Drop `{tool}`.", usd=0.01, setting=setting)


def plan_for(analyzer, tool="Workflow"):
    """Return a plan that saves $0.21, with the analysis's counted rules."""
    ids = tuple(finding.rule.id for finding in analyzer.findings if finding.counted)
    changes = (
        Change(kind="compaction", agent="codex", value=80_000, summary="Compact at 80k.", usd=0.15, setting=COMPACT),
        Change(kind="rules", agent="codex", value=ids, summary="Run the rules.", usd=0.05, target="python"),
        without(tool),
    )
    options = (
        Option(
            kind="result_cap",
            agent="codex",
            value=4000,
            summary="Cap results at 4,000 tokens.",
            usd=0.03,
            setting=CAP,
            break_even=0.35,
            why="The agent may ask again.",
        ),
        Option(kind="model", agent="", value="tiny", summary="Use `tiny`.", usd=0.3, why="Untested.", bill_usd=0.1),
    )
    assumptions = (Assumption("summary_tokens", "codex", 2500.0, "measured", "A summary has 2,500 tokens."),)
    return Plan(0.21, 0.16, 0.26, True, changes, options, assumptions, (CURVE,), ("The cache was left alone.",))
