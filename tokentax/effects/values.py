"""The effect of a text that a program or a tool acts on: SQL, GraphQL, an HTTP method, a script or a build target."""

import re
from collections.abc import Callable

from tokentax.effects.naming import name_effect
from tokentax.effects.order import effect_table, strongest, words_in
from tokentax.effects.programs import pattern_of
from tokentax.effects.syntax import MARK, SOME_WORDS, STREAMS
from tokentax.engine.rules import Effect
from tokentax.words import words_of

METHODS = effect_table(read="get head options", write="post put patch delete")
STATEMENTS = effect_table(
    read="select with show describe desc explain values table",
    unknown="call exec execute do set pragma begin lock analyze reindex refresh attach load kill shutdown",
    write="insert update delete merge replace upsert create alter drop truncate grant revoke copy vacuum",
)
_SQL_SCHEMA = re.compile(
    r"(?:\.(?:tables|schema|indexes)|\\(?:d[a-z]?|l)\+?|(?i:pragma table_info))(?:[ (][\w.]+\)?)?;?"
)
_SQL_TEXT = re.compile(r"""('[^'\\]*'|"[^"'\\]*"|`[\w .-]*`)|--\s[^\n\r]*|/\*(?![!M])(?:(?!/\*).)*?\*/""", re.DOTALL)
# Dialects disagree on where a string or a comment ends around these.
_SQL_UNCLEAR = re.compile(r"""['"`\\#]|--|/\*|\$\w*\$|\[[^\]]{0,200}_text|\bq_text""")
_SQL_WRITES = re.compile(r"\b(?:insert|update|delete|merge|into|create|drop|alter|truncate|grant|revoke)\b")
_SQL_ACTS = re.compile(r"\b(?:exec|execute|call|kill|shutdown|backup|restore|dbcc|nextval|next\s+value|for\s+share)\b")
_SQL_CALL = re.compile(r"(?<![\w.$])([\w.$\]]++)\s*\(")
_PURE_SQL = words_in(
    """select from where and or not in exists any all as on using join over filter by having when then else case union
    intersect except values between like distinct explain limit group lateral count sum avg min max abs round floor ceil
    coalesce nullif ifnull isnull if iif cast convert greatest least lower upper length char_length trim ltrim rtrim
    substr substring concat replace left right split_part instr position now date time datetime year month day strftime
    julianday extract date_trunc date_part date_format date_add date_sub dateadd datediff to_char to_date row_number
    rank dense_rank lag lead stddev string_agg array_agg group_concat json_agg json_extract unnest version varchar
    numeric decimal pg_size_pretty pg_total_relation_size"""
)
_SED_PATTERN = r"(?:\[\^?+\]?+(?:\[:\w+:\]|\[(?![:.=])|[^\[\]\n])*+\]|\\.|(?!{0})[^\\\[\n])*+{0}"
_SED_PRINTS = re.compile(
    rf"(?:[\s;{{}}!,\d$~+pdqQnNPDgGhHxl=]|/{_SED_PATTERN.format('/')}I?"
    rf"|s(?P<edge>[/|#,:@!]){_SED_PATTERN.format('(?P=edge)')}(?:\\.|(?!(?P=edge))[^\\\n])*+(?P=edge)[gpiI\d]*)*+"
)
_AWK_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_CHECKS = words_in("build test tests check lint typecheck compile vet clippy coverage assemble mypy pytest tsc")
_QUALIFIERS = words_in("all unit integration e ci fast quick slow smoke debug dev type types docs py js ts run cov")


def value_effect(kind: str, word: str) -> Effect:
    """Return the effect of an operand or an option's value, given its kind in the table of programs."""
    if kind == "any" or (kind == "data" and SOME_WORDS not in word):
        return "read"
    if kind == "unknown" or SOME_WORDS in word or (MARK.search(word) and kind != "url"):
        return "unknown"
    if kind in _JUDGES:
        return _JUDGES[kind](word)
    return "read" if pattern_of(kind).fullmatch(word) else "unknown"


def sql_effect(script: str) -> Effect:
    """Return the strongest effect among a script's statements. A function may do anything, unless it is built in."""
    if _SQL_SCHEMA.fullmatch(script):
        return "read"
    code = _SQL_TEXT.sub(lambda found: "_text " if found[1] else " ", script).lower()
    effects = [_statement_effect(part) for part in code.split(";") if part.strip()]
    if not effects or _SQL_UNCLEAR.search(code) or MARK.search(script):
        effects.append("unknown")
    return strongest(effects)


def _statement_effect(statement: str) -> Effect:
    first = re.split(r"\W", statement.lstrip(" \t\r\n("), maxsplit=1)[0]
    effect = STATEMENTS.get(first, "unknown")
    if effect != "read":
        return effect
    if first != "show" and _SQL_WRITES.search(statement):
        return "write"
    if _SQL_ACTS.search(statement) or not _PURE_SQL.issuperset(_SQL_CALL.findall(statement)):
        return "unknown"
    return "read"


def graphql_effect(document: str) -> Effect:
    """Return the effect of a GraphQL document."""
    if re.search(r"\bmutation\b", document):
        return "write"
    return "read" if document.lstrip().startswith(("{", "query")) and not MARK.search(document) else "unknown"


def _awk_effect(program: str) -> Effect:
    code = _AWK_STRING.sub("", program)
    redirect = r"print[^;}]*[>|]"
    if "/" in code or "#" in code:  # A quote in a pattern or a comment starts no string.
        code, redirect = program, r"(?s)print.*[>|]"
    return "unknown" if re.search(r"system|getline|@|\\\n", code) or re.search(redirect, code) else "read"


def _target_effect(target: str) -> Effect:
    """Judge a make target or a package script. It is safe only if every word of its name is about checking."""
    if not re.fullmatch(r"[A-Za-z][\w:-]*", target, re.ASCII):
        return value_effect("variable", target)
    words = set(words_of(target))
    formats = words & {"format", "fmt"}
    if "check" in words:
        words -= formats
    if target == "all" or (words & _CHECKS and words <= _CHECKS | _QUALIFIERS):
        return "safe"
    return "write" if formats or name_effect(target) == "write" else "unknown"


_JUDGES: dict[str, Callable[[str], Effect]] = {
    "awk": _awk_effect,
    "field": lambda field: graphql_effect(field.removeprefix("query=")) if field.startswith("query=") else "read",
    "jobs": lambda word: "read" if word.isdigit() else _target_effect(word),  # `make -j` may be given no number.
    "method": lambda method: METHODS.get(method.lower(), "unknown"),
    "output": lambda path: "read" if path in ("-", *STREAMS) else "write",
    "stream": lambda path: "read" if path in STREAMS else "write",
    "sed": lambda script: "read" if _SED_PRINTS.fullmatch(script) else "unknown",
    "sql": sql_effect,
    "target": _target_effect,
    "write": lambda _: "write",
}
