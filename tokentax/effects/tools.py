"""Effects of tool calls: the tools of known harnesses, then arguments that name an operation, then the name."""

import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from tokentax.effects.judges import effect_table, strongest, words_in
from tokentax.effects.naming import name_effect, words_of
from tokentax.effects.programs import GIT_SUBCOMMANDS
from tokentax.effects.services import graphql_effect, http_effect, sql_effect
from tokentax.effects.shell import shell_effect
from tokentax.engine.rules import Effect
from tokentax.engine.shell import command_key, command_of
from tokentax.table.records import HARMLESS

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
_OPERATION_ARGS = ("method", "http_method", "action", "operation", "op", "command", "mode")
_ALL_OPERATION_ARGS = frozenset({*_OPERATION_ARGS, "sql", "query", "statement"})
_HTTP_WORDS = words_in("http https request requests api rest curl fetch url")
_SQL_WORDS = words_in("sql sqlite db database postgres postgresql mysql bigquery snowflake duckdb clickhouse")
_SQL_WRITE = re.compile(
    r"\s*(?:insert\s+into|delete\s+from|update\s+\S+\s+set|(?:drop|alter|create|truncate)\s+table|mutation\b[^{]{0,200}\{)",
    re.IGNORECASE,
)


class _Tool(NamedTuple):
    """What a tool's name alone tells."""

    key: str
    words: frozenset[str]
    effect: Effect
    built_in: bool


def classify(tool: str, args: Mapping[str, Any]) -> Effect:
    """Return the effect of one tool call, from built-in knowledge."""
    known = _tool(tool)
    if known.built_in:
        return known.effect
    command = command_line(tool, args)
    if command and args.get("is_input") in (True, "true"):  # It is typed into a program that is already running.
        return "unknown"
    if command is not None:
        return shell_effect(command)
    if known.key == "writestdin":
        return "unknown" if args.get("chars") or args.get("input") else "read"
    if known.key == "open" and "path" in args and args.keys() <= {"path", "line_number"}:  # SWE-agent's viewer
        return "read"
    if known.key in _EDITORS:
        return name_effect(str(args.get("command", "")).replace("undo_", "").replace("str_", ""))
    if known.effect == "write" or _ALL_OPERATION_ARGS.isdisjoint(args):
        return _request_effect(known, args) or known.effect
    return _statement_effect(known, args) or _request_effect(known, args) or _operation_effect(known, args)


def is_guess(tool: str, args: Mapping[str, Any]) -> bool:
    """Return whether a call is taken for harmless only because of the words in its tool's name."""
    known = _tool(tool)
    if known.built_in or known.effect not in HARMLESS or classify(tool, args) not in HARMLESS:
        return False
    return command_line(tool, args) is None and not (_statement_effect(known, args) or _request_effect(known, args))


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


def command_line(tool: str, args: Mapping[str, Any]) -> str | None:
    """Return a shell tool's command as a shell would have to be given it: the words of a list are quoted."""
    command = command_of(tool, args)
    if command is None:
        return None
    words = args[command_key(args)]
    if isinstance(words, list):
        return words[0] if len(words) == 1 else shlex.join(words)
    extra = args.get("args")
    if isinstance(extra, list):
        return f"{command} {shlex.join(map(str, extra))}"
    return command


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
    if name.startswith("git_") and isinstance(effect := GIT_SUBCOMMANDS.get(name[4:]), str):
        return _Tool(key, words, effect, True)
    return _Tool(key, words, name_effect(name), False)


def _statement_effect(tool: _Tool, args: Mapping[str, Any]) -> Effect | None:
    text = args.get("sql", args.get("statement", args.get("query")))
    if not isinstance(text, str):
        return None
    if "graphql" in tool.words:
        return graphql_effect(text)
    if "search" in tool.words:
        return None
    if _SQL_WRITE.match(text):
        return "write"
    if "sql" in args or "statement" in args or tool.words & _SQL_WORDS or "query" in tool.words:
        return sql_effect(text)
    return None


def _request_effect(tool: _Tool, args: Mapping[str, Any]) -> Effect | None:
    if tool.effect == "write" or not (tool.words & _HTTP_WORDS or "url" in args):
        return None
    method = args.get("method", args.get("http_method"))
    if isinstance(method, str) and http_effect(method) != "unknown":
        return http_effect(method)
    if any(map(args.get, ("body", "data", "json", "payload"))):
        return "unknown"
    return None


def _operation_effect(tool: _Tool, args: Mapping[str, Any]) -> Effect:
    """Judge a tool that does several things and is told which, such as `calendar(action="delete")`."""
    effects = []
    for value in map(args.get, _OPERATION_ARGS):
        if isinstance(value, str) and len(value) < 60 and " " not in value:
            effects.append(name_effect(value))
    if "write" in effects:
        return "write"
    chosen = args.get("action", args.get("operation"))
    looks = chosen in ("get", "list", "read", "search", "view", "status")
    if tool.effect == "unknown" and looks and (len(tool.words) == 1 or "manage" in tool.words):
        return strongest(effects)
    return tool.effect
