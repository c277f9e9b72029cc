"""All values here are synthetic."""

import pytest

from tokentax.rules.identifiers import identifiers_in


@pytest.mark.parametrize(
    "args",
    [
        {"q": "ann@zoo.example"},
        {"q": "(555) 010-7788"},
        {"q": "+44 20 7946 0018"},
        {"q": "078-05-1120"},
        {"q": "0b6f1c1e-8a52-4c8e-9a55-3f1d2e4b5c6d"},
        {"q": "#W2378156"},
        {"q": "cus_Nf8a92Kd"},
        {"q": "ann_lee_7272"},
        {"customerId": 7},
        {"user": "ann"},
        {"order_id": "A1"},
        {"ids": [3, 4]},
        {"name": "Ann Lee"},
        {"person": {"last_name": "Lee"}},
        {"date_of_birth": "1990-01-02"},
        {"url": "https://zoo.example/users/42/plan"},
        {"url": "https://zoo.example/plan?account=ann"},
        {"sql": "SELECT name FROM users WHERE id = 3"},
        {"command": "tracker show --user ann"},
        {"command": "git show 3f9a2c71"},
    ],
    ids=str,
)
def test_identifiers(args):
    assert any(identifiers_in(args))


@pytest.mark.parametrize(
    "args",
    [
        {"page": 1, "page_number": 2, "limit": 50_000, "order": "asc"},
        {"node_id": "START"},
        {"user": "me", "user_type": "admin", "include_email": True},
        {"since": "2026-01-02", "format": "ISO-8601", "name": "build"},
        {"command": "make -j8 test"},
        {"command": "python3 -m pytest tests/test_api.py -x --maxfail=3"},
        {"command": "sed -n '1,200p' README.md | head -c 100000"},
        {"command": "curl -s http://127.0.0.1:54321/v1/health"},
        {"command": "ruff check --select E501 ."},
        {"command": "sha256sum dist/app-x86_64.tar.gz"},
        {"command": "gh pr list --author @me"},
    ],
    ids=str,
)
def test_ordinary_constants(args):
    assert list(identifiers_in(args)) == []
