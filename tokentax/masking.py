"""Hide secret-looking values, and make trace text harmless to print.

Every pattern is anchored at the start of a word or bounded in length, so the time taken is linear in the text.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

MASK = "[masked]"

_Secrecy = Literal["always", "if_random", "never"]

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z0-9 ]{1,50}-----|\Z)", re.DOTALL
)
_PREFIXED = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:"
    r"sk-(?:ant|proj|or|svcacct|admin|live|test|lf)-[\w-]{8,}|(?:sk|xai|pplx|tvly)-(?=[\w-]{0,40}\d)[\w-]{16,}"
    r"|sk-[A-Za-z]{20,}|[sr]k_(?:live|test)_\w{8,}|(?:gh[pousr]|whsec|gsk|hf|npm|r8|shpat)_[A-Za-z0-9]{20,}"
    r"|(?:github_pat|dop_v1|lsv2_pt|lin_api)_\w{20,}|glpat-[\w-]{16,}|(?:xox[a-z]|xapp)-[\w-]{10,}|pypi-Ag[\w-]{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|SG\.[\w-]{16,64}\.[\w-]{16,}"
    r"|(?<![_-])eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*)",
    re.ASCII,
)
_AFTER_A_LEAD = re.compile(
    r"(?P<lead>://[^\s/:@]{0,100}:)[^\s/]{1,200}(?=@)"
    r"|(?P<host>https?://)[\w-]{20,200}(?=@)"
    r"|(?P<hook>hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+"
    r"|(?P<header>(?i:authorization)\\?[\"']?[:=] ?\\?[\"']?(?i:bearer|basic|token|apikey) )[\w.~+/=-]+"
    r"|(?P<scheme>\b(?:[Bb]earer|Basic) )(?=[\w.~+/-]{0,60}[\d=])[\w.~+/=-]{8,}"
    r"|(?P<cookie>\b[Cc]ookie: )[\w.-]{1,80}=[^\n\"']+"
    r"|(?P<user>\bcurl\b[^\n|;]{0,200}? (?:-u ?|--user[ =])[\"']?[^\s:\"']{0,100}:)[^\s\"'$]+"
    r"|(?P<login>\b(?:mysql|mysqldump|mariadb)\b[^\n|;]{0,200}? -p|\b(?:sshpass|login\b[^\n|;]{0,100}?) -p )[^\s$]+"
    r"|(?P<prose>\b[Pp]assword is:? [\"']?)(?=[^\s\"']{0,40}\d)[^\s\"']+"
)
_NAME = re.compile(
    r"(?<![\w-])(?:(?P<flag>--[\w-]{1,60}+) +(?![-=])"
    r"|(?P<name>[\w-]{1,80}+)\\?[\"']?\]?[ \t]*+(?P<sign>=>|:=|[:=](?![:=]))[ \t]*+)"
)
_VALUE = re.compile(r"""\\"(.*?)(?=\\"|$)|"((?:[^"\\\n]|\\.)*+)|'([^'\n]*+)|([^\s"'`,;&\\)}]++)""", re.MULTILINE)
_JUDGED_CHARS = 200
_PLACEHOLDER = re.compile(
    r"|\[masked\].*|\$\{?[A-Za-z_]\w*\}?|\$[({].*|\{.*|\[|<.*>|[*x.]+|null|none|nil|true|false|undefined|str|string"
    r"|bearer|basic|required|(?:os|process|self)\..*|[\w.]+\(.*",
    re.IGNORECASE,
)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_ENDING = re.compile(
    r"(?:password|passwd|passphrase|passcode|secret|credentials?|authorization|cookie|cvv|cvc|(?<=.)pwd"
    r"|(?:api|access|secret|private|signing|encryption|master|license|auth|account|subscription)key)$"
)
_PUBLIC_QUALIFIERS = re.compile(
    r"page|next|continuation|cursor|sync|max|eos|bos|pad|stop|first|per|sort|primary|foreign|partition|cache|issue"
    r"|project|public|idempotency|object|old"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{32,}={0,2}")
_MAX_DEPTH = 100
_PUBLIC_ID = re.compile(r"(?:\w*toolu|tooluse|call|msg|req|resp|chatcmpl|gen|fc|rs|run|ses|prt|thread|tokentax)[_-]")
_PATH = re.compile(r"(?:^|/)[a-z_-]{3,}/")
_PLAIN_KEY = re.compile(r"[A-Z]+-\d+|.*/.*\.\w{1,5}|[~.]*/.*|[\w.]+\[.*|[A-Za-z_.:-]+\d{0,4}")
_ESCAPE_SEQUENCE = re.compile(r"(?:\x1b\[|\x9b)[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)")


def mask(text: str) -> str:
    """Return the text with each secret-looking value replaced by `[masked]`."""
    text = _PRIVATE_KEY.sub(MASK, text)
    text = _PREFIXED.sub(MASK, text)
    text = _AFTER_A_LEAD.sub(_mask_after_lead, text)
    text = _mask_assignments(text)
    return _LONG_WORD.sub(_mask_if_random, text)


def mask_value(value: Any, name: str = "", depth: int = 0) -> Any:
    """Return a copy of a JSON value with secrets masked, whether their text or their field's name gives them away."""
    if depth > _MAX_DEPTH:
        return MASK
    if isinstance(value, Mapping):
        return _mask_mapping(value, name, depth + 1)
    if isinstance(value, list | tuple):
        items = [_mask_item(value, index, name, depth + 1) for index in range(len(value))]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, str):
        return MASK if _is_secret(name, value) else mask(value)
    is_number = isinstance(value, int) and not isinstance(value, bool)
    if is_number and _is_secret(name, str(value)):
        return MASK
    return value


def _mask_mapping(mapping: Mapping[Any, Any], name: str, depth: int) -> dict[Any, Any]:
    masked = {}
    for key, item in mapping.items():
        item_name = _name_of_value(mapping, name) if key == "value" else str(key)
        masked_key = mask(key) if isinstance(key, str) else key
        masked[masked_key] = mask_value(item, item_name, depth)
    return masked


def _name_of_value(mapping: Mapping[Any, Any], outer_name: str) -> str:
    """Find the telling name in `{"name": "X-Api-Key", "value": ...}` or `{"password": {"value": ...}}`."""
    for label in (mapping.get("name"), mapping.get("key"), outer_name):
        if isinstance(label, str) and _secrecy(label) != "never":
            return label
    return ""


def _mask_item(items: Sequence[Any], index: int, name: str, depth: int) -> Any:
    """Mask one item of a list. It may be a command's argument, which the option before it gives away."""
    item = items[index]
    option = items[index - 1] if index else None
    if not isinstance(option, str) or not option.startswith("-") or "=" in option:
        return mask_value(item, name, depth)
    lead = f"{option} "
    if isinstance(items[0], str):
        lead = f"{items[0]} {lead}"
    if isinstance(item, str) and mask(lead + item) != mask(lead) + mask(item):
        return MASK
    if option.startswith("--"):
        name = option
    return mask_value(item, name, depth)


def looks_secret(value: Any, name: str = "") -> bool:
    """Return whether a JSON value, passed as the argument `name`, holds anything that would be masked."""
    masked = mask_value(value, name)
    return masked is not value and bool(masked != value)


def printable(text: str, limit: int | None = None) -> str:
    """Return the text masked, on one line, with nothing that a terminal acts on, in at most `limit` characters."""
    line = mask(text)
    if not line.isprintable():
        # Masked again, since taking out a colour code or an invisible character can join the halves of a secret.
        line = mask("".join(map(_harmless, _ESCAPE_SEQUENCE.sub("", line))))
    line = " ".join(line.split())
    if limit is None or len(line) <= limit:
        return line
    if limit <= 0:
        return ""
    return line[: limit - 1].rstrip() + "…"


def _harmless(character: str) -> str:
    """Drop an invisible format character, and replace a control character or a lone surrogate."""
    if character.isspace():
        return character
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    if category in ("Cc", "Cs"):
        return "\ufffd"
    return character


def _mask_after_lead(found: re.Match[str]) -> str:
    lead = found[found.lastgroup or 0]
    return lead + MASK


def _mask_assignments(text: str) -> str:
    """Mask the values in `name=value`, `name: value` and `--name value` whose names mark them as secret."""
    pieces: list[str] = []
    done = 0
    for found in _NAME.finditer(text):
        name = found["flag"] or found["name"]
        if found.start() < done or _secrecy(name) == "never":
            continue
        opening = _VALUE.match(text, found.end(), found.end() + _JUDGED_CHARS)
        if opening is None or not _is_secret(name, opening[opening.lastindex or 0]):
            continue
        unquoted = opening[4] or ""
        if name.lower() == "token" and found["sign"] == ":" and unquoted.rstrip(".").isalpha():
            continue  # "Unexpected token: else"
        value = _VALUE.match(text, found.end()) or opening
        start, end = value.span(value.lastindex or 0)
        pieces += [text[done:start], MASK]
        done = end
    return "".join([*pieces, text[done:]])


@lru_cache(maxsize=4096)
def _secrecy(name: str) -> _Secrecy:
    """Classify a name by its last word, so that `token_count` and `password_file` mark nothing as secret."""
    words = [word.lower() for word in _NAME_WORD.findall(name[-80:])]
    if not words or words[0] in ("no", "has", "is", "use", "with"):
        return "never"
    if _SECRET_ENDING.search("".join(words)) and name != "OLDPWD":
        return "always"
    if len(words) > 1 and _PUBLIC_QUALIFIERS.fullmatch(words[-2]):
        return "never"
    if words[-1].endswith("token") or (words[-1] == "pass" and len(words) > 1):
        return "always"
    if words[-1] in ("key", "auth", "pass", "pwd", "sig", "signature"):
        return "if_random"
    return "never"


def _is_secret(name: str, value: str) -> bool:
    secrecy, value = _secrecy(name), value[:_JUDGED_CHARS]
    if secrecy == "never" or _PLACEHOLDER.fullmatch(value):
        return False
    if secrecy == "always":
        return True
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return mixed and len(value) >= 8 and " " not in value and not _PLAIN_KEY.fullmatch(value)


def _mask_if_random(found: re.Match[str]) -> str:
    """Mask a long word that looks generated, unless it is a provider's id. A path is judged part by part."""
    word = found[0]
    if _PUBLIC_ID.match(word):
        return word
    if _PATH.search(word) and len(word) < 400:
        return "/".join(map(_mask_path_part, word.split("/")))
    return MASK if _is_random(word) else word


def _mask_path_part(part: str) -> str:
    return MASK if len(part) >= 32 and _is_random(part) else part


def _is_random(word: str) -> bool:
    """Return whether a long word mixes its characters as generated keys do, unlike names and hexadecimal hashes."""
    pieces = [piece for piece in re.split(r"[/_+=-]", word) if len(piece) >= 12 and re.search("[g-zG-Z]", piece)]
    text = "".join(pieces)
    if len(text) < 24:
        return False
    numbers = len(re.findall(r"\d+", text))
    if text.islower() or text.isupper():
        return numbers >= 4 and len(set(text)) >= 16
    in_words = sum(map(len, re.findall("[A-Z]?[a-z]{3,}", text)))
    max_share_in_words = 0.7 if numbers >= 3 else 0.5
    return in_words < len(text) * max_share_in_words and len(set(text)) >= 14
