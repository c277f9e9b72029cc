#!/usr/bin/env bash
# Install a built wheel and a git URL into fresh environments, and use each from another folder.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=${UV:-uv}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export TOKENTAX_CACHE=$scratch/cache

check() {
  "$uv" venv --quiet --python "$root/.venv/bin/python" "$1"
  "$uv" pip install --quiet --python "$1/bin/python" "$2"
  "$1/bin/tokentax" analyze --sample --format json -o report.json
  "$1/bin/tokentax" analyze --sample --format html -o report.html
  "$1/bin/tokentax" rules --sample -o "$1-rules" >/dev/null
  "$1/bin/python" - <<'PYTHON'
import json

from tokentax.tokens import count_tokens

with open("report.json") as file:
    report = json.load(file)
assert report["totals"]["unpriced_calls"] == 0, "the prices are missing"
assert report["savings"]["usd"] > 0, "the samples gave no saving"
assert count_tokens("hello world") == 2, "the vocabulary is missing"
PYTHON
  echo "The $1 install works."
}

"$uv" build --quiet --out-dir dist "$root"
check wheel dist/*.whl
check git "git+file://$root"

proxy=(wheel/bin/tokentax proxy --upstream http://127.0.0.1:9 --log proxy.jsonl -- true)
{ "${proxy[@]}" 2>&1 || true; } | grep -q 'needs the `proxy` extra'
"$uv" pip install --quiet --python wheel/bin/python "$(echo dist/*.whl)[proxy]"
"${proxy[@]}" 2>/dev/null
echo "The proxy extra works."
