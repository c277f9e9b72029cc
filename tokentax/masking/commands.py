"""Find the passwords that commands and SQL statements take by position, or by an option that does not say so."""

import re
from collections.abc import Iterator
from functools import cache

from tokentax.masking.names import is_placeholder
from tokentax.masking.syntax import QUOTE, Span, Value

_COMMAND_CHARS = 1000
_USER = rf"{QUOTE}?[^\s:%,\"']{{0,100}}"
_WORD = r" +[^\s-]\S{0,100}"
_ARGUMENTS = r"(?:[^\n|;&\"']|(?<=\\)\n|&(?!&)|\"[^\"\n]{0,300}\"|'[^'\n]{0,300}'){0,300}?"

_LEADS = {
    "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump 7z 7za rar unrar": " -p",
    "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell rabbitmqadmin twine": " -p +",
    "login": " -p +",
    "sshpass": " -p *",
    "redis-cli redis-benchmark valkey-cli keydb-cli": rf" (?:-a|(?i:auth)(?:{_WORD}(?= +\w))?) +",
    "sqlcmd osql isql bcp mosquitto_pub mosquitto_sub ipmitool zip unzip": " -P *",
    "ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami add-generic-password": " -w +",
    "ssh-keygen": " -[NP] +",
    "openssl": rf" (?:-k +|{QUOTE}?pass:)",
    "curl etcdctl": rf" (?:-[a-zA-Z]{{0,4}}[uU] *|--(?:proxy-)?user[ =]+){_USER}:",
    "http https xh": rf" (?:-a|--auth)[ =]+{_USER}:",
    "smbclient rpcclient": rf" -U *{_USER}%",
    "lftp": rf" -u *{_USER},",
    "sqlplus expdp impdp": r" \w{1,60}/(?=[^\s/]{1,100}(?:\s|$))",
    "htpasswd": rf" (?:-\w{{0,4}}(?:nb|bn|nB?b)\w{{0,4}}{_WORD}|-\w{{0,4}}b\w{{0,4}}{_WORD}{_WORD}) +",
    "rabbitmqctl": rf" (?:add_user|change_password){_WORD} +",
    "gh": rf" secret set{_WORD} +(?:-b|--body)[ =]+",
}
"""For each family of programs, what stands right before the password."""
_LEAD_OF = {program: lead for programs, lead in _LEADS.items() for program in programs.split()}
_PROGRAM = re.compile(rf"({'|'.join(_LEAD_OF)})(?:\.exe)?(?= )")
_WORD_START = re.compile(r"(?<![\w-])|(?<=\\[nt])")
_BETWEEN_ITEMS = re.compile(r"""["'],\s{0,20}\\{0,7}["']|\\{1,7}",\s{0,20}\\{1,7}["']""")
_PIPED = re.compile(
    r"(?:echo|printf) (?:-n )?(?=[^\n|]{1,200}\| *(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,200}--(?:password-)?stdin\b))"
)
_IDENTIFIED = re.compile(r"(?:IDENTIFIED|identified) (?i:(?:with \w{1,40} )?(?:by|as) (?:password )?)")
_SQL_USER = re.compile(r"(?:USER|ROLE|user|role) \S{1,100} \Z|['\"`] \Z")


def command_secrets(text: str) -> Iterator[Span]:
    """Yield the span of each password in a command, which may be written as a list of its words."""
    if " " not in text and "," not in text:
        return  # It is one word, such as a path, and every place follows a space.
    text = _BETWEEN_ITEMS.sub(lambda found: " " * len(found[0]), text)
    done = 0
    for start in sorted(_places(text)):
        value = Value(text, start)
        if start >= done and not is_placeholder(value.opening) and not value.opening.startswith("-"):
            span = value.span()
            done = span[1]
            yield span


def _places(text: str) -> Iterator[int]:
    """Yield where each password would start."""
    for program in _PROGRAM.finditer(text):
        start = program.start()
        lead = _lead_pattern(program[1]).match(text, program.end(), program.end() + _COMMAND_CHARS)
        if lead and _WORD_START.match(text, start):
            yield lead.end()
    for piped in _PIPED.finditer(text):
        yield piped.end()
    for clause in _IDENTIFIED.finditer(text):
        if _SQL_USER.search(text, max(0, clause.start() - 110), clause.start()):
            yield clause.end()


@cache
def _lead_pattern(program: str) -> re.Pattern[str]:
    return re.compile(_ARGUMENTS + _LEAD_OF[program])
