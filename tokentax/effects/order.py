"""The order of effects, and tables of words by effect."""

from collections.abc import Iterable

from tokentax.engine.rules import Effect

EFFECTS: tuple[Effect, ...] = ("read", "safe", "unknown", "write")


def strongest(effects: Iterable[Effect]) -> Effect:
    """Return the effect of doing all of these: read < safe < unknown < write. Nothing at all is a read."""
    found: Effect = "read"
    for effect in effects:
        if effect == "write":
            return effect
        if effect != "read" and found != "unknown":
            found = effect
    return found


def words_in(text: str) -> frozenset[str]:
    """Return the set of the words in a text."""
    return frozenset(text.split())


def effect_table(**words: str) -> dict[str, Effect]:
    """Return each word with the effect that it is listed under."""
    return {word: effect for effect in EFFECTS for word in words.get(effect, "").split()}
