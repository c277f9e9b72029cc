"""The targets that run on `tokentax.runtime`. Each writes a few lines that load `rules.yaml` and apply it."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from tokentax.export.target import Export, Target
from tokentax.rules.file import RuleFile

MODULE = "tokentax_adapter"

_TEMPLATE = '''\
"""Apply the rules in rules.yaml, which is read from this folder when the agent starts.

{usage}

Set TOKENTAX_RULES=shadow to only record how often the model agrees, or TOKENTAX_RULES=off to stop the rules.
"""

{imports}

runtime = Runtime(Path(__file__).with_name("rules.yaml"))
{code}
'''
_STORED = "With the Responses API, rules that follow a user's message fire only where `store` is False."


class _Adapter(NamedTuple):
    extra: str | None
    """The optional dependency that brings the library."""
    imported: str | None
    """What to import, from a module of `tokentax.runtime`."""
    name: str
    """What the written module gives the user."""
    value: str
    usage: tuple[str, ...]
    caveat: str | None = None


def _export(adapter: _Adapter, _: RuleFile, folder: Path) -> Export:
    imports = ["from pathlib import Path", "", "from tokentax.runtime import Runtime"]
    if adapter.value.startswith("partial("):
        imports.insert(0, "from functools import partial")
    if adapter.imported:
        imports.append(f"from tokentax.runtime.{adapter.imported}")
    usage = [f"    from {MODULE} import {adapter.name}", "", *(f"    {line}" for line in adapter.usage)]
    code = f"{adapter.name} = {adapter.value}"
    text = _TEMPLATE.format(usage="\n".join(usage), imports="\n".join(imports), code=code)
    extra = f" with its `{adapter.extra}` extra" if adapter.extra else ""
    steps = [
        f"Install tokentax{extra} where the agent runs, and add the lines at the top of `{folder / MODULE}.py`.",
        "Run it first with TOKENTAX_RULES=shadow, which changes nothing and records how often the model agrees.",
    ]
    if adapter.caveat:
        steps.append(adapter.caveat)
    return Export({f"{MODULE}.py": text}, next_steps=steps)


def _target(adapter: _Adapter) -> Target:
    return Target(partial(_export, adapter), forged=True)


def _client(library: str, usage: str, caveat: str) -> Target:
    value = "partial(with_rules, runtime=runtime)"
    return _target(_Adapter(library, f"{library} import with_rules", "apply_rules", value, (usage,), caveat))


RUNTIME = _target(
    _Adapter(
        extra=None,
        imported=None,
        name="next_calls",
        value="runtime.next_calls",
        usage=(
            "if calls := next_calls(messages, tools):",
            "    ...  # Add them to `messages` as the assistant's turn, with their ids, and run them.",
            "else:",
            "    ...  # Ask the model.",
        ),
    )
)
OPENAI = _client("openai", "client = apply_rules(OpenAI())  # Or AsyncOpenAI().", _STORED)
ANTHROPIC = _client(
    "anthropic",
    "client = apply_rules(Anthropic())  # Or AsyncAnthropic().",
    "Rules do not fire while thinking is on. The `python` target works there.",
)
LANGCHAIN = _target(
    _Adapter(
        extra="langchain",
        imported="langchain import RulesMiddleware",
        name="rules",
        value="RulesMiddleware(runtime)",
        usage=("agent = create_agent(model, tools, middleware=[rules])",),
    )
)
OPENAI_AGENTS = _target(
    _Adapter(
        extra="openai-agents",
        imported="openai_agents import RulesProvider",
        name="rules",
        value="RulesProvider(runtime)",
        usage=("result = await Runner.run(agent, task, run_config=RunConfig(model_provider=rules))",),
        caveat=f"An agent whose model is an object, not a name, needs `RulesModel(model, runtime)`. {_STORED}",
    )
)
PYDANTIC_AI = _target(
    _Adapter(
        extra="pydantic-ai",
        imported="pydantic_ai import RulesCapability",
        name="rules",
        value="RulesCapability(runtime)",
        usage=("agent = Agent(model, tools=tools, capabilities=[rules])",),
    )
)
