"""Build synthetic request logs, in Chat Completions shape, one model call at a time."""

import json
import random
import string
from itertools import count

from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import load_traces
from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.engine.sources import Fields, Ref

PRICES = """models:
  flat: {input: 1, output: 10}
  cached: {input: 3, output: 15, cache_read: 0.30, cache_write: 3.75}
"""
_ids = count()


def word(rng, length=7):
    return "".join(rng.choices(string.ascii_lowercase, k=length))


class Script:
    """One run. The first prompt has 3,000 tokens, a reply 60, and a result or a message 100 unless told otherwise."""

    def __init__(self, prompt, system=None, **fields):
        self.messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": prompt}]
        self.fields = fields
        self.size = 3000
        self.lines = []

    def call(self, tool, args, result="ok", tokens=100):
        return self.parallel((tool, args, result), tokens=tokens)

    def sh(self, command, output="done", code=0, tokens=100):
        return self.call("bash", {"command": command}, f"Exit code: {code}\n{output}", tokens)

    def parallel(self, *actions, tokens=100):
        calls = [
            {"id": f"call_{next(_ids)}", "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
            for tool, args, _ in actions
        ]
        self._respond({"role": "assistant", "content": None, "tool_calls": calls}, 60)
        for call, (_, _, result) in zip(calls, actions, strict=True):
            content = result if isinstance(result, str) else json.dumps(result)
            self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
            self.size += tokens
        return self

    def reply(self, text="Done.", tokens=60):
        self._respond({"role": "assistant", "content": text}, tokens)
        return self

    def user(self, text):
        self.messages.append({"role": "user", "content": text})
        self.size += 100
        return self

    def _respond(self, message, output):
        response = {
            "id": f"chatcmpl-{next(_ids)}",
            "object": "chat.completion",
            "model": "flat",
            "choices": [{"index": 0, "message": message}],
            "usage": {"prompt_tokens": self.size, "completion_tokens": output},
        }
        request = {"model": "flat", "messages": list(self.messages)}
        self.lines.append(json.dumps({"request": request, "response": response, **self.fields}))
        self.messages.append(message)
        self.size += output


def write(folder, scripts):
    """Write one file for each run under `folder/runs`, and the prices beside it. Returns both paths."""
    runs, prices = folder / "runs", folder / "prices.yaml"
    runs.mkdir(parents=True, exist_ok=True)
    for number, script in enumerate(scripts):
        (runs / f"run-{number:03}.jsonl").write_text("\n".join(script.lines) + "\n")
    prices.write_text(PRICES)
    return runs, prices


def scripts_of(act, runs=20, seed=0, **fields):
    """`act(script, rng, number)` plays out each run, up to its final reply. Each run is a task of its own."""
    rng = random.Random(seed)
    scripts = [Script(f"Please look into {word(rng)}.", **fields) for _ in range(runs)]
    for number, script in enumerate(scripts):
        act(script, rng, number)
        script.reply(f"All about {word(rng)}.")
    return scripts


def analyzer_of(folder, scripts, **settings):
    runs, prices = write(folder, scripts)
    return Analyzer(load_traces([runs], Settings(prices=prices, **settings)))


def build_and_test(script, rng, number):
    """The three-step loop: every third build fails, and the model then does something else each time."""
    if number % 3 == 2:
        script.sh(f"make build TARGET={word(rng)}", "error: missing symbol", code=2).sh(f"grep -rn {word(rng)} src")
    else:
        script.sh(f"make build TARGET={word(rng)}", "compiled", tokens=1500).sh("make test", "all passed", tokens=2000)


def fetch_each(after, tool):
    """Return a rule that fetches `tool` for each id in the list that `after` returned."""
    action = RuleAction(tool, tool, Fields((("id", Ref("item")),)), Ref("result", ("*",)))
    return Rule(tool, (Link((after,), (), (action,), prefetch=True, once=True),), "prefetch", "read")
