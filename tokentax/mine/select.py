"""Select the set of links that saves most, net of what their misses and early results cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tokentax.backtest.timeline import Timeline
from tokentax.engine.steps import USER
from tokentax.mine.candidates import Candidate, firing_order
from tokentax.mine.index import Index, argument_scope
from tokentax.mine.payoffs import Payoff
from tokentax.mine.thresholds import Thresholds
from tokentax.rules.objections import objection_to

_SCOPE_INTRICACY = {"nothing": 0, "trigger": 1, "history": 3}

_Payoffs = dict[Timeline, Payoff]


def select(
    candidates: list[Candidate],
    training: Sequence[Timeline],
    index: Index,
    thresholds: Thresholds,
    given: Sequence[Candidate] = (),
) -> list[Candidate]:
    """Return the candidates that are worth having in the training runs, on top of those given.

    It starts from all of them and drops those that do not pay. That keeps links which pay only together, since a
    call is removed only if all of its actions are covered.
    """
    strongest_first = _shortlist(candidates)
    if not strongest_first:
        return []
    selector = _Selector(index, training, given, min(Thresholds.MIN_TASKS_HELPED, thresholds.min_tasks))
    kept = selector.drop_unprofitable(strongest_first[::-1])
    # A link may have gone only because of rivals that have since gone too, or that it could replace.
    for candidate in strongest_first:
        if candidate in kept:
            continue
        better = selector.improve(kept, candidate)
        if better:
            kept = selector.drop_unprofitable(better)
    return kept


@dataclass(frozen=True)
class _Selector:
    """Compares sets of candidates on the training runs."""

    index: Index
    training: Sequence[Timeline]
    given: Sequence[Candidate]
    min_tasks_helped: int

    def drop_unprofitable(self, kept: list[Candidate]) -> list[Candidate]:
        """Drop each candidate that does not pay beside the others, in the given order, until all that are left do."""
        payoffs = self._play(kept, self.training)
        while True:
            before = kept
            for candidate in before:
                others = kept.copy()
                others.remove(candidate)
                affected = [timeline for timeline in self.training if candidate.link in payoffs[timeline].made]
                without = payoffs | self._play(others, affected)
                if not self._pays(candidate, payoffs, without):
                    kept = others
                    payoffs = without
            if len(kept) == len(before):
                return kept

    def improve(self, kept: list[Candidate], candidate: Candidate) -> list[Candidate] | None:
        """Return a better set that has the candidate, in place of the links whose work it does or beside them."""
        payoffs = self._play(kept, self.training)
        rivals = [other for other in kept if candidate.does_work_of(other)]
        if rivals:
            swapped = [other for other in kept if other not in rivals]
            swapped.append(candidate)
            total = self._worth(payoffs)
            gain = self._worth(self._play(swapped, self.training)) - total
            share_needed = Thresholds.MIN_SHARE_OF_SAVING if len(rivals) == 1 else -Thresholds.PRICE_OF_PLAINNESS
            if gain > abs(total) * share_needed:
                return swapped
        extended = [*kept, candidate]
        if self._pays(candidate, payoffs | self._play(extended, candidate.fired_in), payoffs):
            return extended
        return None

    def _pays(self, candidate: Candidate, with_it: _Payoffs, without: _Payoffs) -> bool:
        """Return whether enough of a link's requests are used, it helps in enough tasks, and it adds enough."""
        made = used = 0
        tasks_helped = set()
        where_it_fires = 0.0
        for timeline, payoff in with_it.items():
            if candidate.link in payoff.made:
                where_it_fires += payoff.worth
            made += payoff.made.get(candidate.link, 0)
            used += payoff.used.get(candidate.link, 0)
            if payoff.removed_calls > without[timeline].removed_calls:
                tasks_helped.add(self.index.task_of[timeline.run.id])
        if used < Thresholds.MIN_USED_SHARE * made or len(tasks_helped) < self.min_tasks_helped:
            return False
        total = self._worth(with_it)
        needed = min(Thresholds.MIN_SHARE_OF_SAVING * total, Thresholds.MIN_SHARE_WHERE_IT_FIRES * where_it_fires)
        return total - self._worth(without) > max(0, needed)

    def _play(self, candidates: list[Candidate], timelines: Iterable[Timeline]) -> _Payoffs:
        links = [candidate.link for candidate in firing_order([*self.given, *candidates])]
        return self.index.payoffs(links, timelines)

    def _worth(self, payoffs: _Payoffs) -> float:
        return sum(payoffs[timeline].worth for timeline in self.training)


def _shortlist(candidates: list[Candidate]) -> list[Candidate]:
    """Return the strongest first, less those that do only what stronger and equally precise ones do already."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=_strength, reverse=True):
        least_precision = candidate.precision - Thresholds.SAME_PRECISION_MARGIN
        covered = [other.covers for other in kept if other.precision >= least_precision]
        if len(candidate.covers.difference(*covered)) > Thresholds.MIN_NEW_WORK * len(candidate.covers):
            kept.append(candidate)
    return kept


def _strength(candidate: Candidate) -> tuple[float, int, int, str]:
    """Return a sort key. Of two links that do the same work, the surer and plainer one is the stronger."""
    intricacy = len(candidate.link.guards) + _SCOPE_INTRICACY[argument_scope(candidate.action)]
    if candidate.action.each:
        intricacy += 1
    if candidate.trigger == USER:
        intricacy += 1  # The start of the run is the narrower trigger.
    score = len(candidate.covers) * candidate.precision
    if not candidate.link.prefetch:
        score *= 1.1
    if objection_to([candidate.link]):
        score /= 2
    return score * 0.97**intricacy, len(candidate.trigger), candidate.usual_spelling, candidate.tie_break
