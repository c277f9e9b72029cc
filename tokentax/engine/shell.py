"""Split a shell command into tokens, see through its wrappers, and name it by what it runs.

Names make `cd x && make build -j8` and `sudo -u ci make V=1 build` share the trigger `$ make build`. The effects
classifier and the hooks use the same tokens.
"""

import re
import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

_SHELL_TOOL = re.compile(
    r"(?:.*[_.:-])?(?:bash|sh|zsh|shell|terminal|cmd|exec|(?:run|exec|execute|shell|terminal)_?(?:shell_?)?command|run)"
    r"(?:[_-](?:tool|exec|call))?",
    re.IGNORECASE,
)
_SHELL_PROGRAM = re.compile(r"(?:.*[/\\])?(?:(?:a|ba|c|da|fi|k|mk|pw|tc|z)?sh|powershell)(?:\.exe)?", re.IGNORECASE)
_HEREDOC = re.compile(
    r"<<-?[ \t]*(['\"]?)(\w{1,40})\1([^\n]{0,400})\n"
    r"[^\n]*(?:\n(?![ \t]*\2(?!\S))[^\n]*)*"  # The body, a line at a time.
    r"(?:\n[ \t]*\2|\Z)"
)
TOKEN = re.compile(
    r"(?![ \t])(?:#[^\n]*|&&|\|\||\d?>&\d|&?\d?>>?|[;|&\n()<]"
    r"""|(?:[^\s;|&()<>'"\\]+|'[^']*'|"[^"\\]*(?:\\.[^"\\]*)*"|\\.)+|.)""",
    re.DOTALL,
)
"""A comment, an operator, a word with its quotes, or a stray character such as a quote that is never closed."""
_SEPARATORS = frozenset({"&&", "||", ";", "\n", "&", "|", "(", ")"})
_REDIRECT = re.compile(r"&?\d?>|<")
_SUBCOMMAND = re.compile(r"[a-z][a-z_:-]{1,24}")
_NUMERIC_WORD = re.compile(r"\d[^A-Za-z]*")
_MAX_NAMED_CHARS = 4000
_MAX_NAMED_PROGRAMS = 3


class ValuedOptions:
    """A program's options that take the next word. `-u` is also found at the end of a group, as in `-Eu`."""

    def __init__(self, names: str) -> None:
        self._names = frozenset(names.split())

    def __contains__(self, option: object) -> bool:
        if option in self._names:
            return True
        letters = str(option)[1:]
        if not letters.isalpha():
            return False
        *earlier, last = [f"-{letter}" in self._names for letter in letters]
        return last and not any(earlier)  # After an earlier one, the rest of the group is its value.


class Wrapper:
    """A program that runs its operands as a command.

    `valued` holds its own options that take a value. `operands` counts those that come before the command, such as a
    time limit. A `named` wrapper stays in the command's name, as in `npx jest`.
    """

    def __init__(self, valued: str = "", operands: int = 0, named: bool = False) -> None:
        self._valued = ValuedOptions(valued)
        self.named = named
        self._operands = operands

    def command(self, args: list[str]) -> list[str]:
        """Return the command that the wrapper runs, given the words after its name."""
        return after_options(args, self._valued)[self._operands :]


_UV_RUN = Wrapper(
    "--with --python -p --project --directory --group --extra --package --from --env-file "
    "--with-requirements --with-editable --only-group --no-group --index --index-url",
    named=True,
)
WRAPPERS = {
    "sudo": Wrapper("-u -g --user --group -C -D --chdir -p --prompt -R -r -T -t -U"),
    "env": Wrapper("-u -C --unset --chdir"),
    "timeout": Wrapper("-s -k --signal --kill-after", operands=1),
    "time": Wrapper("-f -o --format --output"),
    "nice": Wrapper("-n --adjustment"),
    "stdbuf": Wrapper("-i -o -e"),
    "exec": Wrapper("-a"),
    "nohup": Wrapper(),
    "command": Wrapper(),
    "builtin": Wrapper(),
    "xargs": Wrapper("-I -n -P -L -d -a -s -E", named=True),
    "npx": Wrapper("-p --package --prefix -c -w --workspace", named=True),
    "bunx": Wrapper("-p --package", named=True),
    "uvx": _UV_RUN,
    "uv run": _UV_RUN,
    "conda run": Wrapper("-n -p --name --prefix --cwd", named=True),
    "coverage run": Wrapper("--source", named=True),
    "poetry run": Wrapper(named=True),
    "pipenv run": Wrapper(named=True),
    "pdm run": Wrapper(named=True),
    "bundle exec": Wrapper(named=True),
    "pnpm exec": Wrapper(named=True),
    "npm exec": Wrapper(named=True),
}

