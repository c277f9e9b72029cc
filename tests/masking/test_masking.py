"""Every secret here is made up, and is joined from parts so that no scanner takes it for a real one."""

import json
import random
import string
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokentax.engine.output import HEAD_CHARS, TAIL_CHARS, clip
from tokentax.masking import looks_secret, mask, mask_value, printable

RANDOM = "q7Xv2LmB9tRz" + "4KpW8nYc3HdJ6sFg1AeU5oZi"
SHAPES = Path(__file__).with_name("secret_shapes.txt").read_text(encoding="utf-8").splitlines()
"""Synthetic texts, in which § stands for the secret and ¶ for a line break."""


@pytest.mark.parametrize("shape", SHAPES)
def test_a_secret_is_masked_by_its_place_and_nothing_else_is(shape):
    for secret in ("Zq7xK2mP9vLw", "swordfish", "p4$s!w0rd"):
        for spell in (str, json.dumps):
            text = spell(shape.replace("¶", "\n").replace("§", secret))
            masked = mask(text)
            assert masked == text.replace(secret, "[masked]")
            assert mask(masked) == masked


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("use {} now", "sk-" + "ant-api03-abcdefgh"),
        ("a\\n{}", "sk-" + "abc123def456ghi789"),
        ("({})", "ghp_" + "a" * 36),
        ("{}", "AKIA" + "ABCDEFGH12345678"),
        ("{}", "xoxb" + "-1234-5678-abcdef"),
        ("jwt {}", "eyJ" + "hbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln"),
        ("a\n{}\nb", "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"),
        ("cut {}", "-----BEGIN " + "PRIVATE KEY-----\nabc"),
        ("curl -H 'Authorization: Bearer {}' x", "opensesame"),
        ("Basic {}", "dXNlcjpwYXNz1w=="),
        ("postgres://app:{}@db.example.com/shop", "p@ss"),
        ("curl -u admin:{} x", "hunter"),
        ("mysql -u root -p{} shop", "hunter"),
        ("export DB_PASSWORD={} && ls", "hunter"),
        ("GITHUB_TOKEN='{}'", "two words"),
        ("run --api-key {} --fast", "abc"),
        ("run --token={}", "abc"),
        ('{{"clientSecret": "{}", "n": 1}}', 'a\\"b'),
        ('{{\\"password\\": \\"{}\\"}}', "hunter"),
        ('cmd="PGPASSWORD={} psql"', "hunter"),
        ("password: {}", "x1" * 300),
        ("https://example.com/?key={}&q=1", "9f8e7d6c5b4a"),
        ("my password is {}", "hunter2"),
        ("blob {}", RANDOM),
        ("PASSWORD={} next", "a1&b2,c3)d"),
        ("PASSWORD_PROD={}", "739184"),
        ("github_token_ci: {}", "qXvLmBtRzKpWnYc"),
        ("abc\n{}\n-----END PRIVATE KEY-----", "c2hvcnQ="),
        ("use {}", "dapi" + "0123456789abcdef" * 2),
        ("use {}", "hvs." + "abcd1234efgh5678"),
        ("use {}", "acme_live_" + "abcd1234efgh5678"),
        ("https://example.com/hooks/{}/run", RANDOM),
    ],
)
def test_secrets_are_masked(template, secret):
    masked = mask(template.format(secret))
    assert masked == template.format("[masked]")
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "/home/dev/projects/shop/src/main/java/com/example/OrderServiceImplV2Test.java",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "123e4567-e89b-12d3-a456-426614174000",
        "order #W2378156 and ORD-2026-000123",
        "claude-sonnet-4-5-20250929 Qwen/Qwen3-Coder-480B-A35B-Instruct-FP8",
        f"toolu_01{RANDOM} call_{RANDOM} chatcmpl-{RANDOM}",
        'max_tokens=100 "input_tokens": 52 token_count: 3 next_page_token=abc',
        "key = keys[0] key=name sort_key=created1 issue key: SHOP-1234",
        'API_KEY=$API_KEY password = os.environ["P"] "token": null',
        "PWD=/home/dev OLDPWD=/tmp password_file=/run/p",
        "Unexpected token: else. Basic arithmetic. The password is wrong.",
        "sort -a; ls -p src; mkdir -p a; ssh -p 22 host; mysql -P 3306 -p shop; redis-cli -p 6379 && ls -a src",
        "token count, password: required, secret_name=db, PASSWORD_MIN_LENGTH=12, TOKEN_THRESHOLD=200000",
        '{"required": ["user", "password", "email"], "env": ["API_KEY", "DB_HOST"], "token_id": "tok_8f3k2j9d"}',
        '[{"name": "API_KEY", "valueFrom": {"ref": "db"}}, {"name": "PORT", "value": "8080"}]',
        "login <user> <password> to go on. A row is identified by its id. Reset your password now.",
        "src/secrets.py:12:import os; secretary=Ann; passenger=Bob2000X; author=sam12345; bypass=always",
        "password = get_password(user); private_key: Vec<u8>, refreshToken: result.refreshToken,",
        "Unexpected token 'else'; id-token: write; Authorization: Bearer $TOKEN",
        "task-management-service-2026 https://example.com:8080/a@b",
        "AbstractSingletonProxyFactoryBeanV2Configuration test_parses_utf8_and_base64_in_http2_headers",
    ],
)
def test_ordinary_values_stay(text):
    assert mask(text) == text


