"""Each call names the provider that its harness logged, by which the prices tell a local model."""

from tests.ingest.readers import test_deepseek_harness as deepseek
from tests.ingest.readers import test_pi as pi
from tests.ingest.readers.codex.logs import counted, event, rollout
from tests.ingest.readers.harness_logs import run_of


def routes(run):
    return [call.requested_model for call in run.calls]


def test_codex(tmp_path):
    change = event("thread_settings_applied", thread_settings={"model": "qwen3", "model_provider_id": "ollama"})
    run = run_of(tmp_path / "log", *rollout("t", counted(10, 10), change, counted(30, 20), model_provider="openai"))
    assert (routes(run), run.provider) == (["openai/gpt-5.4", "ollama/qwen3"], None)


def test_pi(tmp_path):
    replies = [pi.reply("a", None, provider="openai"), pi.reply("b", "a", provider="lmstudio", model="qwen3")]
    assert routes(run_of(tmp_path / "log", pi.HEADER, *replies)) == ["openai/gpt-5", "lmstudio/qwen3"]


def test_opencode(tmp_path):
    message = {"id": "m", "sessionID": "s", "role": "assistant", "providerID": "ollama", "modelID": "qwen3"}
    assert routes(run_of(tmp_path / "log", message | {"tokens": {"input": 10}})) == ["ollama/qwen3"]


def test_deepseek_harness(tmp_path):
    reply = deepseek.reply(10, source={"provider": "vllm", "model": "qwen3"})
    assert routes(run_of(tmp_path / "log", deepseek.header(4), reply)) == ["vllm/qwen3"]


def test_a_name_that_has_its_provider_does_not_get_it_again(tmp_path):
    reply = pi.reply("a", None, provider="ollama", model="ollama/qwen3")
    assert routes(run_of(tmp_path / "log", pi.HEADER, reply)) == ["ollama/qwen3"]