_SETUP = frozenset({"cd", "pushd", "popd", "export", "source", ".", "set", "unset", "true"})
_NO_SUBCOMMAND = frozenset(
    {"echo", "printf", "cat", "ls", "grep", "rg", "find", "head", "tail", "sed", "awk", "rm", "mv", "cp", "mkdir"}
    | {"touch", "wc", "which", "pytest", "tree", "diff", "curl", "wget", "for", "while", "if", "test", "nl", "stat"}
)
_TWO_SUBCOMMANDS = frozenset({"gh", "glab", "aws", "gcloud", "az"})
_NODE_OPTIONS = "--prefix -C --cwd --dir --filter -F --workspace --loglevel --registry"
# The programs that are known to take a subcommand, by their options that take a value and may come before it.
# A value that is a number, as in `make -j 8`, is skipped without being listed.
_OPTIONS_OF = {
    "git": "-C -c --git-dir --work-tree --namespace",
    "make": "-C -f -I -o -W --directory --file --makefile --include-dir",
    "just": "-f -d --justfile --working-directory --shell --dotenv-path",
    "rake": "-C -f -I -r --directory --rakefile --require",
    "cargo": "-C -Z --config --color",
    "go": "-C",
    "mvn": "-f -s -P -D -T -l -pl -rf --file --settings --projects --activate-profiles --threads",
    **dict.fromkeys(("gradle", "gradlew"), "-p -b -c -x -D -P --project-dir --exclude-task --console"),
    "bazel": "--output_base --bazelrc",
    **dict.fromkeys(("python", "python3"), "-c -W -X"),
    **dict.fromkeys(("pip", "pip3"), "--python --proxy --log --cache-dir"),
    "uv": "--directory --project --cache-dir --config-file --color",
    "poetry": "-C -P --directory --project",
    "ruff": "--config",
    "conda": "-n -c",
    "npm": f"{_NODE_OPTIONS} -w",
    **dict.fromkeys(("pnpm", "yarn"), _NODE_OPTIONS),
    "bun": f"{_NODE_OPTIONS} -c",
    "docker": "-c -H -l --context --host --config --log-level",
    "kubectl": "-n -f -c -l -o -s --namespace --context --kubeconfig --cluster --user --server --as",
    "helm": "-n -f --namespace --kube-context --kubeconfig",
    **dict.fromkeys(("apt", "apt-get"), "-c -o -t"),
    "systemctl": "-n -H -M -p -t --host --type --state",
    **dict.fromkeys(("gh", "glab"), "-R --repo"),
    "aws": "--profile --region --output --endpoint-url --query",
    "gcloud": "--project --account --configuration --format --verbosity",
    "deno": "-c",
    **dict.fromkeys(("az", "terraform", "dotnet", "brew", "npx", "uvx", "bundle", "mix", "swift"), ""),
}
# The subcommands that are followed by their own options, and then by a word that belongs in the name.
_NESTED_OPTIONS = {
    "docker compose": ValuedOptions("-f -p --file --project-name --profile --env-file --project-directory --progress"),
    "npm run": ValuedOptions(_OPTIONS_OF["npm"]),
    "pnpm run": ValuedOptions(_NODE_OPTIONS),
    "yarn run": ValuedOptions(_NODE_OPTIONS),
    "bun run": ValuedOptions(_NODE_OPTIONS),
}
_KNOWN_PROGRAMS = {program: ValuedOptions(options) for program, options in _OPTIONS_OF.items()}


