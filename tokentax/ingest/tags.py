"""Make a call's tags of the metadata and labels that any format logs."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from tokentax.ingest.errors import encodable
from tokentax.ingest.fields import decoded, mapping
from tokentax.masking import looks_secret
from tokentax.providers.fields import name_in
from tokentax.table.records import Tags

MAX_TAGS = 32
MAX_NAME_CHARS = 64
MAX_VALUE_CHARS = 200

_CACHED = 16_384
_LABELS = "tags"
"""The field that lists labels, and the tag that holds those which are no pair."""
_PARTIES = ("user", "tenant")
# These three patterns match a name's words, joined by underscores.
_COMMON_NAME = re.compile(
    r"(?:(?:app|llm|gen_ai|langfuse|mlflow|trace|request)_){0,2}"
    r"(?:(?P<user>(?:end_?)?user(?:_?id)?|safety_identifier)"
    r"|(?P<tenant>tenant(?:_?id|_name)?)"
    r"|(?P<team>team_id)"
    r"|(?P<environment>env|(?:deployment_)?environment(?:_name)?)"
    r"|(?P<service>service_name))"
)
_NOISE = re.compile(
    r"^(?:_|(?:ls|lc|langsmith|langchain|is_langchain|litellm|checkpoint|langgraph(?!_node$))_)"
    r"|(?:^|_)(?:request|response|trace|span|call|message|generation|observation|event|run|parent)_(?:uu)?id$"
    r"|(?:^|_)(?:prompt|instructions|inputs?|outputs?|messages?|content|text|query|question|answer|result|response)$"
    r"|(?:^|_)(?:tokens|ms|latency|duration|time|timestamp)$"
)
"""What libraries put in metadata for themselves, what differs for each call, and content."""
_PRIVATE = re.compile(r"api_?key|(?:key|token)_hash|hashed_(?:key|token)|credential|header|cookie|user_agent")
_NOISY_LABEL = re.compile(r"(?:seq|graph):step:|map:key:|(?:branch|condition):(?:\d|default)|langsmith:|nostream$")
_PAIR = re.compile(r"([\w.-]+) ?[:=](?!//)(.*)", re.DOTALL)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
_RENAMED = {
    "user_api_key_end_user_id": "end_user",
    "user_api_key_team_alias": "team",
    "user_api_key_team_id": "team_id",
    "user_api_key_org_id": "org_id",
    "user_api_key_alias": "key_alias",
    "user_api_key_user_id": "key_owner",
}
"""What a LiteLLM proxy knows of the caller. It passes these on to every tracer."""
CALLER_FIELDS = tuple(_RENAMED)


def tags_of(*sources: Any) -> Tags:
    """Return the tags in metadata objects, which may be JSON text. The first source to have a name wins.

    An object's field `tags` holds labels or further names, which the user chose and which are never taken for noise.
    """
    pairs = []
    for source in filter(None, sources):
        for name, value in _entries(mapping(source)):
            text = name and _text(name, value)
            if name and text:
                pairs.append((name, text))
    return _normalised(tuple(pairs)) if pairs else ()


def merge_tags(near: Tags, far: Tags) -> Tags:
    """Return the tags of two levels. The nearer one's value wins, and bare labels add up."""
    if not near or not far or near is far:
        return near or far
    return _merged(near, far)