def test_nearly_every_random_key_is_masked():
    rng = random.Random(1)
    keys = ["".join(rng.choices(string.ascii_letters + string.digits, k=40)) for _ in range(1000)]
    assert sum(mask(key) == "[masked]" for key in keys) >= 980


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "key=",
        "eyJ-",
        "://a:",
        "curl ",
        "sk-",
        '"',
        "a ",
        "token:",
        "-----BEGIN ",
        "Ab1/",
        "\\",
        "<token>",
        "name=key.value=",
    ],
)
def test_long_repetitive_text_is_handled(unit):
    assert mask(unit * 30_000 + "\n\npassword=hunter").endswith("[masked]")


def test_nested_values_are_masked_by_name_and_by_content():
    value = {"auth": {"password": 1234, "user": "sam"}, "argv": ["--token", "abc", RANDOM], "max_tokens": 5}
    assert mask_value(value) == {
        "auth": {"password": "[masked]", "user": "sam"},
        "argv": ["--token", "[masked]", "[masked]"],
        "max_tokens": 5,
    }
    assert value["auth"]["password"] == 1234


@pytest.mark.parametrize(
    "value",
    [
        {"DB_PASSWORD_PROD": "§"},
        {"env": [{"Value": "§", "Name": "SECRET_KEY_BASE"}, {"Name": "HOST", "Value": "db"}]},
        {"key": "password", "value": {"stringValue": "§"}},
        {"element": "Password field", "ref": "e12", "text": "§"},
        {"passwords": {"prod": "§", "owner": "sam"}},
        {"headers": [["Accept", "text/plain"], ["X-Api-Key", "§"]]},
        {"argv": ["docker", "exec", "cache", "redis-cli", "-p", "6379", "-a", "§", "ping"]},
        {"argv": ["mysql", "-u", "root", "-p§", "shop"]},
        {"query": "CREATE USER a WITH PASSWORD '§'"},
    ],
)
def test_structured_secrets_are_masked_and_kept_out_of_rules(value):
    secret, masked = (json.loads(json.dumps(value).replace("\\u00a7", text)) for text in ("Zq7xK2mP9vLw", "[masked]"))
    assert mask_value(secret) == masked
    assert looks_secret(secret)


@pytest.mark.parametrize("line", ["DB_PASSWORD=§", '"password": "§"', "postgres://sam:§@db", "<secret>§</secret>"])
def test_a_secret_that_an_extract_cuts_through_is_masked(line):
    secret = "Zq7xK2mP9vLw"
    text = line.replace("§", secret)
    for kept in range(1, len(text)):
        head = "." * (HEAD_CHARS - kept - 1) + f" {text} " + "." * 2000
        tail = "." * 2000 + f" {text} " + "." * (TAIL_CHARS - kept - 1)
        for masked in (mask(clip(head)), mask(clip(tail))):
            assert secret[:5] not in masked
            assert secret[-5:] not in masked


def test_looks_secret():
    assert looks_secret("abc", "api_key")
    assert looks_secret([{"note": RANDOM}])
    assert not looks_secret("abc", "key")
    assert not looks_secret(True, "password")
    assert not looks_secret([float("nan"), None, {"a": "make test"}], "steps")


def test_printable():
    assert printable("a\n\tb \x1b[31mred\x1b[0m \x1b]0;title\x07c\u202ed\x00\ud83d") == "a b red cd\ufffd\ufffd"
    assert printable("abcdef", 6) == "abcdef"
    assert printable("abcdefg", 6) == "abcde…"
    assert printable(f"x {RANDOM}", 12) == "x [masked]"
    assert printable(f"{RANDOM[:18]}\x1b[0m{RANDOM[18:]}") == "[masked]"


@given(st.text(st.characters(exclude_categories=())), st.integers(0, 30))
def test_printable_text_is_short_and_inert(text, limit):
    line = printable(text, limit)
    assert len(line) <= limit
    assert not {unicodedata.category(character) for character in line} & {"Cc", "Cf", "Cs", "Zl", "Zp"}