def command_key(args: Container[str]) -> str:
    """Return the name of the argument in which a shell tool has its command."""
    return "command" if "command" in args else "cmd"


def command_of(tool: str, args: Mapping[str, Any], legacy_naming: bool = False) -> str | None:
    """Return the command line, if this is a call of a shell tool.

    With `legacy_naming`, any program that is given `-c` is taken for a shell, as in the first release.
    """
    command = args.get("command", args.get("cmd"))
    if command is None or not _is_shell_tool(tool):
        return None
    if isinstance(command, str):
        return command
    if not isinstance(command, list) or not all(isinstance(word, str) for word in command):
        return None
    if not _passes_script(command):
        return " ".join(command)
    script = str(command[2]) if legacy_naming else shell_script(command)
    return shlex.join(command) if script is None else script


def shell_script(words: Sequence[str]) -> str | None:
    """Return the script, if these words only hand one to a shell, as `bash -lc SCRIPT` does."""
    if _passes_script(words) and _SHELL_PROGRAM.fullmatch(words[0]):
        return words[2]
    return None


def _passes_script(words: Sequence[str]) -> bool:
    return len(words) == 3 and words[1] in ("-c", "-lc")


@lru_cache(maxsize=1024)
def _is_shell_tool(tool: str) -> bool:
    return _SHELL_TOOL.fullmatch(tool) is not None


def shell_tokens(command: str, max_chars: int | None = None) -> list[str]:
    """Return a command line's words and operators, without comments, heredocs and stray characters."""
    if "<<" in command:
        command = _HEREDOC.sub(r"\3", command)
    found = TOKEN.findall(command[:max_chars].replace("\\\n", " "))
    return [token for token in found if token[0] != "#" and (len(token) > 1 or not _is_stray(token))]


def _is_stray(character: str) -> bool:
    return character in "'\"\\" or (character.isspace() and character != "\n")


def after_options(args: list[str], valued: Container[str] = ()) -> list[str]:
    """Return the arguments from the first operand on. `valued` holds the options that take the next word."""
    index = 0
    while index < len(args) and args[index].startswith("-") and args[index] != "-":
        index += 2 if args[index] in valued else 1
    return args[index:]


def command_name(command: str, legacy_naming: bool = False) -> str:
    """Return the programs and subcommands that a command line runs, less set-up, options, operands and pipe filters.

    `legacy_naming` gives the first release's name, which stored rules and globs may still use. It stopped at an
    assignment and knew few options' values: `make V=1 test` was `make`.
    """
    name_of = _legacy_program_name if legacy_naming else _program_name
    names: list[str] = []
    for words in pipeline_heads(command):
        name = name_of(words)
        if name and name not in names:
            names.append(name)
        if len(names) == _MAX_NAMED_PROGRAMS:
            break
    return " && ".join(names)


def bare_name(name: str) -> str | None:
    """Return `$ tool` for `$ tool word`, if the program is not one we know: the word may be an operand."""
    if not name.startswith("$ ") or name.count(" ") != 2:
        return None
    _, program, word = name.split(" ")
    if program in _KNOWN_PROGRAMS or not _SUBCOMMAND.fullmatch(word):
        return None
    return f"$ {program}"


def quoted_name(name: str) -> str:
    """Return a step's name as it stands in a sentence: between backticks, and without a command's `$ `."""
    return f"`{name.removeprefix('$ ')}`"


def pipeline_heads(command: str) -> Iterator[list[str]]:
    """Yield the words of each simple command that is not fed by a pipe."""
    words: list[str] = []
    piped = False
    for token in [*shell_tokens(command, _MAX_NAMED_CHARS), ";"]:
        if token not in _SEPARATORS:
            words.append(token)
            continue
        if words and not piped:
            yield words
        words = []
        piped = token == "|"


def _program_name(words: list[str]) -> str:
    """Name one simple command. Set-up, such as `cd`, has the name ""."""
    command = _unwrapped(words)
    if not command or command[0] in _SETUP:
        return ""
    program = _base_name(command[0])
    if program == "command":
        return "command -v"
    return _fixed_name(program, command) or " ".join([program, *_subcommands(program, command[1:])])


