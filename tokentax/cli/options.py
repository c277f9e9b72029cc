"""The options that commands share: a flag and a key in the settings file for each field of `Settings` and each gate."""

import inspect
import shlex
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

from typer import Argument, Option

from tokentax.analysis.settings import Flag, Settings
from tokentax.cache import NO_CACHE, open_cache
from tokentax.cli.output import refuse_to_overwrite, warn
from tokentax.cli.settings_file import find_settings, read_settings
from tokentax.errors import TokentaxError
from tokentax.files import bundled
from tokentax.profile.keys import CALL_KEYS, RESULT_KEYS, TAG
from tokentax.report.limits import Limits

Paths = Annotated[
    list[str] | None,
    Argument(
        metavar="[PATH]...",
        help="Trace files, folders, archives or globs, or - for standard input. With none, your local agent logs.",
        show_default=False,
    ),
]
Sample = Annotated[bool, Option("--sample", help="Use the bundled synthetic traces.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here instead of to stdout.")]
By = Annotated[
    list[str] | None,
    Option(metavar="KEY", help=f"Split the bill by {', '.join(CALL_KEYS + RESULT_KEYS)} or {TAG}NAME. Repeatable."),
]
NoContent = Annotated[bool, Option("--no-content", help="Leave trace content out of the HTML report.")]
_Config = Annotated[
    Path | None, Option("--config", metavar="FILE", help="The settings file. By default, the nearest tokentax.toml.")
]
_NoCache = Annotated[bool | None, Option("--no-cache", help="Neither read nor write the cache of earlier results.")]

MINING = ("Prices", "Input", "Effects", "Rules")
"""The groups of options that decide which runs and rules a command sees."""
_SUPPLIED = ("settings", "limits", "typed", "option_files", "cache")
_MAX_SHOWN_PATH_CHARS = 120

_GATES: dict[str, Any] = {
    "max_cost_per_run": Annotated[str, Flag("Gates", "USD", "Exit 1 if the mean cost of a run is above this.")],
    "max_avoidable_share": Annotated[
        str, Flag("Gates", "N%", "Exit 1 if rules can remove more than this share of the bill.")
    ],
    "fail_on_increase": Annotated[
        str, Flag("Gate", "N%", "Exit 1 if the cost per run rose by more than this, and that is not noise.")
    ],
    "fail_on_success_drop": Annotated[
        str, Flag("Gate", "N%", "Exit 1 if the success rate fell by more than this many points, and that is not noise.")
    ],
    "gate_small_samples": Annotated[
        bool, Flag("Gate", None, "With too few runs for an interval, gate on the plain figure.")
    ],
}
"""The arguments of `Limits.parse`."""

Command = Callable[..., None]


def _given_as(kind: Any) -> Any:
    """Return the type in which a flag or a file gives a setting of this type."""
    if isinstance(kind, UnionType):
        return get_args(kind)[0]
    if get_origin(kind) is tuple:
        return list[str]
    return kind


_DECLARED = {field.name: field.type for field in fields(Settings)} | _GATES
_KINDS = {name: _given_as(get_args(declared)[0]) for name, declared in _DECLARED.items()}
_FLAGS: dict[str, Flag] = {name: get_args(declared)[1] for name, declared in _DECLARED.items()}


def with_settings(*groups: str) -> Callable[[Command], Command]:
    """Give a command `--config` and these groups of options. They reach it in whichever of these parameters it has:

    - `settings` and, for gates, `limits`;
    - `typed`, the words that would give another command the same runs and rules;
    - `option_files`, the settings file and the price files, which it must not overwrite. Its `output` is checked here;
    - `cache`, for which it also gets `--no-cache`.
    """
    names = _names_in(groups)

    def decorate(command: Command) -> Command:
        parameters = inspect.signature(command).parameters
        added = [_keyword("config", _Config), *map(_parameter, names)]
        takes_cache = "cache" in parameters
        if takes_cache:
            added.append(_keyword("no_cache", _NoCache))

        @wraps(command)
        def run(config: Path | None, no_cache: bool | None = None, **given: Any) -> None:
            flags = {name: given.pop(name) for name in names}
            file = config or find_settings(Path.cwd())
            settings, limits = _parse(_over_file(flags, file))
            option_files = list(filter(None, (file, settings.prices, *bundled("pricing").iterdir())))
            refuse_to_overwrite(given.get("output"), option_files, "the settings file or the price file")
            cache = open_cache() if takes_cache and not no_cache else NO_CACHE
            supplied = settings, limits, _typed(flags, config), option_files, cache
            for name, value in zip(_SUPPLIED, supplied, strict=True):
                if name in parameters:
                    given[name] = value
            try:
                command(**given)
            finally:
                cache.trim()

        shown = [each for each in parameters.values() if each.name not in _SUPPLIED] + added
        run.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in shown}
        return run

    return decorate


def _names_in(groups: tuple[str, ...]) -> list[str]:
    names = []
    for group in groups:
        names += [name for name, flag in _FLAGS.items() if flag.group == group]
    return names


def _spelling(name: str) -> str:
    return "--" + name.replace("_", "-")


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _parameter(name: str) -> inspect.Parameter:
    """Return the parameter from which Typer makes an option's flag. It is None when the flag is not given."""
    kind, flag = _KINDS[name], _FLAGS[name]
    spelling = _spelling(name)
    if kind is bool:  # A switch has an opposite, which overrules the settings file.
        spelling += "/" + _spelling(f"no_{name}")
    text = flag.help.format(default=getattr(Settings, name, None))
    option = Option(spelling, metavar=flag.metavar, help=text, rich_help_panel=flag.group)
    return _keyword(name, Annotated[kind | None, option])


def _over_file(flags: dict[str, Any], file: Path | None) -> dict[str, Any]:
    """Lay the flags over the settings file. A command takes from the file only what it has flags for."""
    stored = read_settings(file, _KINDS) if file else {}
    try:
        _parse(stored)
    except TokentaxError as error:
        raise TokentaxError(f"{file}: {str(error).removeprefix('--')}") from None
    if stored:
        warn(f"using the settings in {file}", "note")
    values = {}
    for name, value in flags.items():
        if value is not None:
            values[name] = value
        elif name in stored:
            values[name] = stored[name]
    return values


def _parse(values: dict[str, Any]) -> tuple[Settings, Limits]:
    settings = {name: value for name, value in values.items() if name not in _GATES}
    gates = {name: value for name, value in values.items() if name in _GATES}
    return Settings.parse(settings), Limits.parse(**gates)


def _typed(flags: dict[str, Any], config: Path | None) -> list[str]:
    """Return the flags that decide the runs and rules, as words of a command line."""
    words = []
    if config:
        words += ["--config", str(config)]
    for name in _names_in(MINING):
        value = flags.get(name)
        if value is True:
            words.append(_spelling(name))
        elif value is False:
            words.append(_spelling(f"no_{name}"))
        elif isinstance(value, list):
            for each in value:
                words += [_spelling(name), each]
        elif value is not None:
            words += [_spelling(name), str(value)]
    return words


def retyped(paths: list[str] | None, sample: bool, typed: list[str]) -> str:
    """Return the arguments that make another command see the same runs and rules."""
    parts = []
    if sample:
        parts.append("--sample")
    if paths:
        given = shlex.join(paths)
        is_showable = len(given) <= _MAX_SHOWN_PATH_CHARS and given.isprintable()
        parts.append(given if is_showable else "PATH...")
    if typed:
        parts.append(shlex.join(typed))
    return " ".join(parts)
