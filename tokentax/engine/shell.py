"""Name a shell command by what it runs, so that `cd x && make build -j8` and `make build` share a trigger."""

import re
from collections.abc import Mapping
from typing import Any

_SHELL_TOOL = re.compile(
    r"(?:.*[_.:-])?(?:bash|sh|zsh|shell|terminal|cmd|exec|(?:run|exec|execute|shell|terminal)_?(?:shell_?)?command|run)"
    r"(?:[_-](?:tool|exec|call))?",
    re.IGNORECASE,
)
_HEREDOC = re.compile(r"<<-?[ \t]*(['\"]?)(\w{1,40})\1([^\n]{0,400})\n.*?(?:\n[ \t]*\2(?=\s|$)|\Z)", re.DOTALL)
_TOKEN = re.compile(
    r"""#[^\n]*|&&|\|\||\d?>&\d|&?\d?>>?|[;|&\n()<]|(?:[^\s;|&()<>'"\\]+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.)+""", re.DOTALL
)
_SUBCOMMAND = re.compile(r"[a-z][a-z_:-]{1,24}")
_SETUP = frozenset({"cd", "pushd", "popd", "export", "source", ".", "set", "unset", "true"})
_PREFIXES = frozenset({"sudo", "time", "timeout", "env", "nohup", "command", "exec", "{", "}"})
_ONE_SUBCOMMAND = frozenset(
    {"git", "make", "cargo", "go", "pip", "pip3", "docker", "kubectl", "helm", "terraform", "dotnet", "mvn", "gradle"}
    | {"gradlew", "just", "rake", "bazel", "apt", "apt-get", "brew", "systemctl", "ruff", "npx", "uvx", "conda", "npm"}
    | {"pnpm", "yarn", "bun", "deno", "uv", "poetry", "bundle", "mix", "swift", "python", "python3"}
)
_TWO_SUBCOMMANDS = frozenset({"gh", "glab", "aws", "gcloud", "az"})
_NO_SUBCOMMAND = frozenset(
    {"echo", "printf", "cat", "ls", "grep", "rg", "find", "head", "tail", "sed", "awk", "rm", "mv", "cp", "mkdir"}
    | {"touch", "wc", "which", "pytest", "tree", "diff", "curl", "wget", "for", "while", "if", "test", "nl", "stat"}
)


def command_of(tool: str, args: Mapping[str, Any]) -> str | None:
    """The command line, if this is a call of a shell tool."""
    command = args.get("command", args.get("cmd"))
    if command is None or not _SHELL_TOOL.fullmatch(tool):
        return None
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return command[2] if len(command) == 3 and command[1] in ("-c", "-lc") else " ".join(command)
    return command if isinstance(command, str) else None


def command_name(command: str) -> str:
    """The programs and subcommands that a command line runs, less set-up, options, operands and pipe filters."""
    if "<<" in command:
        command = _HEREDOC.sub(r"\3", command)
    names: list[str] = []
    words: list[str] = []
    piped = False
    for token in [*_TOKEN.findall(command[:4000].replace("\\\n", " ")), ";"]:
        if token in ("&&", "||", ";", "\n", "&", "|", "(", ")"):
            name = "" if piped or not words else _program_name(words)
            if name and name not in names:
                names.append(name)
            words, piped = [], token == "|"
        elif token[0] != "#":
            words.append(token)
    return " && ".join(names[:3])


def quoted_name(name: str) -> str:
    """Return a step's name as it stands in a sentence: between backticks, and without a command's `$ `."""
    return f"`{name.removeprefix('$ ')}`"


def bare_name(name: str) -> str | None:
    """`$ tool` for `$ tool word`, if the program is not one we know: the word may be an operand."""
    if not name.startswith("$ ") or name.count(" ") != 2:
        return None
    _, program, word = name.split(" ")
    if program in _ONE_SUBCOMMAND or program in _TWO_SUBCOMMANDS or not _SUBCOMMAND.fullmatch(word):
        return None
    return f"$ {program}"


def _program_name(words: list[str]) -> str:
    while words and (words[0] in _PREFIXES or "=" in words[0] or words[0][0].isdigit() or words[0][0] == "-"):
        words = words[1:]
    if not words or words[0] in _SETUP:
        return ""
    program = words[0].strip("'\"").rpartition("/")[2][:40]
    if program in ("cat", "echo", "printf") and (">" in words or ">>" in words):
        return f"{program} >"
    if program == "sed" and any(word.startswith("-i") for word in words):
        return "sed -i"
    if program in _NO_SUBCOMMAND:
        return program
    if program.startswith("python") and words[1:2] == ["-m"]:
        return " ".join([program, *words[1:3]])
    operands = words[1:]
    if program in _ONE_SUBCOMMAND:
        while operands and operands[0][0] == "-":
            operands = operands[2:] if operands[0] in ("-C", "-f", "-c", "-n", "--prefix") else operands[1:]
    nested = program in _TWO_SUBCOMMANDS or (program in _ONE_SUBCOMMAND and operands[:1] in (["run"], ["compose"]))
    name = [program]
    for word in operands[: 2 if nested else 1]:
        if not _SUBCOMMAND.fullmatch(word):
            break
        name.append(word)
    return " ".join(name)