def _unwrapped(words: list[str]) -> list[str]:
    """Return the words from the program on, past assignments, redirects and the wrappers that names leave out."""
    while words:
        first = words[0]
        wrapper = WRAPPERS.get(first.rpartition("/")[2])
        if first == "command" and words[1:2] in (["-v"], ["-V"]):  # This looks a program up, and does not run it.
            break
        if wrapper and not wrapper.named:
            words = wrapper.command(words[1:])
        elif _REDIRECT.match(first) and ">&" not in first:
            words = words[2:]
        elif first in ("{", "}") or "=" in first or first[0] in "->" or _NUMERIC_WORD.fullmatch(first):
            words = words[1:]
        else:
            break
    return words


def _base_name(word: str) -> str:
    return word.strip("'\"").rpartition("/")[2][:40]


def _fixed_name(program: str, words: list[str]) -> str | None:
    """Return the name of a program that has no subcommands. It shows whether the program writes a file."""
    if program in ("cat", "echo", "printf") and (">" in words or ">>" in words):
        return f"{program} >"
    if program == "sed" and any(word.startswith("-i") for word in words):
        return "sed -i"
    return program if program in _NO_SUBCOMMAND else None


def _subcommands(program: str, args: list[str]) -> list[str]:
    """Return the words after a program that belong in its name."""
    if program.startswith("python") and "-m" in args:
        module = args.index("-m")
        if not after_options(args[:module], _KNOWN_PROGRAMS["python"]) and "-c" not in args[:module]:
            return args[module : module + 2]
    if program in WRAPPERS:
        return _leading_subcommands(WRAPPERS[program].command(args)[:1])
    if program not in _KNOWN_PROGRAMS:  # Any of its options may take a value, so only the first word is tried.
        return _leading_subcommands(args[:1])
    args = _from_subcommand(args, _KNOWN_PROGRAMS[program])
    if not args:
        return []
    first, rest = args[0], args[1:]
    if first not in ("run", "compose") and program not in _TWO_SUBCOMMANDS:
        return _leading_subcommands([first])
    pair = f"{program} {first}"
    if pair in WRAPPERS:
        rest = WRAPPERS[pair].command(rest)
    elif pair in _NESTED_OPTIONS:
        rest = after_options(rest, _NESTED_OPTIONS[pair])
    return _leading_subcommands([first, *rest[:1]])


def _from_subcommand(args: list[str], valued: ValuedOptions) -> list[str]:
    """Skip options with their values, assignments such as `V=1`, and a toolchain such as `+nightly`."""
    args = after_options(args, valued)
    while args and ("=" in args[0] or args[0][0] == "+" or _is_count(args[0])):
        args = after_options(args[1:], valued)
    return args


def _is_count(word: str) -> bool:
    return word.replace(".", "").isdigit()


def _leading_subcommands(words: list[str]) -> list[str]:
    found = []
    for word in words:
        if not _SUBCOMMAND.fullmatch(word):
            break
        found.append(word)
    return found


def _legacy_program_name(words: list[str]) -> str:
    prefixes = ("sudo", "time", "timeout", "env", "nohup", "command", "exec", "{", "}")
    while words and (words[0] in prefixes or "=" in words[0] or words[0][0].isdigit() or words[0][0] == "-"):
        words = words[1:]
    if not words or words[0] in _SETUP:
        return ""
    program = _base_name(words[0])
    fixed = _fixed_name(program, words)
    if fixed:
        return fixed
    args = words[1:]
    if program.startswith("python") and args[:1] == ["-m"]:
        return " ".join([program, *args[:2]])
    count = 1
    if program in _TWO_SUBCOMMANDS:
        count = 2
    elif program in _KNOWN_PROGRAMS:
        while args and args[0][0] == "-":
            args = args[2:] if args[0] in ("-C", "-f", "-c", "-n", "--prefix") else args[1:]
        if args[:1] in (["run"], ["compose"]):
            count = 2
    return " ".join([program, *_leading_subcommands(args[:count])])
