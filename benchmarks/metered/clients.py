"""The real clients: where they are installed, where they keep settings and logs, and how to point them at the meter."""

import os
from pathlib import Path
from typing import Protocol

from benchmarks.metered.apis import Api, Messages, Responses

FOLDER = Path(os.environ.get("CLIENTS", Path(__file__).parents[2] / ".tools" / "clients")).resolve()
INSTALL = "npm install --prefix .tools/clients @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3"


class Client(Protocol):
    api: Api
    binary: str
    """A glob under `FOLDER`."""
    planned_file: str
    """What `tokentax plan -o DIR` writes for it."""
    settings_file: str
    logs: str
    early_compaction: str
    """Settings under which one task compacts several times."""

    def arguments(self, url: str, model: str, prompt: str) -> list[str]: ...

    def variables(self, url: str) -> dict[str, str]: ...


class ClaudeCode:
    api: Api = Messages()
    binary = "node_modules/@anthropic-ai/claude-code-linux-*/claude"
    planned_file = "claude-code/settings.json"
    settings_file = ".claude/settings.json"
    logs = ".claude/projects"
    early_compaction = '{"autoCompactWindow": 110000}'

    def arguments(self, url: str, model: str, prompt: str) -> list[str]:
        return ["--print", prompt, "--model", model, "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read"]

    def variables(self, url: str) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }


class Codex:
    api: Api = Responses()
    binary = "node_modules/@openai/codex-linux-*/vendor/*/bin/codex"
    planned_file = "codex/config.toml"
    settings_file = ".codex/config.toml"
    logs = ".codex/sessions"
    early_compaction = "model_auto_compact_token_limit = 77000"

    def arguments(self, url: str, model: str, prompt: str) -> list[str]:
        # Under any other name, Codex asks for a summary in a way that it does not use with OpenAI.
        provider = f'{{name = "OpenAI", base_url = "{url}/v1", env_key = "METER_KEY", wire_api = "responses"}}'
        options = ["--config", f"model_providers.meter={provider}", "--config", "model_provider=meter"]
        return ["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", "--model", model, *options, prompt]

    def variables(self, url: str) -> dict[str, str]:
        return {"METER_KEY": "dummy"}


CLIENTS: dict[str, Client] = {"Claude Code": ClaudeCode(), "Codex": Codex()}


def find_binary(client: Client) -> Path | None:
    return min(FOLDER.glob(client.binary), default=None)
