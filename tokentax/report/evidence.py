"""Gather a rule's evidence for `explain` and the HTML report: plain answers, argument sources and cited calls."""

from collections.abc import Container, Iterator

from msgspec import Struct

from tokentax.advise.pricing import Citation
from tokentax.backtest.play import Fetch, Played
from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.engine.steps import USER
from tokentax.masking import printable
from tokentax.mine.findings import Finding
from tokentax.report.model import Answers
from tokentax.report.quoting import NOTE_CHARS, reply_text, request_text
from tokentax.rules.describe import describe_items, describe_signal, describe_source
from tokentax.table.records import HARMLESS

_CITED_REQUEST_CHARS = 80
_UNDO = {
    "read": "Yes. It only reads, so a wrong guess costs the tokens of one unwanted result.",
    "safe": "Yes. It is cheap to repeat or undo, so a wrong guess costs some time and one unwanted result.",
    "write": "No. It changes something, so a wrong guess may do harm.",
    "unknown": "Not known. tokentax cannot tell what this action changes.",
}


class ArgumentSource(Struct, frozen=True):
    """One argument of a rule's action, and where its value comes from."""

    tool: str
    name: str
    source: str
    patterns: tuple[str, ...]
    """The regular expressions that pick it out of text."""


def answers_for(finding: Finding) -> Answers:
    """Answer three questions: is there a clear signal, was the action always the same, and is a miss cheap?"""
    rule, score = finding.rule, finding.score
    signals = "; ".join(describe_signal(link) for link in rule.links)
    if rule.kind == "prefetch":
        same = f"Not in order, but the model went on to ask for {score.hits} of {score.fired} fetches."
    elif rule.kind == "fixed":
        same = f"Yes. The model did just this all {score.fired} times."
    else:
        same = f"Nearly. The model did just this {score.hits} of {score.fired} times, and misses are charged."
    undo = _UNDO[rule.effect]
    if finding.guessed and rule.effect in HARMLESS:
        undo = "Probably. Its name says that it changes nothing, but that is only a guess."
    elif finding.counted and rule.effect not in HARMLESS:
        undo += " It is counted because of --safe."
    return Answers(printable(f"Yes: {signals}. A harness can see that without the model."), same, undo)


def argument_sources(rule: Rule) -> list[ArgumentSource]:
    """Say where each argument of each of the rule's actions comes from."""
    sources: list[ArgumentSource] = []
    for link in rule.links:
        for action in link.actions:
            sources += _sources_of(action, link)
    return sources


def _sources_of(action: RuleAction, link: Link) -> Iterator[ArgumentSource]:
    for name, source in action.args.fields:
        refs = list(source.refs())
        text = describe_source(source, link)
        if action.each and any(ref.origin == "item" for ref in refs):
            text += f", for {describe_items(action.each, link)}"
            refs.append(action.each)
        patterns = tuple(printable(ref.pattern) for ref in refs if ref.pattern)
        yield ArgumentSource(printable(action.tool), printable(name), printable(text), patterns)


def cite_runs(finding: Finding, hit: bool, limit: int) -> list[Citation]:
    """Cite the rule's first hit, or its first miss, in each of up to `limit` runs, in the order of their files."""
    citations: list[Citation] = []
    plays = [outcome.played for outcome in finding.outcomes]
    for played in sorted(plays, key=lambda played: (played.run.path, played.run.line or 0)):
        if len(citations) == limit:
            break
        for fetch in played.fetches:
            if fetch.match.rule.id == finding.rule.id and fetch.hit == hit:
                citations.append(_cite(played, fetch))
                break
    return citations


def _cite(played: Played, fetch: Fetch) -> Citation:
    run, request = played.run, fetch.match.request
    made = request_text(request.tool, request.args, _CITED_REQUEST_CHARS)
    if fetch.hit and fetch.place:
        return Citation(run.id, fetch.place[0], made)
    trigger = fetch.match.trigger
    if trigger.tool == USER:  # The pattern misfired, so the message says more than what the model did next.
        return Citation(run.id, fetch.at, f"{made} on the message: {printable(trigger.text, NOTE_CHARS)}")
    index = next_kept_call(fetch.at, played.removed)
    if fetch.match.link.prefetch:
        return Citation(run.id, index, f"{made} was not asked for while it was fresh")
    return Citation(run.id, index, f"instead of {made}: {reply_text(run.calls[index], _CITED_REQUEST_CHARS)}")


def next_kept_call(index: int, removed: Container[int]) -> int:
    """Return the first call from `index` on that the model still makes."""
    while index in removed:
        index += 1
    return index
