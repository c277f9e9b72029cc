"""Find the secrets that their own shape gives away: keys, vendors' tokens, credentials in URLs, and random words."""

import re
from collections.abc import Iterator

from tokentax.masking.names import is_placeholder
from tokentax.masking.syntax import NEWLINE, QUOTE, SIGN, Span

_PREFIXED = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?=[\w.:-]{12})("
    r"sk-(?:ant|proj|or|svcacct|admin|live|test|lf)-[\w-]{8,}|sk-[A-Za-z]{20,}|[sr]k_(?:live|test|prod)_\w{8,}"
    r"|(?:gh[pousr]|whsec|gsk|hf|npm|r8|shp(?:at|ca|pa|ss))_[A-Za-z0-9]{20,}"
    r"|(?:github_pat|do[opr]_v1|lsv2_(?:pt|sk)|lin_api)_\w{20,}"
    r"|gl(?:pat|dt|rt|ptt|cbt|oas|soat|ft|ffct|imt|agent)-[\w.-]{16,}"
    r"|(?:xox[a-z]|xapp)-[\w-]{10,}|pypi-Ag[\w-]{20,}|(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|AIza[\w-]{30,}"
    r"|ya29\.[\w.-]{20,}|SG\.[\w-]{16,64}\.[\w-]{16,}|(?<![_-])eyJ[\w-]{8,}+\.[\w-]{4,}+(?:\.[\w-]*)*"
    r"|(?:SK|dapi|key-)[0-9a-f]{32}\b|[0-9a-f]{32}-us\d{1,2}\b|\d{8,10}:AA[\w-]{30,}|AGE-SECRET-KEY-1\w{20,}"
    r"|\$(?:2[aby]|argon2id?|apr1|6)\$[\w$./+=,]{20,}"
    r"|[a-z]{2,12}_(?:live|prod|production|oauth|[pso]at)_(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{16}[\w-]*"
    # These prefixes could start a name too, so a long mixed word must follow.
    r"|(?:(?:sk|csk|xai|pplx|tvly|nvapi|xkeysib|GOCSPX|PMA[KT]|FLWSECK(?:_TEST)?|NRAK|sq0atp|sq0csp|pul|rpa)-"
    r"|(?:sbp|sb_secret|ntn|secret|dckr_pat|glsa|glc|sntry[su]|pscale_(?:tkn|pw)|figd|pcsk|nfp|rubygems|sq[apu]|tfp"
    r"|sgp|CCIPAT|CCIPRJ|fw|e2b|jina|ops|phx|bkua|napi|apify_api|wandb_v1)_"
    r"|(?:hv[sbr]|mlsn)\.|dp\.(?:pt|st|sa|ct)\.|tskey-[a-z]{3,6}-"
    r"|pat-(?:na|eu)1-|ATATT3)(?=[\w-]{0,40}\d)[\w-]{16,}"
    r")",
    re.ASCII,
)
_PATTERNS = {
    "-----BEGIN ": r"(?s)(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r".*?(?:-----END [A-Z0-9 ]{1,50}-----|\Z))",
    "-----END ": rf"(?<![\w+/=])([\w+/=]{{1,80}}+){NEWLINE}-----END [A-Z0-9 ]{{0,30}}PRIVATE KEY",
    "@": r":(?:\\?/){2}[^\s/:@]{0,100}:(?!\d{1,5}[/?])([^\s/]{1,200}|[^\s@\"']{1,100})@|https?://([\w-]{20,200})@"
    r"|:([^\s:]{1,100})@(?:tcp|unix)\(|:thin:\w{1,60}/([^\s@]{1,100})@",
    "hook": r"(?:hooks\.slack\.com/\w{1,12}|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/\w{1,12})"
    r"/([\w/@-]+)",
    "uthorization": rf"uthorization{SIGN}{QUOTE}?(?i:bearer|basic|token|apikey|bot|ssws|ntlm|negotiate) ([\w.~+/=:-]+)",
    "earer ": r"\b[Bb]earer (?=[\w.~+/-]{0,60}[\d=])([\w.~+/=-]{8,})",
    "Basic ": r"\bBasic (?=[\w.~+/-]{0,60}[\d=])([\w.~+/=-]{8,})",
    "ookie: ": r"\b[Cc]ookie: ([\w.-]{1,80}=[^\n\"']+)",
    "uth": rf"(?:auth ?= ?|Auth)[(\[]{QUOTE}[^\"'\n]{{0,100}}{QUOTE}, ?{QUOTE}([^\"'\\\n]+)",
    ":5432:": r":5432:[\w*-]{1,64}:[\w*-]{1,64}:([^\s\"'\\]+)",
}
"""Patterns whose last group is the secret, each under a text without which it need not be tried."""
_AFTER_A_LEAD = {needed: re.compile(pattern) for needed, pattern in _PATTERNS.items()}

_CUT = re.compile(r"\n\[cut: \d+ characters, [0-9a-f]{8}\]\n ?(\S{0,200}(?:(?<=[:=]) \S{1,200})?)")
_TORN_CHARS = 200
_PLAIN_WORD = re.compile(r"[^\w:=@]*+(?:[A-Z]?[a-z_./-]*|\d{1,3})[^\w:=@>]*")
_TORN_WORD = re.compile(r"[^\s\"']*\Z")

_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{32,}={0,2}")
_PUBLIC_ID = re.compile(r"(?:\w*toolu|tooluse|call|msg|req|resp|chatcmpl|gen|fc|rs|run|ses|prt|thread|tokentax)[_-]")
_PATH = re.compile(r"(?:^|/)[a-z_-]{3,}/")


def shaped_secrets(text: str) -> Iterator[Span]:
    """Yield the span of each secret that needs no name to be told."""
    for found in _PREFIXED.finditer(text):
        yield found.span()
    for needed, pattern in _AFTER_A_LEAD.items():
        if needed in text:
            for found in pattern.finditer(text):
                secret = found.lastindex or 0
                if not is_placeholder(found[secret]):
                    yield found.span(secret)
    for found in _LONG_WORD.finditer(text):
        yield from _random_parts(found[0], found.start())
    for cut in _CUT.finditer(text):
        yield from _torn_words(text, cut)


def _torn_words(text: str, cut: re.Match[str]) -> Iterator[Span]:
    """Yield the words that an extract's cut went through, since what would tell a secret may be the part left out."""
    before = _TORN_WORD.search(text, max(0, cut.start() - _TORN_CHARS), cut.start())
    if before and not _PLAIN_WORD.fullmatch(before[0]):
        yield before.span()
    if not _PLAIN_WORD.fullmatch(cut[1]):
        yield cut.span(1)


def _random_parts(word: str, start: int) -> Iterator[Span]:
    """Yield a long word that looks generated, unless it is a provider's id. A path is judged part by part."""
    if _PUBLIC_ID.match(word):
        return
    is_path = _PATH.search(word) and len(word) < 400
    for part in word.split("/") if is_path else [word]:
        if len(part) >= 32 and _is_random(part):
            yield start, start + len(part)
        start += len(part) + 1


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
