"""Effects of what talks to a server: HTTP, SQL and GraphQL, their clients, and tools like `gh issue list`."""

import re
from itertools import takewhile

from tokentax.effects.judges import (
    Judge,
    effect_table,
    flags,
    operands,
    strongest,
    strongest_or_unknown,
    subcommands,
    values,
    when,
    words_in,
)
from tokentax.effects.naming import is_noun, name_effect, write_or_unknown
from tokentax.engine.rules import Effect

_METHODS = effect_table(read="get head options", write="post put patch delete")
_STATEMENTS = effect_table(
    read="select with show describe desc explain values table .tables .schema",
    write="insert update delete merge replace upsert create alter drop truncate grant revoke copy vacuum",
)
_SQL_TEXT = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_SQL_WORD = re.compile(r"\.?[a-z_]+")
_HIDDEN_WRITE = re.compile(r"\b(?:insert|update|delete|merge|into|create|drop|nextval|setval)\b")
_FUNCTION = re.compile(r"\b(\w+)\(")
_ACTING_FUNCTION = re.compile(
    r"pg_(?:terminate|cancel|advisory|reload)|lo_|dblink|load_ext|writefile|get_lock"
    r"|(?:set|create|add|update|delete|remove|drop|refresh|reset|cancel|send)_"
)


def http_effect(method: str) -> Effect:
    """Return the effect of an HTTP method."""
    return _METHODS.get(method.strip().lower(), "unknown")


def sql_effect(script: str) -> Effect:
    """Return the strongest effect among a script's statements."""
    if "\\'" in script:  # Dialects disagree on where such a string ends.
        return "unknown"
    statements = [part for part in _SQL_TEXT.sub(" ", script).lower().split(";") if part.strip()]
    return strongest_or_unknown(_statement_effect, statements)


def _statement_effect(statement: str) -> Effect:
    first = _SQL_WORD.match(statement.lstrip(" \t\r\n("))
    if first is None:
        return "unknown"
    effect = _STATEMENTS.get(first[0], "unknown")
    if effect != "read" or first[0] == "show":
        return effect
    if _HIDDEN_WRITE.search(statement):
        return "write"
    return "unknown" if any(map(_ACTING_FUNCTION.match, _FUNCTION.findall(statement))) else "read"


def graphql_effect(document: str) -> Effect:
    """Return the effect of a GraphQL document."""
    if re.search(r"\bmutation\b", document):
        return "write"
    return "read" if document.lstrip().startswith(("{", "query")) else "unknown"


_SUBCOMMAND = re.compile(r"[a-z][a-z0-9-]*")
_LOOKS = words_in("list ls view show status describe search logs diff checks")
_CHANGES = flags("--fix --write --delete --remove --prune --apply --set --update --force --yes --save --clear --out")
_CURL_SENDS = flags(
    "-d -F -T --data --data-raw --data-binary --data-urlencode --data-ascii --json --form --form-string --upload-file"
)
_CURL_SAVES = flags("-O -c --remote-name --remote-name-all --cookie-jar")
_CURL_OPAQUE = flags("-K -Q --config --quote")
_CURL_AS_QUERY = re.compile(r"--get|-[sSLf]*G[sSLf]*")
_API_FIELDS = flags("-f -F --field --raw-field --input")


def subcommand_effect(args: list[str]) -> Effect:
    """Judge a program that we know only by convention: `list`, or a noun and then `list`, looks at something."""
    words = list(takewhile(_SUBCOMMAND.fullmatch, args[:3]))
    if words[:1] == ["lint"]:
        return "write" if _CHANGES(args) else "safe"
    for index, word in enumerate(words):
        if word in _LOOKS:
            acts = any(not is_noun(later) and name_effect(later) != "read" for later in words[index + 1 :])
            return "unknown" if acts or _CHANGES(args) or index > 1 else "read"
        if not is_noun(word):
            return write_or_unknown(word)
    return "unknown"


def _curl(args: list[str]) -> Effect:
    saved = [name for name in values(args, "-o", "--output", "-D", "--dump-header") if name not in ("-", "/dev/null")]
    if saved or _CURL_SAVES(args) or (_CURL_SENDS(args) and not any(map(_CURL_AS_QUERY.fullmatch, args))):
        return "write"
    if _CURL_OPAQUE(args):
        return "unknown"
    return strongest(map(http_effect, values(args, "-X", "--request")))


