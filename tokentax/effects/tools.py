"""Effects of tool calls: the tools of known harnesses, then the arguments, and last a guess from the name."""

import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from tokentax.effects.arguments import HTTP_WORDS, SQL_WORDS, argument_effects
from tokentax.effects.naming import name_effect
from tokentax.effects.order import effect_table, strongest, words_in
from tokentax.effects.shell import is_harmless_name, shell_effect
from tokentax.engine.rules import Effect
from tokentax.engine.shell import command_key, command_of
from tokentax.table.records import HARMLESS
from tokentax.words import words_of

# Harness tools are listed in lower case with no separators, so `TodoWrite` and `todo_write` are one entry.
_BOOKKEEPING = words_in(
    """todowrite todoread writetodos todo updatetodos updatetodolist managetodolist updateplan tasktracker taskcreate
    taskupdate tasklist taskget toolsearch loadtools updatetopic"""
)
_EDITS = words_in(
    """edit write multiedit notebookedit applypatch patch writefile editfile createfile replace strreplace
    searchreplace writetofile replaceinfile applydiff filechange"""
)
_EDITORS = words_in("strreplaceeditor strreplacebasededittool fileeditor texteditor editor memory")
_HARNESS_TOOLS = effect_table(
    read="""read notebookread glob grep ls lsp webfetch websearch googlewebsearch codesearch bashoutput taskoutput
        readmcpresourcetool listmcpresourcestool viewimage readmanyfiles searchfilecontent codebasesearch think
        sequentialthinking scrollup scrolldown goto searchdir searchfile findfile filemap""",
    unknown="""task agent skill activateskill slashcommand askuserquestion askuser question enterplanmode exitplanmode
        finish submit browser computer python executeipythoncell waitagent pwsh powershell""",
    write="killshell killbash taskstop savememory",
)
_CLIENT_WORDS = HTTP_WORDS | SQL_WORDS | words_in("graphql gql query statement execute run")
_SHELLS = (None, True, False, "bash", "sh", "zsh", "/bin/bash", "/bin/sh", "/bin/zsh", "/usr/bin/bash")
_SHOWING_ROLES = words_in("sql graphql method")
_WAIT_NAME = re.compile(
    r"(?:\b|_)(?:sleep|wait|poll|watch)(?:\b|_)|^(?:(?:bash|task)_?output|write_stdin)$", re.IGNORECASE
)


class _Tool(NamedTuple):
    """What a tool's name alone tells."""

    key: str
    words: frozenset[str]
    effect: Effect
    built_in: bool


def classify(tool: str, args: Mapping[str, Any]) -> Effect:
    """Return the effect of one tool call, from built-in knowledge."""
    return _judged(tool, args)[0]


def is_guess(tool: str, args: Mapping[str, Any]) -> bool:
    """Return whether a call is taken for harmless only because of the words in a name."""
    effect, shown = _judged(tool, args)
    return effect in HARMLESS and not shown


def is_bookkeeping(tool: str) -> bool:
    """Return whether the tool only keeps a to-do list or a plan, or loads another tool."""
    known = _tool(tool)
    return known.built_in and known.key in _BOOKKEEPING


def loads_tools(tool: str) -> bool:
    """Return whether the tool only makes other tools available."""
    return is_bookkeeping(tool) and "tool" in tool.lower()


def is_edit(tool: str, args: Mapping[str, Any]) -> bool:
    """Return whether this is a harness's own way to edit or write a file."""
    key = _tool(tool).key
    if key in _EDITORS:
        return key != "memory" and classify(tool, args) == "write"
    words = args.get("command")
    return key in _EDITS or (isinstance(words, list) and words[:1] == ["apply_patch"])


@lru_cache(maxsize=4096)
def is_wait(name: str) -> bool:
    """Return whether a step of this name lets time pass, or looks at work that goes on meanwhile."""
    return _WAIT_NAME.search(name) is not None


def command_line(tool: str, args: Mapping[str, Any]) -> str | None:
    """Return a shell tool's command as a shell would have to be given it: the words of a list are quoted."""
    command = command_of(tool, args)
    if command is None:
        return None
    words = args[command_key(args)]
    if isinstance(words, list):
        command = words[0] if len(words) == 1 else shlex.join(words)
    extra = args.get("args") or args.get("arguments")
    if isinstance(extra, list):
        extra = shlex.join(map(str, extra))
    return f"{command} {extra}" if extra else command


@lru_cache(maxsize=4096)
def _tool(tool: str) -> _Tool:
    name = tool.split("__", 2)[-1] if tool.startswith("mcp__") else tool.removeprefix("functions.")
    key = re.sub(r"[_-]", "", name).lower()
    words = frozenset(words_of(tool))
    if key in _EDITS:
        return _Tool(key, words, "write", True)
    # A server's `task_create` files a real task: only the harness's own tools get the benefit of the tables.
    if not tool.startswith("mcp__") and name not in ("task_create", "task_update"):
        if key in _BOOKKEEPING:
            return _Tool(key, words, "safe", True)
        if key in _HARNESS_TOOLS:
            return _Tool(key, words, _HARNESS_TOOLS[key], True)
    if name.startswith("git_") and name[4:].isalpha() and is_harmless_name(f"git {name[4:]}"):
        return _Tool(key, words, shell_effect(f"git {name[4:]}"), False)
    return _Tool(key, words, name_effect(name), False)


def _judged(tool: str, args: Mapping[str, Any]) -> tuple[Effect, bool]:
    """Return a call's effect, and whether more than a name shows it."""
    known = _tool(tool)
    if known.built_in:  # A team's own tool may be called `web_fetch` too, and take a method.
        if known.effect == "read" and ("method" in args or "options" in args):
            return _by_arguments(known, args)[0], True
        return known.effect, True
    command = command_line(tool, args)
    if command and args.get("is_input") in (True, "true"):  # It is typed into a program that is already running.
        return "unknown", True
    if command is not None:
        steered = args.get("env") or args.get("environment") or args.get("shell") not in _SHELLS
        return strongest([shell_effect(command), "unknown" if steered else "read"]), True
    if known.key == "writestdin":
        return "unknown" if args.get("chars") or args.get("input") else "read", True
    if known.key == "open" and "path" in args and args.keys() <= {"path", "line_number"}:  # SWE-agent's viewer
        return "read", True
    if known.key in _EDITORS:
        return name_effect(str(args.get("command", "")).replace("undo_", "").replace("str_", "")), True
    if known.effect == "write":
        return "write", False
    return _by_arguments(known, args)


def _by_arguments(tool: _Tool, args: Mapping[str, Any]) -> tuple[Effect, bool]:
    words = tool.words | {"url"} if "url" in args else tool.words
    found = list(argument_effects(words, args))
    if not found:
        return tool.effect, False
    roles = {role for role, _ in found}
    effects = [effect for _, effect in found]
    # A name such as `run_sql` or `calendar` leaves it to the arguments to say what is done.
    is_client = words & _CLIENT_WORDS and words.isdisjoint(("export", "download", "load"))
    shown = bool(is_client and roles & _SHOWING_ROLES)
    chosen = "action" in roles and (len(tool.words) == 1 or "manage" in tool.words)
    if tool.effect != "unknown" or not (shown or chosen):
        effects.append(tool.effect)
    return strongest(effects), shown
