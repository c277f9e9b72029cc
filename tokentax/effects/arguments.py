"""What a tool call's arguments say of its effect, at any depth and whatever the tool is called."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from tokentax.effects.naming import is_noun, name_effect
from tokentax.effects.order import words_in
from tokentax.effects.shell import shell_effect
from tokentax.effects.syntax import MARK
from tokentax.effects.values import METHODS, STATEMENTS, graphql_effect, sql_effect
from tokentax.engine.rules import Effect
from tokentax.words import words_of

HTTP_WORDS = words_in("http https request requests api rest curl fetch url")
SQL_WORDS = words_in("sql sqlite db database postgres postgresql mysql bigquery snowflake duckdb clickhouse")
_FACTS = words_in("id ids name number code date time at type status reason key table schema limit count city email")
_FILTERS = words_in("include exclude with without only is has show hide no skip ignore sort follow accept seed")
_SWITCHES = words_in("fix autofix force update merge sync install upgrade close archive drop execute out outfile")
_ROLES = {
    **dict.fromkeys(("action", "actions", "operation", "operations", "subcommand"), "action"),
    **dict.fromkeys(("command", "commands", "cmd", "cmdline", "argv", "script", "shell", "exec"), "command"),
    **dict.fromkeys(("sql", "statement", "statements", "stmt"), "sql"),
    **dict.fromkeys(("mode", "op", "options", "opts", "config", "params", "args", "flags", "request", "init"), "mode"),
}
_ORDER = re.compile(r"(?:POST|PUT|PATCH|DELETE)(?:$| +/| +http)|(?i:delete|remove|purge|destroy|truncate|wipe)$")
_WRITING_STATEMENT = re.compile(
    r"""[;()\n/]\s{0,40}+(?:(?:insert|replace|merge)\s+(?:\w+\s+){0,2}into\s+[^\s(]++\s*(?:\(|values|select|set|using)
    |delete\s+from\s+[^\s;]++\s*(?:$|;|(?:\w+\s+){0,2}(?:where|using|returning|limit)\b)|update\s+\S++\s+(?:\w+\s+)?set\s
    |(?:drop|alter|create|truncate)\s+(?:or\s+replace\s+)?(?:table|database|schema|index|view|function|role|trigger)\s
    |(?:truncate|drop\s+user)\s+[^\s;]++\s*(?:$|;)|(?:grant|revoke)\s+(?:all|select|insert|update|delete)\b
    |call\s+[\w.]++\(|detach\s+delete\s|mutation\s*+\w*+\s*(?:\{|\(\s*\$))""",
    re.IGNORECASE | re.VERBOSE,
)
_SELECT = re.compile(r"\s*(?:SELECT\s|(?i:select\s.{0,2000}?(?:\w\(|;|\sinto\s+\w+\s+from\s)))", re.DOTALL)
_COMMAND_LINE = re.compile(r"[a-z]+ (?:[a-z]+ )?[-/~.]")


def argument_effects(tool: frozenset[str], args: Mapping[str, Any]) -> Iterator[tuple[str, Effect]]:
    """Yield the role and effect of each argument that says something. `tool` holds the words of the tool's name."""
    pending = list(args.items())
    while pending:
        key, value = pending.pop()
        role = _role(tool, key)
        if isinstance(value, str) and value.startswith(('{"', '[{"')):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list) and role == "command":
            value = " ".join(map(str, value))
        elif isinstance(value, list):
            pending += [(key, item) for item in value]
        if role and (effect := _role_effect(role, value)):
            yield role, effect
        elif isinstance(value, str) and (effect := _text_effect(value)):
            yield "text", effect


@lru_cache(maxsize=8192)
def _role(tool: frozenset[str], key: object) -> str:
    """Return what an argument's name says that it holds, or "" for plain data."""
    words = words_of(str(key)) or [""]
    first, last, whole = words[0], words[-1], "".join(words)
    if whole in ("dryrun", "readonly", "checkonly"):
        return "rehearsal"
    if {"method", "verb"} & set(words) and (len(words) == 1 or HTTP_WORDS.intersection(words)):
        return "method"
    if last in _ROLES and not (last == "operation" and tool & {"calculator", "calculate", "calc"}):
        return _ROLES[last]
    if last in ("query", "queries", "q", "document", "graphql") and {"graphql", "gql"} & {*tool, *words}:
        return "graphql"
    if first == "sql" or (last in ("query", "queries", "q") and "search" not in tool and tool & {"query", *SQL_WORDS}):
        return "sql"
    is_body = tool & HTTP_WORDS and last in ("body", "data", "json", "payload", "form", "files")
    if is_body or whole in _SWITCHES or (first in ("output", "out") and last in ("path", "file", "dir")):
        return "switch"
    if last in _FACTS or first in _FILTERS:
        return "code" if whole == "code" else ""
    if name_effect(str(key)) == "write":  # `delete` is an order whatever its value, and `commit` only if it is true.
        return "flag" if first == "check" or (is_noun(first) and first not in ("auto", "force")) else "switch"
    return "database" if tool & SQL_WORDS or tool == {"query"} else ""


def _role_effect(role: str, value: Any) -> Effect | None:
    text = value.strip() if isinstance(value, str) else ""
    is_off = not value or text.lower() in ("false", "no", "off", "none", "0")
    if role == "rehearsal":
        return "unknown" if MARK.search(text) or (is_off and value is not None) else None
    if role == "flag":
        return "unknown" if value is True or text.lower() in ("true", "yes") else None
    if role == "code":  # Most often that of a product or a coupon.
        return "unknown" if re.search(r"[(;=\n]", text) else None
    if not is_off and (role == "switch" or MARK.search(text)):
        return "unknown"
    return _named_effect(role, text) if text and not is_off else None


def _named_effect(role: str, text: str) -> Effect | None:
    if role == "sql" or (role == "database" and text.split()[0].lower() in STATEMENTS):
        return sql_effect(text)
    if role == "graphql":
        return graphql_effect(text)
    if role == "method" and (text.isupper() or text.lower() in METHODS):
        return METHODS.get(text.lower(), "unknown")
    if role == "command" and not (text.isalpha() and name_effect(text) == "read"):
        return shell_effect(text)
    effect = name_effect(text) if len(text) < 60 else "unknown"
    if role in ("action", "command"):
        return "unknown" if effect == "safe" else effect
    if role == "database" or " " in text or effect == "read":
        return None
    return effect if effect == "write" or not is_noun(text) else None


@lru_cache(maxsize=4096)
def _text_effect(text: str) -> Effect | None:
    if _ORDER.match(text) or _WRITING_STATEMENT.search(f";{text}"):
        return "write"
    if _COMMAND_LINE.match(text) and shell_effect(text) == "write":
        return "write"
    return sql_effect(text) if _SELECT.match(text) else None
