"""Word a fix for the harness that its reader runs, whose code most readers cannot change."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tokentax.advise.leak import Site, total_size
from tokentax.harnesses import Harness, Setting, harness_type
from tokentax.harnesses.claude_code import ClaudeCode
from tokentax.table.records import Run

Wording = Callable[[Harness, Sequence[Site]], str]
"""Gives the fix for the sites in one harness."""

_SECOND_SHARE = 0.2
"""A second harness gets a sentence if it has this share of the tokens that the first has at stake."""


@dataclass(frozen=True)
class Fix:
    """A fix whose wording depends only on the harness."""

    in_code: str
    """For a reader who owns the agent's code."""
    otherwise: str | None = None
    """For anyone else. It may hold `{no_setting}` and `{instructions}`. None if the first suits them too."""
    in_claude_code: str | None = None

    def __call__(self, harness: Harness, sites: Sequence[Site]) -> str:
        if harness.owns_code or self.otherwise is None:
            return self.in_code
        if self.in_claude_code and isinstance(harness, ClaudeCode):
            return self.in_claude_code
        return self.otherwise.format(no_setting=no_setting(harness), instructions=harness.instructions_file)


LOAD_UP_FRONT = Fix(
    "Define the tools that most runs load up front, so that the list never changes.",
    "{no_setting} that loads tools up front.",
    "ENABLE_TOOL_SEARCH=false loads them all up front, but adds 7,000 tokens or more to a prompt.",
)


def worded(wording: Wording, sites: Iterable[Site]) -> str:
    """Return the fix for these sites. Where harnesses differ, it is for the one or two with most at stake."""
    by_run: dict[Run, list[Site]] = defaultdict(list)
    for site in sites:
        by_run[site.run].append(site)
    by_harness: dict[type[Harness], list[Site]] = defaultdict(list)
    for run, own in by_run.items():
        by_harness[harness_type(run)] += own

    fixes = []
    for kind, own in by_harness.items():
        harness = kind([own[0].run])
        fixes.append((total_size(own), harness.title, wording(harness, own)))
    fixes.sort(reverse=True)
    (size, title, fix), *others = fixes
    if all(other == fix for _, _, other in others):
        return fix
    next_size, next_title, next_fix = others[0]
    if next_size < _SECOND_SHARE * size:
        return _naming(title, fix)
    if next_fix == fix:
        return _naming(f"{title} and {next_title}", fix)
    return f"{_naming(title, fix)} {_naming(next_title, next_fix)}"


def _naming(title: str, fix: str) -> str:
    """Return the fix, with the harness that it is for unless it opens with that."""
    if fix.lower().startswith(title.lower()):
        return fix
    word, _, rest = fix.partition(" ")
    if word.istitle():
        word = word.lower()
    return f"In {title}, {word} {rest}"


def no_setting(harness: Harness) -> str:
    """Return the words that open a fix for which the harness has no key."""
    return f"{harness.title.replace('your', 'Your')} has no known setting"


def key_of(setting: Setting) -> str:
    """Return the name of a setting's first key, such as `permissions.deny`. A variable goes by its own name."""
    path = []
    keys = setting.keys
    while isinstance(keys, dict):
        path.append(next(iter(keys)))
        keys = keys[path[-1]]
    if path == ["lines"]:
        return setting.line.removeprefix("export ")
    if path[0] == "mcp_servers":
        path[1] = "NAME"  # It is trace text, which advice quotes only between backticks.
    return ".".join(path).removeprefix("env.")
