"""Remember how actions were bound, for those who go over the same steps many times."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from tokentax.engine.rules import Bound, RuleAction, bind
from tokentax.engine.steps import MatchContext, Step


class RememberingBinder:
    """Gives what `bind` gives."""

    def __init__(self) -> None:
        self._bound: dict[tuple[RuleAction, Step | None], list[Bound]] = {}

    def __call__(self, action: RuleAction, scene: MatchContext) -> Iterable[Bound]:
        needs = needs_of(action)
        if needs == "history":
            return bind(action, scene)
        key = (action, scene.trigger if needs == "trigger" else None)
        if key not in self._bound:
            self._bound[key] = list(bind(action, scene))
        return self._bound[key]


@lru_cache(maxsize=1024)
def needs_of(action: RuleAction) -> Literal["nothing", "trigger", "history"]:
    """What the action's arguments are taken from."""
    refs = action.refs()
    return "history" if any(ref.step or ref.origin == "user" for ref in refs) else "trigger" if refs else "nothing"