def parties_in(record: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that name the user or the tenant, of a record whose other fields are no tags."""
    return {name: value for name, value in record.items() if _common_name(name) in _PARTIES}


def _entries(metadata: dict[str, Any]) -> Iterator[tuple[str | None, Any]]:
    """Yield the fields of an object, then its labels, each with the name under which it is kept, if it is."""
    for name, value in metadata.items():
        if name != _LABELS:
            yield _field_name(name), value
    labels = decoded(metadata.get(_LABELS))
    if isinstance(labels, dict):
        for name, value in labels.items():
            yield _label_name(name), value
    elif labels:
        yield from map(_label_entry, labels if isinstance(labels, list) else [labels])


def _label_entry(label: Any) -> tuple[str | None, Any]:
    if isinstance(label, dict):
        return _label_name(name_in(label, "key", "name") or ""), label.get("value")
    if not isinstance(label, str):
        return _LABELS, label
    if _NOISY_LABEL.match(label):
        return None, label
    pair = _PAIR.fullmatch(label)
    return (_label_name(pair[1]), pair[2]) if pair else (_LABELS, label)


@lru_cache(maxsize=_CACHED)
def _field_name(field: object) -> str | None:
    name = _label_name(_RENAMED.get(str(field), field))
    return None if name is None or _NOISE.search(_words(name)) else name


@lru_cache(maxsize=_CACHED)
def _label_name(label: object) -> str | None:
    name = encodable(str(label))
    if len(name) > MAX_NAME_CHARS or _PRIVATE.search(_words(name)) or looks_secret(name):
        return None
    return name


@lru_cache(maxsize=_CACHED)
def _common_name(name: str) -> str | None:
    """Return the name that is the same in every format, such as `user` for `enduser.id`, if there is one."""
    found = _COMMON_NAME.fullmatch(_words(name[:MAX_NAME_CHARS]))
    return found.lastgroup if found else None


def _words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower()


def _text(name: str, value: Any) -> str | None:
    """Return a short scalar as text."""
    if value and _common_name(name) in _PARTIES:
        value = _party_id(value)
    if not isinstance(value, str | int | float):
        return None
    text = value.strip() if isinstance(value, str) else str(value).lower()
    if len(text) > MAX_VALUE_CHARS or "\n" in text or text.startswith(("{", "[")):
        return None
    return text


def _party_id(value: Any) -> Any:
    """Return the id of a user or tenant that may be an object. Claude Code adds the session to it, in two ways."""
    if isinstance(value, str) and value.startswith("user_") and "_account_" in value:
        return value.partition("_session_")[0]
    return name_in(mapping(value), "id", "account_uuid", "device_id") or value


@lru_cache(maxsize=_CACHED)
def _normalised(pairs: Tags) -> Tags:
    """Return the tags of one level: without secrets, and under their common names too."""
    safe, common = [], []
    for name, text in pairs:
        value = _without_secret(name, text)
        if value:
            safe.append((name, value))
            common_name = _common_name(name)
            if common_name:
                common.append((common_name, value))
    return _bounded(safe + common)


@lru_cache(maxsize=_CACHED)
def _without_secret(name: str, text: str) -> str | None:
    """Return a value unless it looks secret. A user's or tenant's random id becomes a digest, so that it groups."""
    text = encodable(text)
    if not looks_secret(text, name):
        return text
    if _common_name(name) in _PARTIES:
        return f"masked-{hashlib.sha256(text.encode()).hexdigest()[:10]}"
    return None


@lru_cache(maxsize=_CACHED)
def _merged(near: Tags, far: Tags) -> Tags:
    return _bounded(near + far)


def _bounded(pairs: Iterable[tuple[str, str]]) -> Tags:
    """Return the first value of each of the first names. The user and the tenant are never crowded out."""
    values: dict[str, str] = {}
    labels: set[str] = set()
    for name, value in pairs:
        if name == _LABELS:
            labels.update(map(str.strip, value.split(",")))
        values.setdefault(name, value)
    if labels:
        values[_LABELS] = ",".join(sorted(labels))[:MAX_VALUE_CHARS]
    names = sorted(values, key=lambda name: name not in _PARTIES)[:MAX_TAGS]
    return _shared(tuple([(name, values[name]) for name in sorted(names)]))


@lru_cache(maxsize=_CACHED)
def _shared(tags: Tags) -> Tags:
    """Return the first tags that were equal to these, so that many calls hold one copy."""
    return tags
