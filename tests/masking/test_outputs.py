"""No output shows a secret that the traces hold."""

import json
from pathlib import Path

import tokentax as api
from tests.compare.builders import tokentax
from tests.synthetic import scripts_of, word, write

SECRET = "Zq7xK2mP9vLw"


def act(script, rng, number):
    script.user(f"Use <password>{SECRET}</password> for {word(rng)}.")
    script.sh(f"make build TARGET={word(rng)} DB_PASSWORD_PROD={SECRET}", f"SECRET_KEY_BASE={SECRET}\ncompiled")
    script.sh("make test", json.dumps({"value": SECRET, "name": "API_TOKEN"}))
    script.call("search", {"q": word(rng)}, f"CREATE USER a WITH PASSWORD '{SECRET}'")
    script.sh(f"redis-cli -a {SECRET} ping", "PONG")
    script.call("get_job", {"q": word(rng)})
    script.call("get_status", {"env": [{"name": "DB_PASSWORD", "value": SECRET}]})


def test_every_output_is_masked(tmp_path, monkeypatch):
    runs, prices = write(tmp_path, scripts_of(act, 30))
    monkeypatch.chdir(tmp_path)
    result = api.analyze(runs, prices=prices)
    assert result.rules
    commands = [f"analyze --all --format {form}" for form in ("text", "json", "markdown", "html")]
    commands += ["calls", "calls --format jsonl", "rules -o out/rules", "plan -o out/plan", "verify out/rules"]
    for form in ("text", "json"):
        commands += [f"show runs/run-000.jsonl --format {form}", f"diff runs --format {form}"]
        commands += [f"explain {rule.id} --format {form}" for rule in result.rules if rule.id != "remainder"]
    outputs = {"actions": result.actions.write_json(), "runs": result.runs.write_json()}
    for command in commands:
        done = tokentax(*command.split(), "runs", "--prices", prices)
        assert done.status == 0, done.err
        outputs[command] = done.out + done.err
    for file in Path("out").rglob("*.*"):
        outputs[file] = file.read_text()
    assert "[masked]" in outputs["analyze --all --format html"]
    assert [name for name, text in outputs.items() if SECRET.lower() in text.lower()] == []
