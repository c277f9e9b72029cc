"""Decide from the environment whether there is a cache, and where."""

import os
from pathlib import Path

from tokentax.cache.store import NO_CACHE, Cache
from tokentax.errors import TokentaxError

SWITCH = "TOKENTAX_CACHE"
_OFF = ("off", "0", "false", "no")
_ON = ("on", "1", "true", "yes")
_CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TF_BUILD", "TEAMCITY_VERSION", "CODEBUILD_CI")


def open_cache() -> Cache:
    """Return the cache that TOKENTAX_CACHE asks for. By default it is in the platform's folder, and off in CI."""
    value = os.environ.get(SWITCH, "").strip()
    if value.lower() in _OFF or (not value and _in_ci()):
        return NO_CACHE
    if not value or value.lower() in _ON:
        from platformdirs import user_cache_path

        try:
            folder = user_cache_path("tokentax", appauthor=False)
        except (OSError, RuntimeError):  # An account with no home.
            return NO_CACHE
        return Cache.at(folder) if folder.is_absolute() else NO_CACHE
    folder = Path(os.path.expanduser(value))  # noqa: PTH111 - Path's can raise.
    if not folder.is_absolute():  # So that a misspelt `off` leaves no trace text in the current folder.
        raise TokentaxError(f"{SWITCH} must be on, off or the absolute path of a folder, not {value!r}")
    return Cache.at(folder)


def _in_ci() -> bool:
    return any(os.environ.get(name, "").lower() not in ("", *_OFF) for name in _CI_VARIABLES)