def _wget(args: list[str]) -> Effect:
    sends = any(arg.startswith(("--post", "--method", "--body")) for arg in args)
    prints = "--spider" in args or values(args, "-O", "--output-document") == ["-"]
    return "read" if prints and not sends else "write"


def _api(args: list[str]) -> Effect:
    """Judge `gh api`, which posts as soon as it has a field, unless it is told the method."""
    if "graphql" in args:
        queries = [arg.partition("query=")[2] for arg in args if "query=" in arg]
        return strongest_or_unknown(graphql_effect, queries)
    methods = values(args, "-X", "--method")
    if methods:
        return strongest(map(http_effect, methods))
    return "write" if _API_FIELDS(args) else "read"


def _code_host(args: list[str]) -> Effect:
    """Judge `gh` or `glab`."""
    if args[:1] == ["api"]:
        return _api(args[1:])
    words = operands(args, ("-R", "--repo"))
    if "--help" in args[1:3] or words[:1] in (["search"], ["status"], ["help"]):
        return "read"
    verb = "".join(words[1:2])
    if verb in _LOOKS or verb in ("watch", "get"):
        return "read"
    if verb in ("run", "download", "clone"):
        return "write"
    return write_or_unknown(verb)


def _aws(args: list[str]) -> Effect:
    operation = "".join(operands(args, ("--profile", "--region", "--output"))[1:2])
    if operation.startswith(("describe-", "list-")) or operation in ("ls", "get-caller-identity", "tail", "wait"):
        return "read"
    if operation in ("cp", "mv"):
        return "write"
    return write_or_unknown(operation)


def _cloud(args: list[str]) -> Effect:
    """Judge `gcloud` or `az`, which put the verb after any number of groups."""
    for word in takewhile(_SUBCOMMAND.fullmatch, args):
        if word in ("list", "describe", "show"):
            return "read"
        if word != "compute" and (not is_noun(word) or word in ("ssh", "start", "stop", "deploy", "update", "set")):
            return write_or_unknown(word)
    return "unknown"


def _sql_client(*options: str) -> Judge:
    def judge(args: list[str]) -> Effect:
        statements = values(args, *options) if options else operands(args)[1:]
        return strongest_or_unknown(sql_effect, statements)

    return when("-f -o --file --output -init", "unknown", judge)


_CONTAINERS = effect_table(
    read="ps ls images logs inspect top stats version info port history",
    write="rm rmi push pull stop start restart kill up down prune create tag cp",
)
_DOCKER_GROUP = subcommands(_CONTAINERS, "-f --file -p --profile")
_DOCKER = subcommands(
    {
        **_CONTAINERS,
        **dict.fromkeys(("compose", "container", "image", "volume", "network", "system"), _DOCKER_GROUP),
        "build": when("--push -o --output", "write", "safe"),
    }
)
_KUBERNETES: dict[str, Judge] = {
    **effect_table(
        read="get describe logs top explain version diff wait events api-resources cluster-info",
        write="apply create delete edit patch replace scale set label annotate drain cordon uncordon taint expose",
    ),
    "rollout": subcommands(effect_table(read="status history"), default="write"),
    "config": subcommands(effect_table(read="view current-context get-contexts"), default="write"),
}
_TERRAFORM = effect_table(read="show output version", safe="plan validate", write="apply destroy import init fmt taint")

SERVICE_PROGRAMS: dict[str, Judge] = {
    "curl": _curl,
    "wget": _wget,
    "gh": _code_host,
    "glab": _code_host,
    "aws": _aws,
    "gcloud": _cloud,
    "az": _cloud,
    "docker": _DOCKER,
    "podman": _DOCKER,
    "docker-compose": _DOCKER_GROUP,
    "kubectl": subcommands(_KUBERNETES, "-n --namespace --context --kubeconfig"),
    "helm": subcommands(effect_table(read="get history", safe="lint"), "-n --namespace", subcommand_effect),
    "terraform": subcommands(_TERRAFORM),
    "systemctl": subcommands(
        effect_table(
            read="status show cat is-active is-enabled is-failed list-units",
            write="start stop restart reload enable disable",
        )
    ),
    "psql": _sql_client("-c", "--command"),
    "mysql": _sql_client("-e", "--execute"),
    "sqlite3": _sql_client(),
}
