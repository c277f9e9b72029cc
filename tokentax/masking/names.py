"""Judge whether a name, such as `DB_PASSWORD_PROD`, and the value that it is given make a secret."""

import re
from functools import lru_cache
from typing import Literal

from tokentax.words import words_of

Secrecy = Literal["always", "unless_a_count", "if_random", "never"]

HINT = re.compile(r"p(?:ass|w|in(?![a-z])|sk|at(?![a-z]))|s(?:ecret|ig|ess|alt)|token|key|auth|c(?:red|ookie|v[vc])")
"""Some part of every secret name, in lower case."""
JUDGED_CHARS = 200

# These match the end of a name's words, joined by underscores.
_SECRET_ANYWHERE = re.compile(
    r"(?:pass_?(?:word|wd|phrase|code)s?|secret|cv[vc]"
    r"|(?:api|access|secret|private|signing|encryption|master|license|auth|account|subscription)_?keys?)$"
)
_SECRET_AT_THE_END = re.compile(
    r"(?:token|credentials?|authorization|cookie|(?<!old)(?<!ch)pwd|_pw|(?:card|atm|security)_pin|psk|masterauth"
    r"|(?:_|db|ssh|store|key|require)pass)$"
)
_MAYBE_SECRET = re.compile(
    r"(?:^|_)(?:keys?|auth|pass|pw|pat|sig|signature|secrets|tokens|creds|salt|(?:php|j)sess(?:ion)?id)$"
)
_QUESTION = re.compile(r"no|has|is|use|with")
_PUBLIC_KIND = re.compile(
    r"page|next|continuation|cursor|sync|max|eos|bos|pad|unk|sep|stop|first|second|per|sort|primary|foreign|partition"
    r"|cache|issue|project|public|idempotency|object|old"
)
_ABOUT_A_SECRET = re.compile(
    r"(?:file|path|dir|name|id|arn|ref|url|uri|endpoint|host|port|type|kind|format|method|mode|algorithm|provider"
    r"|manager|store|backend|helper|env|var|field|label|prompt|hint|placeholder|header|prefix|pattern|regex|policy|rule"
    r"|count|length|len|size|limit|min|max|usage|budget|cost|index|version|scope|status|state|error|message|strength"
    r"|required|enabled|disabled|set|valid|validator|validation|hasher|reset|change|changed|updated|created|used"
    r"|expiry|expire|expired|expiration|ttl|timeout|age|at|date|time|day|second|sec|ms|stdin|authentication|address|input)s?"
)
_PLACEHOLDER = re.compile(
    r"(?:(?:bearer|basic|token) )?"
    r"(?:\s*|\[masked\].*|\\*\$\{?[A-Za-z_]\w*\}?|\\*\$[({].*|%\w+%|%s|\{[\w.:#]*\}?|\{[{\\\"'].*|<.*>)"
    r"|[\[(*x.…|>=-]+|[,)] .*|(?:os|process|self)\..*|[\w.]+[(\[](?:\\*[\"'].*|\))?"
    r"|(?:null|none|nil|true|false|yes|no|undefined|str|string|bearer|basic|required|optional|missing|invalid|expired"
    r"|incorrect|redacted|passed|failed|read|write)\.?",
    re.IGNORECASE,
)
_COUNT = re.compile(r"\d{1,4}|\d+000|\d+\.\d+")
_FOLDER = re.compile(r"[~/].*|[A-Z]:(?:[\\/].*)?")
_PLAIN_KEY = re.compile(r"[A-Z]+-\d+|.*/.*\.\w{1,5}|[~.]*/.*|\w+://.*|[\w.]+\[.*|[A-Za-z_.:-]+\d{0,4}")


@lru_cache(maxsize=4096)
def secrecy(name: str) -> Secrecy:
    """Classify a name by its secret word and what follows it, so that `password_file` marks nothing as secret."""
    words = words_of(name[-80:])
    if not words or _QUESTION.fullmatch(words[0]):
        return "never"
    found: Secrecy = "never"
    for count in range(len(words), 0, -1):
        start, rest = "_".join(words[:count]), words[count:]
        if rest and (_ABOUT_A_SECRET.fullmatch(rest[0]) or _ABOUT_A_SECRET.fullmatch(rest[-1])):
            continue
        strongest: Secrecy = "unless_a_count" if rest else "always"
        if _SECRET_ANYWHERE.search(start):
            return strongest
        if count > 1 and _PUBLIC_KIND.fullmatch(words[count - 2]):
            continue
        if _SECRET_AT_THE_END.search(start):
            if not rest or name.isupper():
                return strongest
            found = "if_random"
        elif _MAYBE_SECRET.search(start) and (not rest or name.isupper()):
            found = "if_random"
    return found


def is_secret(name: str, value: str) -> bool:
    """Return whether a value is a secret, given that it has this name."""
    level, value = secrecy(name), value[:JUDGED_CHARS]
    if level == "never" or is_placeholder(value):
        return False
    if name.lower() == "pwd" and _FOLDER.fullmatch(value):
        return False
    if level == "unless_a_count":
        return not _COUNT.fullmatch(value)
    if level == "if_random":
        return _is_jumbled(value) or (len(value) >= 8 and is_mixed(value) and not _PLAIN_KEY.fullmatch(value))
    return True


def is_placeholder(value: str) -> bool:
    """Return whether a value only stands for a secret, as a variable or a word such as `required` does."""
    return _PLACEHOLDER.fullmatch(value[:JUDGED_CHARS]) is not None


def is_mixed(value: str) -> bool:
    """Return whether a value is one word of letters and digits, or of jumbled letters, which prose seldom has."""
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return (has_both and " " not in value) or _is_jumbled(value)


def _is_jumbled(value: str) -> bool:
    """Return whether a word changes its case too often to be made of words."""
    return len(value) >= 12 and value.isalnum() and len(words_of(value)) * 3.5 > len(value)
