"""Add newly mined rules to those that a folder has. A deployed rule leaves no evidence, so none is ever taken out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.analysis.traces import PricedTraces
from tokentax.analysis.verify import Deployment, verify_rules
from tokentax.config_files import read_text
from tokentax.errors import TokentaxError
from tokentax.export.evidence import discounted
from tokentax.export.overlap import KeptWork, Piece, pieces_of
from tokentax.export.target import Target
from tokentax.figures import counted
from tokentax.rules.editing import edited_text
from tokentax.rules.file import RULES_FILE, RuleFile, StoredRule, dump_rules, parse_rules
from tokentax.rules.identity import essential_links
from tokentax.table.records import HARMLESS


class Existing(NamedTuple):
    """The rules file that a folder has."""

    path: Path
    text: str
    file: RuleFile


class Merged(NamedTuple):
    """A rules file to write, and how it differs from the one that was there."""

    text: str
    file: RuleFile
    kept: Sequence[str] = ()
    """The ids of the rules that were there."""
    refreshed: Sequence[str] = ()
    """Those of them whose evidence is now from these runs."""
    deployed: Sequence[str] = ()
    """Those of them that made calls in these runs."""
    remarks: Sequence[str] = ()
    """Sentences on what was mined and not taken as it was."""

    @property
    def added(self) -> list[str]:
        return [stored.rule.id for stored in self.file.rules[len(self.kept) :]]

    def tally(self) -> str:
        """Count the changes in a few words."""
        refreshed = f"refreshed the evidence of {len(self.refreshed):,}"
        return f"kept {counted(len(self.kept), 'rule')}, added {len(self.added):,} and {refreshed}"


def read_existing(folder: Path) -> Existing | None:
    """Return the folder's rules file, if it has one. A mistake in it raises TokentaxError."""
    path = folder / RULES_FILE
    if not path.is_file():
        return None
    try:
        text = read_text(path, "rules file")
        return Existing(path, text, parse_rules(text, str(path)))
    except TokentaxError as error:
        raise TokentaxError(f"{error}\nNothing was written. Mend this file, or move it away to start afresh.") from None


def merge_rules(existing: Existing | None, mined: RuleFile, target: Target, traces: PricedTraces) -> Merged:
    """Return the existing rules as they are, and after them whatever is new in the mined ones."""
    mined = parse_rules(dump_rules(_with_read_globs(mined, traces.settings.read)))
    if existing is None:
        text = dump_rules(discounted(target, mined, traces))
        return Merged(text, parse_rules(text))

    old = existing.file
    played = verify_rules(old, traces, Deployment(target.forged))
    work = KeptWork(played.checks)
    pieces = pieces_of(mined, traces, target.forged, old.legacy_naming)
    fresh, remarks = [], []
    for stored in mined.rules:
        own = pieces[stored.rule.id]
        twin = _twin(stored, old)
        if twin is None:
            rest, said = _new_part(stored, own, work)
            fresh += rest
            remarks += said
            continue
        remarks += _disagreements(twin, stored)
        if twin.evidence and twin.rule.id not in played.realised and not any(piece.misnamed for piece in own):
            fresh.append(work.rest_of(replace(stored, rule=stored.rule._replace(id=twin.rule.id)), own, own))

    by_id = {stored.rule.id: stored for stored in discounted(target, replace(mined, rules=tuple(fresh)), traces).rules}
    rules, refreshed = [], []
    for stored in old.rules:
        evidence = by_id.pop(stored.rule.id, stored).evidence
        if evidence != stored.evidence:
            refreshed.append(stored.rule.id)
        rules.append(replace(stored, evidence=evidence))
    kept = [stored.rule.id for stored in old.rules]
    if old.target != mined.target and len(refreshed) < len(kept):
        remarks.append(f"Evidence that was not refreshed may be priced for the {old.target} target.")
    new = RuleFile((*rules, *by_id.values()), mined.target, old.legacy_naming)
    deployed = [rule for rule in kept if rule in played.realised]
    return Merged(_text_of(new, existing), new, kept, refreshed, deployed, remarks)


def _with_read_globs(mined: RuleFile, read: Sequence[str]) -> RuleFile:
    """Return the file with `--read` recorded in the evidence of each prefetch, which `verify` needs to repeat it."""
    rules = []
    for stored in mined.rules:
        if stored.evidence and stored.rule.prefetches():
            stored = replace(stored, evidence=replace(stored.evidence, read=tuple(read)))
        rules.append(stored)
    return replace(mined, rules=tuple(rules))


def _twin(mined: StoredRule, old: RuleFile) -> StoredRule | None:
    """Return the kept rule that has the same links, whatever its id."""
    links = essential_links(mined.rule.links)
    return next((stored for stored in old.rules if essential_links(stored.rule.links) == links), None)


def _disagreements(kept: StoredRule, mined: StoredRule) -> Iterator[str]:
    """Yield where mining would now judge a kept rule otherwise. The file stands all the same."""
    rule = kept.rule
    if kept.enabled and rule.effect in HARMLESS and mined.rule.effect not in HARMLESS:
        yield f"{rule.id} stays on as {rule.effect}, but in these runs its effect is {mined.rule.effect}. Review it."
    if not kept.enabled and rule.effect not in HARMLESS and mined.enabled:
        yield f"{rule.id} is now counted, but stays off until you set `enabled: true`."


def _new_part(stored: StoredRule, pieces: list[Piece], work: KeptWork) -> tuple[list[StoredRule], list[str]]:
    """Return what is new in a mined rule, if anything is, and a sentence on what was left out."""
    owners = [work.owner_of(piece, stored.rule) for piece in pieces]
    left = [piece for piece, owner in zip(pieces, owners, strict=True) if owner is None]
    if any(piece.misnamed for piece in left):
        cause = "this file names shell commands as the first release did. Mine into another folder to get it"
        return [], [f"{stored.rule.id} was not added, since {cause}."]
    repeated = ", ".join(dict.fromkeys(filter(None, owners)))
    rest = work.rest_of(stored, pieces, left) if left else None
    if rest is None or work.has(rest.rule.id):
        if repeated == stored.rule.id:
            return [], [f"{repeated} was mined again, and keeps its own links and evidence."]
        return [], [
            f"{stored.rule.id} was not added, since it repeats {repeated}. To swap, delete that and mine again."
        ]
    if repeated:
        return [rest], [f"{rest.rule.id} is the part of {stored.rule.id} that does not repeat {repeated}."]
    return [rest], []


def _text_of(new: RuleFile, existing: Existing) -> str:
    """Return the existing text with the changes made, after checking that it reads back as it should."""
    text = edited_text(existing.text, existing.file, new)
    with suppress(TokentaxError):
        if parse_rules(text) == new:
            return text
    raise TokentaxError(f"{existing.path}: cannot add to YAML that is laid out like this; mine into another folder")
