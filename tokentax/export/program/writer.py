"""Write one rule as a function in the restricted language."""

import re
from collections.abc import Generator, Iterator, Mapping
from itertools import chain

from tokentax.engine.rules import MAX_RULE_TURNS, Link, Rule, RuleAction
from tokentax.engine.shell import bare_name
from tokentax.export.expressions import Inexpressible, ProgramDialect, all_of, free_name, is_one_of
from tokentax.export.layout import INDENT, Code, call, docstring, lines
from tokentax.rules.describe import describe, is_repeat

VARIABLES = frozenset({"trigger", "step", "item"})
_MAX_LINES = 300


class Writer:
    """Writes one rule.

    `tools` gives each tool's name in the file, and `taken` holds every name that a variable must avoid.
    """

    def __init__(self, rule: Rule, tools: Mapping[str, str], taken: set[str]) -> None:
        self._rule = rule
        self._tools = tools
        self._taken = taken

    def function(self, name: str) -> list[str]:
        """Return the function's lines. Every link can start it, since the model may make any step of a chain."""
        links = self._rule.links
        if any(self._returns_to(link) for link in links):
            body: Iterator[str] = self._loop()
        else:
            body = chain.from_iterable(self._branch(link, "trigger", 1, self._taken) for link in links)
        written = [f"def {name}(trigger):", *docstring(describe(self._rule))]
        for line in body:
            written.append(line)
            if len(written) > _MAX_LINES:
                raise Inexpressible("its branches are too many to read as one function")
        return written

    def _followers(self, action: RuleAction) -> list[Link]:
        return [link for link in self._rule.links if {action.name, bare_name(action.name)} & {*link.after}]

    def _returns_to(self, start: Link) -> bool:
        seen: set[Link] = set()
        waiting = [start]
        while waiting:
            for action in waiting.pop().actions:
                found = set(self._followers(action)) - seen
                seen |= found
                waiting += found
        return start in seen

    def _branch(self, link: Link, step: str, depth: int, taken: set[str]) -> Iterator[str]:
        """Write a link, with the links that follow from its calls nested inside."""
        yield from lines(_test(link, step, by_name=step in ("trigger", "step")), depth, "if ", ":")
        later: list[Iterator[str]] = []
        for action in link.actions:
            followers = self._followers(action)
            result = free_name(_result_name(action), "result", taken) if followers else ""
            taken = taken | {result}
            inner = yield from self._action(action, link, step, result, depth + 1, taken)
            for follower in followers:
                branch = self._branch(follower, result, inner, taken)
                if inner > depth + 1:  # The call is in a loop or a condition, and its result exists only there.
                    yield from branch
                else:
                    later.append(branch)
        yield from chain.from_iterable(later)

    def _loop(self) -> Iterator[str]:
        """Write polling, retrying or paging. `step` is the latest call that the rule can go on from."""
        links = self._rule.links
        going_on = [link for link in links if any(map(self._followers, link.actions))]
        rounds = MAX_RULE_TURNS
        if len(links) == 1 and all(is_repeat(action, links[0]) for action in links[0].actions):
            rounds = min(links[0].limit, MAX_RULE_TURNS)
        yield f"{INDENT}step = trigger"
        yield f"{INDENT}for _ in range({rounds}):"
        for link in links:
            if link not in going_on:
                yield from self._branch(link, "step", 2, self._taken)
        keyword = "if "
        for link in going_on:
            *others, onward = sorted(link.actions, key=lambda action: bool(self._followers(action)))
            if onward.each or any(map(self._followers, others)):
                raise Inexpressible("its loop fans out, so that several calls lead back into it")
            yield from lines(_test(link, "step", by_name=True), 2, keyword, ":")
            keyword = "elif "
            for action in others:
                yield from self._action(action, link, "step", "", 3, self._taken)
            yield from self._action(onward, link, "step", "step", 3, self._taken)
        yield f"{INDENT * 2}else:"
        yield f"{INDENT * 3}break"

    def _action(
        self, action: RuleAction, link: Link, step: str, result: str, depth: int, taken: set[str]
    ) -> Generator[str, None, int]:
        """Write one call with the blocks around it, and return the depth at which it stands."""
        dialect = ProgramDialect(step, "item" if action.each else "None", taken)
        if action.each:
            yield from lines(dialect.loop_items(action.each), depth, "for item in ", ":")
            depth += 1
        if link.item_guards():
            yield from lines(all_of(dialect.conditions(link.item_guards())), depth, "if ", ":")
            depth += 1
        arguments = dialect.keywords(action.args)
        for name, value in dialect.assignments.items():
            yield from lines(value, depth, f"{name} = ")
        tool = self._tools[action.tool]
        if link.once:
            made = call(f"{tool}.once", *arguments)
        elif link.limit > 1:
            made = call(f"{tool}.at_most", str(min(link.limit, MAX_RULE_TURNS)), *arguments)
        else:
            made = call(tool, *arguments)
        yield from lines(made, depth, f"{result} = " if result else "")
        return depth


def _test(link: Link, step: str, by_name: bool) -> Code:
    guards = link.trigger_guards()
    tests = ProgramDialect(step).conditions(guards)
    if by_name:
        tests.insert(0, is_one_of(f"{step}.name", link.after))
    elif all(guard.outcome is None for guard in guards):
        tests.insert(0, f"{step}.made")
    return all_of(tests)


def _result_name(action: RuleAction) -> str:
    """Return `order` for `get_order`, `test` for `make test`, and `read_result` for `Read`."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", action.name.rpartition("__")[2]).lower())
    return "_".join(words[1:4] or [*words, "result"])
