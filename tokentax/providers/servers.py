"""Who serves a model that they did not make, by the prefix of its name: a company, or the user's own hardware."""

import re

_HOST = re.compile(
    r"(?:^|/)(groq|cerebras|together|fireworks|deepinfra|novita|nebius|sambanova|baseten|featherless|ollama[_-]cloud"
    r"|dashscope(?!/qw))(?:_ai)?[/:]"
)
_ROUTER = re.compile(r"(?:^|/)openrouter/")
_LOCAL_SERVER = re.compile(
    r"""(?:^|/)(ollama([_-](?!cloud)[a-z]+)? | lm[_-]?studio | (hosted_)?vllm | sglang | llamafile | llama[._-]?cpp
    | koboldcpp | oobabooga | lemonade | docker_model_runner | local(ai)? | o?mlx | oss)[/:]""",
    re.VERBOSE,
)


def host_named(name: str) -> str | None:
    """Return the company in a name's prefix, such as `groq/`, that serves models at prices of its own."""
    host = _HOST.search(name.lower())
    return host[1] if host else None


def names_local_server(name: str) -> bool:
    """Tell whether a name has the prefix of a server that people run themselves, such as `ollama/`."""
    return bool(_LOCAL_SERVER.search(name.lower()))


def names_router(name: str) -> bool:
    """Tell whether a name has the prefix of a company that passes calls on to hosts, at the makers' prices."""
    return bool(_ROUTER.search(name.lower()))


def is_server(provider: str) -> bool:
    """Tell whether a provider's name shows who served a model: a host, a router or the user's own hardware."""
    prefix = f"{provider}/"
    return bool(host_named(prefix)) or names_router(prefix) or names_local_server(prefix)


def routed_name(provider: object, model: str | None) -> str | None:
    """Return a model's name after that of the provider which served it, if the log has both."""
    if not (model and provider and isinstance(provider, str)):
        return None
    prefix = f"{provider}/"
    return model if model.startswith(prefix) else prefix + model
