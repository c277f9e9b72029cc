"""Find a model's prices by its logged name, in the user's file and then in the bundled ones."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from tokentax.errors import TokentaxError
from tokentax.files import bundled
from tokentax.prices.schema import Listing, read_price_file

BEDROCK_REGIONAL = "bedrock-regional"

_SELF_HOSTED = re.compile(r"(^|/)(ollama|ollama_chat|lm_?studio|(hosted_)?vllm|llamafile|llama[._-]?cpp|local)[/:]")
_HOST = re.compile(r"(?:^|/)(groq|cerebras|together|fireworks|deepinfra|novita|nebius|sambanova|baseten)(?:_ai)?[/:]")
_BEDROCK = re.compile(
    r"(?:(global|us|us-gov|eu|apac|au|jp|ca)\.)?"
    r"(?:anthropic|openai|deepseek|mistral|moonshot|moonshotai|minimax|qwen|zai|google|xai)\."
    r"(.+?)(?:-v\d+(?::\d+)?|-\d+:\d+)?"
)
_PROVIDER_COLON = re.compile(r"(?!ft:)[a-z_-]+:(?=[a-z].*[-\d])")
_DECORATION = re.compile(
    r"""(\[\w+\]                                   # a context window: [1m]
    | (-v\d)?@[\w-]+                               # a Vertex version
    | -20\d\d-?[01]\d-?[0-3]\d                     # a full date
    | -(0[1-9]|1[0-2])(-?[0-3]\d|-20\d\d)          # a month with a day or a year
    | -00\d | -latest | -customtools)$""",
    re.VERBOSE,
)


def _by_key(listings: Iterable[Listing]) -> dict[str, Listing]:
    """Index listings by name and alias. A model's own name wins over another model's alias."""
    named = {name_key(listing.name): listing for listing in listings}
    aliased = {}
    for listing in named.values():
        for alias in listing.model.aliases:
            aliased[name_key(alias)] = listing
    return aliased | named


class _ProviderFile:
    """A bundled file. Parsing is the slow part, so it waits until a name occurs in the file's text."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _text(self) -> str:
        return name_key(self._path.read_text(encoding="utf-8"))

    @cached_property
    def listings(self) -> list[Listing]:
        return read_price_file(self._path)

    @cached_property
    def _index(self) -> dict[str, Listing]:
        return _by_key(self.listings)

    def get(self, key: str) -> Listing | None:
        return self._index.get(key) if key in self._text else None


class PriceBook:
    """Every known model. An overlaid model replaces the bundled one of its name, under all that one's spellings."""

    def __init__(self, files: Iterable[Path], overlay: Iterable[Listing] = ()) -> None:
        self._files = [_ProviderFile(path) for path in files]
        self._own = list(overlay)
        self._overlay = _by_key(self._own)

    def find(self, name: str) -> Listing | None:
        """Return the listing for a logged model name, or None."""
        for key in spellings(name):
            if key in self._overlay:
                return self._overlay[key]
            for file in self._files:
                listing = file.get(key)
                if listing:
                    return self._overlay.get(name_key(listing.name), listing)
        return None

    def require(self, name: str) -> Listing:
        """Return the listing for a model name, or raise TokentaxError with the closest known names."""
        listing = self.find(name)
        if listing:
            return listing
        close = self.closest(name)
        hint = f"The closest known: {', '.join(close)}." if close else "`tokentax prices` lists the known models."
        raise TokentaxError(f"No price for the model {name!r}. {hint} Add your own with --prices FILE.")

    def is_bundled(self, name: str) -> bool:
        listing = self.find(name)
        return listing is not None and listing not in self._own

    def listings(self) -> list[Listing]:
        """Return the user's models, then the bundled ones by provider."""
        listings = list(self._own)
        for file in self._files:
            listings += [listing for listing in file.listings if name_key(listing.name) not in self._overlay]
        return listings

    def containing(self, part: str) -> list[Listing]:
        """Return the models with this text in their name or their provider's."""
        key = name_key(part)
        return [one for one in self.listings() if key in name_key(one.name) or key in name_key(one.provider)]

    def closest(self, name: str) -> list[str]:
        """Return up to three known names to suggest. They are never used to price."""
        index = _by_key(self.listings())
        *_, bare = spellings(name.rpartition("/")[2])
        close = get_close_matches(bare, index, n=10)
        if not close:
            close = [key for key in sorted(index, reverse=True) if bare in key]
        return list(dict.fromkeys(index[key].name for key in close))[:3]


def load_prices(overlay: Path | None = None) -> PriceBook:
    """Return the bundled prices, with the user's file on top. A bad file raises `TokentaxError`."""
    own = read_price_file(overlay) if overlay else []
    return PriceBook(sorted(bundled("pricing").glob("*.yaml")), own)


def name_key(name: str) -> str:
    """Return a name's lookup key. Names that differ only in case, or in `4.5` against `4-5`, share one."""
    return name.strip().lower().replace(".", "-")


def spellings(name: str) -> Iterator[str]:
    """Yield the keys under which a logged name may be listed, the most specific first.

    Only routing and snapshot decoration is removed. A suffix that could name another model, such as `-mini`, stays.
    """
    name = name.strip().lower()
    # A model on the user's own hardware does not cost what its maker charges.
    routes = [name] if _SELF_HOSTED.search(name) else _without_prefixes(name)
    for route in routes:
        yield name_key(route)
        while _DECORATION.search(route):
            route = _DECORATION.sub("", route)
            yield name_key(route)


def region_in(name: str) -> str | None:
    """Return the region that a name implies. A Bedrock id is regional, and can cost more, unless it is `global.`."""
    bedrock = _bedrock_id(name.strip().lower())
    if bedrock and bedrock[1] != "global":
        return BEDROCK_REGIONAL
    return None


def host_in(name: str) -> str | None:
    """Return the company in the name, if any, that serves open models at prices of its own."""
    host = _HOST.search(name.lower())
    return host[1] if host else None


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
        yield bedrock[2]


def _bedrock_id(name: str) -> re.Match[str] | None:
    name = name.rpartition("/")[2].removeprefix("bedrock:").partition("[")[0]
    return _BEDROCK.fullmatch(name)
