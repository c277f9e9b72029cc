"""What a logged model name says: the keys that it may be listed under, its region, and who served it."""

import re
from collections.abc import Iterator

from tokentax.providers.servers import host_named, names_local_server, names_router

BEDROCK_REGIONAL = "bedrock-regional"
VERTEX_REGIONAL = "vertex-regional"
GLOBAL = "global"

_BEDROCK = re.compile(
    r"(?:(?P<area>global|us|us-gov|eu|apac|au|jp|ca|in)\.)?"
    r"(?P<maker>anthropic|openai|amazon|cohere|deepseek|mistral|moonshot|moonshotai|minimax|qwen|zai|google|xai)\."
    r"(?P<model>.+?)(?:-v\d+(?::\d+)?|-\d+:\d+)?"
)
_AT_LIST_PRICE_ON_BEDROCK = ("anthropic", "openai", "amazon")
_AZURE_ZONE = re.compile(r"(?:^|/)azure/(us|eu)/")
_VERTEX_LOCATION = re.compile(r"(?:^|/)locations/([\w-]+)/")
_AWS_REGION = re.compile(r"[a-z]{2}(-gov)?-[a-z]+-\d")
_GOOGLE_REGION = re.compile(r"[a-z]+-[a-z]+\d+")
_PROVIDER_COLON = re.compile(r"(?!ft:)[a-z_-]+:(?=[a-z].*[-\d])")
_DECORATION = re.compile(
    r"""(\[\w+\]                                   # a context window: [1m]
    | (-v\d)?@[\w-]+                               # a Vertex version
    | -20\d\d-?[01]\d-?[0-3]\d                     # a full date
    | -(0[1-9]|1[0-2])(-?[0-3]\d|-20\d\d)          # a month with a day or a year
    | -00\d | -latest | -customtools)$""",
    re.VERBOSE,
)
_SPEED = re.compile(r"(.+)-(fast|ultrafast)(\[\w+\]|-20\d{6})?")

_LOCAL_BUILD = re.compile(
    r"""[.-]gguf($|:) | (^|/)(mlx|lmstudio)-community/
    | :( e?(\d+x)?\d+(\.\d+)?[bm]                  # Ollama's tags: a size,
       | (ud-)?i?q\d\w* | latest                   # a quantisation or the default
    )(-[\w.-]+)?$""",
    re.VERBOSE,
)
_CLOUD = re.compile(r"[:-]cloud$")
_CLOSED_WEIGHTS = re.compile(r"(^|[/:.])(claude|gemini|grok|(chat)?gpt-[3-9]|o[1-9](?![^-]))")


def name_key(name: str) -> str:
    """Return a name's lookup key. Names that differ only in case, or in `4.5` against `4-5`, share one."""
    return name.strip().lower().replace(".", "-")


def spellings(name: str) -> Iterator[str]:
    """Yield the keys under which a logged name may be listed, the most specific first.

    Only routing and snapshot decoration is removed. A suffix that could name another model, such as `-mini`, stays.
    """
    for route in _without_prefixes(name.strip().lower()):
        yield name_key(route)
        while _DECORATION.search(route):
            route = _DECORATION.sub("", route)
            yield name_key(route)


def split_speed(name: str) -> tuple[str, str] | None:
    """Split a name such as `gpt-5.5-fast` into a model and a service tier."""
    found = _SPEED.fullmatch(name.strip().lower())
    return (found[1], found[2]) if found else None


def region_in(name: str) -> str | None:
    """Return the region that a name implies. A Bedrock id is regional, and can cost more, unless it is `global.`."""
    name = name.strip().lower()
    bedrock = _bedrock_id(name)
    if bedrock:
        return GLOBAL if bedrock["area"] == GLOBAL else BEDROCK_REGIONAL
    zone = _AZURE_ZONE.search(name)
    if zone:
        return f"azure-{zone[1]}"
    location = _VERTEX_LOCATION.search(name)
    if location:
        return GLOBAL if location[1] == GLOBAL else VERTEX_REGIONAL
    return None


def region_class(region: str) -> str:
    """Return the key under which a cloud's region, such as `us-east5`, is listed."""
    if _AWS_REGION.fullmatch(region):
        return BEDROCK_REGIONAL
    if _GOOGLE_REGION.fullmatch(region):
        return VERTEX_REGIONAL
    return region


def host_in(name: str) -> str | None:
    """Return the company in the name, if any, that serves another's models at prices of its own."""
    name = name.strip().lower()
    bedrock = _bedrock_id(name)
    if bedrock and bedrock["maker"] not in _AT_LIST_PRICE_ON_BEDROCK:
        return "bedrock"
    return host_named(name)


def is_local(name: str) -> bool:
    """Tell whether a name shows that the model ran on the user's own hardware."""
    name = name.strip().lower()
    if is_hosted(name) or has_closed_weights(name):
        return False
    return names_local_server(name) or bool(_LOCAL_BUILD.search(name))


def is_hosted(name: str) -> bool:
    """Tell whether a name shows that a company served the model, although it may look like a local one."""
    return bool(host_in(name) or names_router(name.strip()) or _CLOUD.search(name.strip().lower()))


def has_closed_weights(name: str) -> bool:
    """Tell whether nobody can run this model themselves. A local server can only pass its calls on."""
    return bool(_CLOSED_WEIGHTS.search(name.lower()))


def _without_prefixes(name: str) -> Iterator[str]:
    yield name
    while "/" in name:
        name = name.partition("/")[2]
        yield name
    prefix = _PROVIDER_COLON.match(name)
    if prefix:
        yield name[prefix.end() :]
    bedrock = _bedrock_id(name)
    if bedrock:
        yield bedrock["model"]


def _bedrock_id(name: str) -> re.Match[str] | None:
    name = name.rpartition("/")[2].removeprefix("bedrock:").partition("[")[0]
    return _BEDROCK.fullmatch(name)
