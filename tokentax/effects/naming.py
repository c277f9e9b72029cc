"""What a name says about its effect, for tools that we have never seen."""

import re
from functools import lru_cache

from tokentax.effects.order import effect_table, strongest, words_in
from tokentax.engine.rules import Effect
from tokentax.table.records import HARMLESS
from tokentax.words import words_of

_VERBS = effect_table(
    read="""get list find search read fetch lookup look query retrieve describe show view inspect browse grep glob ls
        count calculate calc compute estimate compare check peek preview explain think wait sleep poll locate
        exists diff tail head stat ping whoami""",
    safe="lint typecheck compile",
    unknown="""run exec execute call invoke eval evaluate do perform process handle use make generate load download
        open ask request click press type select navigate dispatch delegate spawn convert resolve verify validate
        test build try retry manage login logout authenticate connect export scan replay reindex""",
    write="""create add insert append put post patch update upsert edit modify change set write save store delete
        remove rm del drop destroy purge clear reset erase wipe prune truncate send email reply notify publish submit
        deploy release cancel book reserve pay charge refund transfer exchange return buy sell purchase place move
        rename copy replace apply merge push commit revert restore rollback upload install uninstall start stop
        restart reboot kill terminate enable disable toggle activate deactivate suspend resume pause approve reject
        close reopen assign unassign grant revoke invite register subscribe unsubscribe schedule reschedule issue
        mark archive lock unlock block unblock attach detach import migrate sync trigger escalate confirm redeem
        renew extend upgrade downgrade rotate increment decrement pop claim acquire consume dequeue enqueue ack
        acknowledge checkout checkin provision scale flush fix record log comment forward share ship sign withdraw
        deposit void waive refresh accept decline dismiss ban link unlink tag label launch mint allocate
        abort snooze mute pin star follow vote clean cleanup hide trash discard expire bump promote transition advance
        complete finish finalize end shutdown shut halt poweroff teardown resize overwrite invalidate evict drain nuke
        decommission vacuum repair heal persist enroll forget unset quit destruct dedupe wake hibernate
        skip shuffle sort reorder empty fill inject configure init initialize seed credit debit""",
)
# These follow a read verb as its object (`get_issue`, `list_commit_files`), which no other changing verb does.
_ALSO_NOUNS = words_in(
    """post patch update edit change set store email reply deploy release book reserve pay charge refund transfer
    exchange return purchase place merge push commit upload start stop close grant invite schedule issue archive lock
    block import sync trigger claim checkout record log comment share deposit link tag label launch upgrade install
    resume scale register sign copy move drop fix forward ship run call process request test build load download open
    type export scan login use credit debit end complete sort star pin vote follow transition trash empty"""
)
_JOINER = re.compile(r"\b(?:and|or|then)\b")
_READ_NOUNS = words_in("status info details history stats")
_SUBJECTS = words_in("job task order account user customer service server system product flight ticket file web")
_COMPUTATIONS = words_in("calculator weather")
_QUANTITIES = words_in("total sum average price cost tax fee fare discount refund balance distance score hash stats")
_PHRASAL_WRITES = {("check", "in"), ("check", "out"), ("check", "off"), ("count", "down"), ("count", "up")}
_CERTAIN_READS = words_in("get fetch find describe retrieve lookup show read inspect")
_MORE_OFTEN_VERBS = words_in(
    """update set edit patch post push move copy import upload sync archive share sort close start stop vote deposit
    pin follow complete empty run resume scale"""
)
_QUESTIONS = words_in("is has can")
_CHECKS = words_in("test tests lint linter typecheck build pytest")


def is_noun(name: str) -> bool:
    """Return whether a name could be that of a thing, as `issue` could and `delete` could not."""
    return all(word not in _VERBS or word in _ALSO_NOUNS for word in words_of(name))


@lru_cache(maxsize=4096)
def name_effect(name: str) -> Effect:
    """Return the effect that a name's verbs promise. The verb may come first, last or after a product's name."""
    first, *later = [clause.split() for clause in _JOINER.split(" ".join(words_of(name)))]
    lookup_keys = ("email", "tag", "label", "type") if "by" in first else ()
    effects = [_clause_effect(first)]
    for clause in later:  # One with no verb continues the object, as in `find_user_by_name_and_zip`.
        if clause and clause[0] in _VERBS and clause[0] not in lookup_keys:
            effects.append(_clause_effect(clause))
    return strongest(effects)


def _clause_effect(words: list[str]) -> Effect:
    if not words:
        return "unknown"
    checked = words[1:] if words[0] == "run" else words
    if checked and _CHECKS.issuperset(checked):
        return "safe"
    if len(words) > 1 and words[0] in _QUESTIONS:
        return "read"
    if _is_redoing(words[0]):
        return "unknown"
    verbs = [index for index, word in enumerate(words) if word in _VERBS]
    if not verbs:
        return "read" if _names_a_fact(words) else "unknown"
    first, last = verbs[0], verbs[-1]
    effect = _VERBS[words[first]]
    if effect == "read":
        return _reading_effect(words, first)
    if words[first] in _ALSO_NOUNS and last == len(words) - 1 and _VERBS[words[last]] == "read":
        # `issue_get` is a read, but `update_list` and `post_search` could be either.
        if words[last] in _CERTAIN_READS and is_noun(" ".join(words[:-1])):
            return "read"
        return "unknown"
    return strongest(_VERBS[words[index]] for index in verbs)


def _is_redoing(word: str) -> bool:
    """Return whether an unlisted word is a changing verb with a prefix, as `rebuild` and `unpin` are."""
    return word not in _VERBS and word[:2] in ("re", "un", "de") and _VERBS.get(word[2:], "read") != "read"


def _names_a_fact(words: list[str]) -> bool:
    """Return whether the words name a fact, as `job_status` does. Any other first word could be an unknown verb."""
    return " ".join(words) in _COMPUTATIONS or (words[-1] in _READ_NOUNS and _SUBJECTS.issuperset(words[:-1]))


def _reading_effect(words: list[str], verb: int) -> Effect:
    """Judge a clause whose first verb, at this index, is one that reads."""
    rest = words[verb + 1 :]
    if rest and (words[verb], rest[0]) in _PHRASAL_WRITES:
        return "write"
    if words[verb] in ("check", "list", "count") and rest[-1:] in (["in"], ["out"], ["sale"]):
        return "write"
    if words[verb] == "compute" and _QUANTITIES.isdisjoint(rest[-1:]):  # It is also the name of a cloud service.
        return "unknown"
    changes = [word for word in rest if _VERBS.get(word, "read") not in HARMLESS]
    if not _ALSO_NOUNS.issuperset(changes):
        return "write" if _VERBS.get(words[-1]) == "write" else "unknown"
    if words[verb] in _CERTAIN_READS:
        return "unknown" if rest[:1] in (["lock"], ["lease"], ["new"]) else "read"
    # The other read verbs are nouns too: `mailing_list_update`, `void_check`, `rank_list`.
    if rest:
        if words[verb] in ("list", "search"):
            rest = rest[-1:]
        if any(word in _MORE_OFTEN_VERBS or _is_redoing(word) for word in rest):
            return "unknown"
        return "read"
    if verb == 0 or words[verb] in ("search", "query", "grep", "glob"):
        return "read"
    subject = words[verb - 1]
    if subject.endswith("s") or subject in _SUBJECTS:
        return "read"
    return "unknown"
