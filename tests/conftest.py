import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ["TOKENTAX_CACHE"] = "off"  # Also for the fixtures that are made before a test has its scratch home.

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def _shared(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"no shared {name} beside the checkout")
    return SHARED / name


@pytest.fixture(scope="session")
def corpus():
    """Real traces, kept outside the repository."""
    return _shared("corpus")


@pytest.fixture(scope="session")
def worked_example():
    """Synthetic logs whose figures are worked out on paper in the README beside them."""
    return ROOT / "examples" / "worked"


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test sees the machine's own agent logs or settings."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for name in ("XDG_CACHE_HOME", "COPILOT_HOME", "QWEN_HOME", "QWEN_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home
