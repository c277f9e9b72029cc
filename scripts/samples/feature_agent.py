"""A coding agent in long sessions, each of which builds one feature of a web shop. It never compacts.

Its steps come in no fixed order, so rules find nothing. What it pays for is a prompt that only grows.
"""

import random
from collections.abc import Iterator
from datetime import timedelta

from samples.conversation import Agent, Conversation, Json, start_time

AGENT = Agent("claude-sonnet-4-6", system="You build features in a web shop's code.", fixed_tokens=21_000)
PROJECT = "/srv/shop"

FEATURES = {
    "gift-cards": "Add gift cards: selling them, paying with them and refunding to them.",
    "search": "Move product search from SQL to a full-text index, with the same filters.",
    "returns": "Let customers book a return themselves and print its label.",
    "currencies": "Show prices and take payments in the customer's own currency.",
    "warehouses": "Track stock by warehouse, and split an order that no one warehouse can fill.",
    "passkeys": "Let customers sign in with a passkey, and keep passwords working.",
}
_PACKAGES = ("cart", "catalog", "checkout", "orders", "payments", "shipping", "stock", "users")
_MODULES = ("admin", "api", "forms", "models", "services", "tasks", "views")
_NAMES = ("Address", "Basket", "Charge", "Invoice", "Order", "Price", "Refund", "Variant")
_FOLLOW_UPS = (
    "Good. Now cover the admin pages too.",
    "That works here. Please handle the API as well.",
    "Carry on, and add tests for the edge cases.",
)
_PARTS = 3
"""The user comes back twice, once after a pause that outlasts the cache."""


def runs(rng: random.Random) -> Iterator[Conversation]:
    for index, (name, request) in enumerate(FEATURES.items()):
        # This model had a surcharge on long prompts until the middle of March.
        run = Conversation(AGENT, f"add-{name}", start_time(index, 2, rng) + timedelta(weeks=2), rng)
        last_prompt = rng.randrange(250_000, 340_000)
        waits_s = rng.sample([rng.uniform(30, 200), rng.uniform(400, 2400)], 2)
        run.user(request)
        _work_until(run, last_prompt // _PARTS)
        for part, follow_up in enumerate(rng.sample(_FOLLOW_UPS, _PARTS - 1), 2):
            run.user(follow_up, after_s=waits_s.pop())
            _work_until(run, last_prompt * part // _PARTS)
        yield run


def _work_until(run: Conversation, prompt_tokens: int) -> None:
    while not run.replies or run.replies[-1].prompt_tokens < prompt_tokens:
        [step] = run.rng.choices([_read, _search, _edit, _test], weights=[9, 3, 5, 3])
        step(run, run.rng.choice(_PACKAGES), run.rng.choice(_MODULES))
    run.say("That part is done.")


def _read(run: Conversation, package: str, module: str) -> None:
    args = {"file_path": f"{PROJECT}/{package}/{module}.py", "offset": run.rng.randrange(1, 900)}
    _call_padded(run, "Read", args, run.rng.randrange(1500, 10_000))


def _search(run: Conversation, package: str, module: str) -> None:
    args = {"pattern": run.rng.choice(_NAMES), "path": package, "glob": f"{module}*"}
    _call_padded(run, "Grep", args, run.rng.randrange(300, 4000))


def _edit(run: Conversation, package: str, module: str) -> None:
    path = f"{PROJECT}/{package}/{module}.py"
    old, new = run.rng.sample(_NAMES, 2)
    args = {"file_path": path, "old_string": f"import {old}", "new_string": f"import {old}, {new}"}
    run.call("Edit", args, f"The file {path} has been updated.")


def _test(run: Conversation, package: str, module: str) -> None:
    args = {"command": f"pytest -v {package}/tests/test_{module}.py"}
    _call_padded(run, "Bash", args, run.rng.randrange(400, 5000), takes_s=25)


def _call_padded(run: Conversation, tool: str, args: Json, tokens: int, takes_s: float = 0.3) -> None:
    """Make a call whose result is filler of this size."""
    run.call(tool, args, f"[synthetic: {tokens:,} tokens of filler]", takes_s=takes_s)
    run.pad_result(tokens)
