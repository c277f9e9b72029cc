"""Take a command line apart into the simple commands that it can run."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from tokentax.effects.order import words_in
from tokentax.engine.shell import TOKEN

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

WRITES_A_FILE = [">"]
"""Stands for a redirect into a file."""
UNREADABLE = ["?"]
"""Stands for text that could not be parsed."""
SOME_WORD, SOME_TEXT, SOME_NAMES, SOME_WORDS = "\ue000", "\ue001", "\ue002", "\ue003"
"""Mark what is known only later: a plain word that is no option, any text, a glob after a fixed start, any words."""
MARK = re.compile("[\ue000-\ue003]")
MAX_PARSED_CHARS = 20_000
STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr")

_KEYWORDS = words_in("for while until if case select function coproc do done then else elif fi esac ! [[ { }")
_ASSIGNS_FOR_OTHERS = ("command", "declaration_command")
_SEPARATORS = frozenset({";", "\n", "|", "&&", "||"})
_REDIRECT_INTO_FILE = re.compile(r"""(?:<< ?['"]?\w+['"]? )?>>? ?(?!/dev/)[\w./~]""")
_SPLIT_WORD = re.compile(r"\\\n(?<=\S\\\n)\S")
"""A word that goes on in the next line, which the grammar would split."""
_PLAIN_START = re.compile(
    r"""(?:[ \t;\n|]|&&|(?:[12]?>&[12]|[12&]?> ?/dev/null)(?![^\s;|&])
    |(?:[^\s;|&<>()$`'"\\#]++|'[^']*+'|\\.|\$\w|"(?:[^"$`\\]++|\\.|\$(?![({[]))*+")++(?![^\s;|&]))*+""",
    re.VERBOSE,
)
"""Separators, harmless redirects, and words that nest nothing and that no redirect touches."""
_PIECE = re.compile(
    r"""'([^']*)'|"((?:[^"\\]++|\\.)*+)"|\\(.)|\$'(?:[^'\\]|\\.)*'|[$`*?]|\[(?=.)|\{(?=.{0,999}(?:,|\.\.))""", re.DOTALL
)
_IN_QUOTES = re.compile(r'\\([$`"\\])|\\\n|`|\$[\w{(@*#?$!\[-]')
_SETTLED = re.compile(r"\$(?:HOME\b|PWD\b|\{HOME\}|\{PWD\}|\(pwd\))|(\$\(nproc\))")
# Arithmetic, subscripts and the rarer expansions can set a variable, or run what a variable holds.
_INERT = {
    "expansion": re.compile(r"\$\{#?\w+(?:\[[\d@]\])?(?:(?::?[-+]|[#%/^,])[^`$]*|:[\d:]+)?\}"),
    "arithmetic_expansion": re.compile(r"\$\(\([\d\s+*/%()-]*\)\)"),
    "compound_statement": re.compile(r"\{.*", re.DOTALL),
    "test_command": re.compile(r"(?!.*-v )(?:\[ .*|\[\[(?!.* -(?:eq|ne|[lg][te]) ).*)", re.DOTALL),
}
# The body of a heredoc whose delimiter is quoted expands nothing, and is usually most of the command.
_LITERAL_HEREDOC = re.compile(
    r"""\A([^\n'"#]{0,400}(?<!<)<< ?(['"])(\w+)\2[^\n'"\\]*+\n).*?^\3$""", re.DOTALL | re.MULTILINE
)


def simple_commands(line: str) -> Iterator[list[str]]:
    """Return the unquoted words of each command, wherever it is nested. Expansions and globs are marked.

    Once a line is seen to write a file, its other commands may be left out.
    """
    if len(line) <= MAX_PARSED_CHARS and (plain := _plain_commands(line)) is not None:
        return iter(plain)
    if "<<" in line:
        line = _LITERAL_HEREDOC.sub(r"\1\3", line)
    if len(line) > MAX_PARSED_CHARS or _SPLIT_WORD.search(line):
        return iter([UNREADABLE])
    return parsed_commands(line)


def _plain_commands(line: str) -> list[list[str]] | None:
    """Take apart a list or pipeline of plain words, which most command lines are. None if it needs the grammar."""
    words: list[str] = []
    commands = [words]
    end = start.end() if (start := _PLAIN_START.match(line)) else 0
    tokens = iter(TOKEN.findall(line, 0, end))
    for token in tokens:
        if token in _SEPARATORS:
            words = []
            commands.append(words)
        elif not words and token in _KEYWORDS:
            return None
        elif token in (">", "1>", "2>", "&>"):
            next(tokens, None)
        elif not token.endswith((">&1", ">&2")):
            words.append(_unquoted(token))
    if end == len(line):
        return commands
    return [WRITES_A_FILE] if _REDIRECT_INTO_FILE.match(line, end) else None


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
            yield [_unquoted(_text(child)) for child in node.children]
        elif kind == "variable_assignment" and node.parent and node.parent.type not in _ASSIGNS_FOR_OTHERS:
            yield [_text(node)]
        elif kind == "for_statement":
            yield [f"{_text(node.children[1])}="]
        elif kind == "file_redirect" and _writes(node):
            yield WRITES_A_FILE
        elif kind in ("function_definition", "c_style_for_statement") or _hides_commands(node, kind):
            yield UNREADABLE
        pending += node.named_children


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _command_words(command: "Node") -> list[str]:
    nodes = [child for child in command.children if child.type == "variable_assignment"]
    nodes += [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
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
    return target not in STREAMS and not (operator == ">&" and (target.isdigit() or target == "-"))


def _hides_commands(node: "Node", kind: str) -> bool:
    """Return whether the node could run something that the grammar does not show, such as backticks in a heredoc."""
    if kind in _INERT:
        return not _INERT[kind].fullmatch(_text(node))
    if kind == "heredoc_redirect":
        parts = {child.type: child for child in node.named_children}
        body = parts.get("heredoc_body")
        if body is None or re.search(r"['\"\\]", _text(parts["heredoc_start"])):
            return False
        return "`" in _text(body) or "$(" in _text(body)
    return kind in ("word", "regex") and re.search(r"(?<!\\)(?:`|\$\()", _text(node)) is not None


def _text(node: "Node") -> str:
    return (node.text or b"").decode("utf-8", "replace")


@lru_cache(maxsize=4096)
def _unquoted(word: str) -> str:
    """Return a word as its program gets it, with a mark before each part that the shell expands."""
    if word.startswith(("<(", ">(")):
        return "/dev/fd/63"
    if "$" in word and "'" not in word and "\\" not in word:
        word = _SETTLED.sub(lambda found: "1" if found[1] else "~", word)
    if word.count('"') > 2 and re.search(r"\$[({]|`", word):  # Its quotes may be nested.
        return SOME_WORDS + word
    text = _PIECE.sub(_unquoted_piece, word)
    return SOME_WORDS + text if text.startswith(SOME_NAMES) else text


def _unquoted_piece(piece: re.Match[str]) -> str:
    if piece[2] is not None:
        return _IN_QUOTES.sub(_expanded_in_quotes, piece[2])
    if piece.lastindex:
        return piece[piece.lastindex]
    if piece[0].startswith("$'"):
        return SOME_TEXT + piece[0]
    return (SOME_WORDS if piece[0] in "$`" else SOME_NAMES) + piece[0]


def _expanded_in_quotes(found: re.Match[str]) -> str:
    if found[0].startswith("\\"):
        return found[1] or ""
    is_list = "$@" in found.string or "[@]" in found.string
    return (SOME_WORDS if is_list else SOME_TEXT) + found[0]
