"""Take a command line apart into the simple commands that it can run."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from tokentax.effects.judges import words_in
from tokentax.engine.shell import TOKEN

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

WRITES_A_FILE = [">"]
"""Stands for a redirect into a file."""
UNREADABLE = ["?"]
"""Stands for text that could not be parsed."""

MAX_PARSED_CHARS = 20_000

_KEYWORDS = words_in("for while until if case select function coproc do done then else elif fi esac ! [[")
_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr")
_SEPARATORS = frozenset({";", "\n", "|", "&&", "||"})
_HARMLESS_REDIRECT = re.compile(r"(?:[12]?>&[12]|[12&]?> ?/dev/null)(?![^\s;|&])")
_REDIRECT_INTO_FILE = re.compile(r"""(?:<< ?['"]?\w+['"]? )?>>? ?(?!/dev/)[\w./~]""")
_PLAIN_WORD = re.compile(r"""(?:[^\s;|&<>(){}$`'"\\#]++|'[^']*+'|"(?:[^"$`\\]++|\\[^$`"\\\n])*+")++(?![^\s;|&])""")
"""A word that expands nothing, and that no redirect touches."""
_SPECIAL = re.compile(r"""[;|&<>(){}$`'"\\#\n]""")
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_ESCAPED = re.compile(r'\\([$`"\\])')
# The body of a heredoc whose delimiter is quoted expands nothing, and is usually most of the command.
_LITERAL_HEREDOC = re.compile(
    r"""\A([^\n'"#]{0,400}(?<!<)<< ?(['"])(\w+)\2[^\n'"\\]*+\n).*?^\3$""", re.DOTALL | re.MULTILINE
)


def simple_commands(line: str) -> Iterator[list[str]]:
    """Return the unquoted words of each command, wherever it is nested. Expansions stay as they were written.

    Once a line is seen to write a file, its other commands may be left out.
    """
    if _SPECIAL.search(line) is None:
        return iter([line.split()])
    if len(line) <= MAX_PARSED_CHARS and (plain := _plain_commands(line)) is not None:
        return iter(plain)
    if "<<" in line:
        line = _LITERAL_HEREDOC.sub(r"\1\3", line)
    if len(line) > MAX_PARSED_CHARS:
        return iter([UNREADABLE])
    return parsed_commands(line)


def _plain_commands(line: str) -> list[list[str]] | None:
    """Take apart a list or pipeline of plain words, which most command lines are. None if it needs the grammar."""
    words: list[str] = []
    commands = [words]
    position = 0
    for match in TOKEN.finditer(line):
        token, start = match[0], match.start()
        if start < position:  # The target of a harmless redirect.
            continue
        if token in _SEPARATORS:
            words = []
            commands.append(words)
        elif _PLAIN_WORD.match(line, start):
            if not words and token in _KEYWORDS:
                return None
            words.append(_unquoted(token) if "'" in token or '"' in token else token)
        elif redirect := _HARMLESS_REDIRECT.match(line, start):
            position = redirect.end()
        elif _REDIRECT_INTO_FILE.match(line, start):
            return [WRITES_A_FILE]
        else:
            return None
    return commands


def parsed_commands(line: str) -> Iterator[list[str]]:
    """Yield what `simple_commands` does, by way of the full grammar. The walk is a loop, so depth is no danger."""
    root = _parser().parse(line.encode("utf-8", "replace")).root_node
    if root.has_error:
        yield UNREADABLE
        return
    pending = [root]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind == "command":
            yield _command_words(node)
        elif kind in ("declaration_command", "unset_command"):
            yield ["export"]
        elif kind == "file_redirect" and _writes(node):
            yield WRITES_A_FILE
        elif kind == "function_definition" or _hides_commands(node, kind):
            yield UNREADABLE
        pending += node.named_children


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _command_words(command: "Node") -> list[str]:
    nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    # The grammar hangs the words that follow a redirect on the redirect, as in `find . 2>/dev/null -delete`.
    outer = command
    while (parent := outer.parent) and parent.type in ("pipeline", "list", "negated_command"):
        if parent.end_byte != command.end_byte:
            break
        outer = parent
    if parent and parent.type == "redirected_statement":
        for redirect in parent.children_by_field_name("redirect"):
            nodes += redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
    return [_unquoted(_text(node)) for node in nodes]


def _writes(redirect: "Node") -> bool:
    operator = next((child.type for child in redirect.children if not child.is_named), "")
    targets = redirect.children_by_field_name("destination")
    if ">" not in operator or not targets:
        return False
    target = _unquoted(_text(targets[0]))
    return target not in _STREAMS and not (operator == ">&" and (target.isdigit() or target == "-"))


def _hides_commands(node: "Node", kind: str) -> bool:
    """Return whether the node has a substitution that the grammar leaves as text, such as backticks in a heredoc."""
    if kind == "heredoc_redirect":
        parts = {child.type: child for child in node.named_children}
        body = parts.get("heredoc_body")
        if body is None or re.search(r"['\"\\]", _text(parts["heredoc_start"])):
            return False
        return "`" in _text(body) or "$(" in _text(body)
    return kind in ("word", "regex") and re.search(r"(?<!\\)(?:`|\$\()", _text(node)) is not None


def _text(node: "Node") -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _unquoted(word: str) -> str:
    if word[:1] in ("'", '"') and word.find(word[0], 1) == len(word) - 1 and "\\" not in word:
        return word[1:-1]
    return _QUOTED.sub(lambda found: found[1] or found[3] or _ESCAPED.sub(r"\1", found[2] or ""), word)
