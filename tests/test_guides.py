"""The guides' commands run, in order and as they are written, and show what the guides say."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.proxy.running import environment
from tests.runtime.conftest import server  # noqa: F401

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "sample_logs"
AGENT = """
import json, os
from urllib.request import Request, urlopen
from tests.runtime.harnesses import CHAT_TOOLS, GPT, bash

def ask(messages):
    body = json.dumps({"model": GPT, "messages": messages, "tools": CHAT_TOOLS}).encode()
    headers = {"Content-Type": "application/json", "Authorization": "Bearer dummy"}
    with urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)) as response:
        return json.load(response)["choices"][0]["message"]

for number in range(40):
    messages = [{"role": "user", "content": f"Check {'module' if number % 4 else 'broken'}{number:03}"}]
    while (reply := ask(messages)).get("tool_calls"):
        messages.append(reply)
        for call in reply["tool_calls"]:
            output = bash(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
"""


def follow(guide, home, **variables):
    """Run a guide's commands in a scratch home, and return all that they printed, on one line."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / guide).read_text(encoding="utf-8"), re.DOTALL)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = environment(home, PATH=path, PYTHONPATH=str(ROOT), **variables)
    printed = ""
    for command in "".join(blocks).splitlines():
        words = [sys.executable, "-m", *shlex.split(command)]
        done = subprocess.run(words, cwd=home, env=variables, capture_output=True, encoding="utf-8", timeout=120)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        printed += done.stdout + done.stderr
    return " ".join(printed.split())


def test_the_guide_for_coding_agents(tmp_path):
    for agent in ("build-agent", "feature-agent"):
        shutil.copytree(SAMPLES / agent, tmp_path / ".claude" / "projects" / agent)
    printed = follow("guide-coding-agents.md", tmp_path)
    assert "autoCompactWindow" in (tmp_path / "plan" / "claude-code" / "settings.json").read_text()
    assert "Against the plan" in printed
    assert "not in force" in printed


def test_the_guide_for_your_own_agent(server, tmp_path):  # noqa: F811
    (tmp_path / "agent.py").write_text(AGENT)
    printed = follow("guide-your-agent.md", tmp_path, OPENAI_BASE_URL=f"{server.url}/v1", ANTHROPIC_BASE_URL=server.url)
    assert "would have fired 30, the model agreed 30" in printed
    assert re.search(r"Measured: \S+ saved per run", printed)
    assert "That agrees with the prediction." in printed


def test_the_guide_for_ci(tmp_path):
    shutil.copytree(SAMPLES / "build-agent", tmp_path / "traces")
    printed = follow("guide-ci.md", tmp_path)
    assert "Gate fail-on-increase: passed" in printed
    assert "Against the plan" in printed
