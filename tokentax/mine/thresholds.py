"""How much evidence a rule needs. Limits that only bound the work of a search stand beside that search."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Thresholds:
    """Every bar that a link or a rule must clear. The user sets the three fields; the constants are fixed."""

    min_tasks: int = 5
    """The distinct tasks in which the model must have done what a link does."""
    min_precision: float = 0.9
    """The share of a link's fires in which its action must be the model's next."""
    fixed_only: bool = False
    """Keep only the links that never missed."""

    # Proposing actions

    MIN_CONSTANT_SHARE = 0.02
    """A constant request is tried as the next action if it follows this share of its trigger's occurrences."""
    MIN_CONSTANT_PREFETCH_SHARE = 0.2
    """The same, for a constant request that comes at some later point."""
    NEAR_MISS = 0.75
    """An action that fails on all tasks is still tried in the folds if it has this share of the hits that it needs."""

    # Judging links

    MIN_USED_SHARE = 0.5
    """The share of a prefetch's results that the model must go on to ask for."""
    CONSTANT_PREFETCH_Z = 3.09
    """The standard errors (99.9%, one-sided) by which a prefetch with constant arguments must beat that share."""
    MAX_TASK_WEIGHT = 3
    """The most trials that one task counts for in a precision, so that one busy task cannot make a rule."""
    SECOND_TRIGGER_SLACK = 0.05
    """How far short of `min_precision` a trigger may fall, if it passes together with another for the same action."""

    # Learning guards

    GUARD_SIGNIFICANCE = 0.01
    """The accepted chance that any of all the guards tried separates hits from misses by luck."""
    MIN_UNGUARDED_PRECISION = 0.9
    """A link ignores whether its trigger failed only if it is this precise after successes and after failures."""
    MIN_UNGUARDED_TASKS = 3
    """It must also have hit in this many tasks after each."""
    MIN_NEGATED_MISSES = 3
    """The misses in which a guard must hold for its negation to be tried."""
    MIN_HITS_KEPT = 0.95
    """The share of hits that a guard must keep, if the link would pass without it."""

    # Selecting links

    MIN_NEW_WORK = 0.1
    """The share of a link's hits that stronger links of the same precision must leave to it."""
    SAME_PRECISION_MARGIN = 0.05
    """How much less precise such a stronger link may be."""
    MIN_TASKS_HELPED = 3
    """The tasks in which a link must remove a call that the other links leave."""
    MIN_SHARE_OF_SAVING = 0.01
    """A link that adds less than this share of the whole saving is not worth reading."""
    MIN_SHARE_WHERE_IT_FIRES = 0.1
    """It is all the same if it adds this share in the runs where it fires, since an agent may have hundreds of jobs."""
    PRICE_OF_PLAINNESS = 0.05
    """The share of the saving that is given up to have one link in place of several."""
    SAME_WORK_OVERLAP = 0.8
    """A link does another's work if it covers this share of the logged actions that the other covers."""

    # Validating

    FOLDS = 5
    MIN_TASKS_CONFIRMED = 3
    """The held-out tasks in which a rule must hit."""
    SAMPLE_CALLS = 4000
    """An agent with more calls than this has its rules learned from a sample of this size."""
    SAMPLE_CALLS_PER_RUN = 150
    """A sampled run may be cut short, but not below this many calls."""

    @property
    def next_precision(self) -> float:
        """The precision needed by a link that predicts the model's next action."""
        return 1 if self.fixed_only else self.min_precision

    def for_fold(self) -> "Thresholds":
        """Return the thresholds for a fold, which sees part of the tasks and so needs the same part of the minimum."""
        return replace(self, min_tasks=max(1, self.min_tasks * (self.FOLDS - 1) // self.FOLDS))
