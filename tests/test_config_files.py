from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct, field

from tokentax.config_files import Node, parse_toml, parse_yaml
from tokentax.errors import TokentaxError


class Job(Struct):
    name: str
    speed: Literal["fast", "slow"] = "slow"
    tries: Annotated[int, Meta(ge=1)] = 1
    once: bool = False
    weights: dict[str, list[float]] = {}
    origin: Node | None = field(default=None, name="from")


def job(text):
    return parse_yaml(text, "job.yaml").convert(Job)


@pytest.mark.parametrize("written", ["on", "007", "1.50", "null", "2026-13-45", "="])
def test_text_is_read_as_it_was_written(written):
    assert job(f"name: {written}").name == written


def test_other_fields_are_read_as_yaml_reads_them():
    assert job("{name: a, tries: 0x10, once: yes}") == Job("a", tries=16, once=True)


def test_a_node_field_is_left_for_the_caller_with_its_line():
    first, second = job("name: a\nfrom:\n  - 2026-01-31\n  - 7").origin.one_or_more("a source")
    assert (first.scalar(), second.scalar()) == ("2026-01-31", 7)
    with pytest.raises(TokentaxError, match=r"^job.yaml:4: a source must be even, not `7`$"):
        second.expected("even")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: the file is empty"),
        ("- a", "1: the file must be a mapping, not a list"),
        ("tries: 2", "1: the file has no `name`"),
        ("name:", "1: `name` must be text, not nothing"),
        ("name: a\ntrys: 2", "2: unknown key `trys`; did you mean `tries`?"),
        ("name: a\nspeed: x", "2: unknown speed `x`; use fast, slow"),
        ("name: a\ntries: 0", "2: `tries` must be at least 1, not `0`"),
        ("name: a\ntries: '2'", '2: `tries` must be a whole number, not `"2"`'),
        ("name: a\ntries: !!int x", "2: `tries` must be a valid int, not `x`"),
        ("name: a\nonce: maybe", "2: `once` must be true or false, not `maybe`"),
        ("name: a\nweights:\n  x: [1]\n  y:\n  - 1\n  - z", "6: an item of `y` must be a number, not `z`"),
        ("name: a\nweights: {1: [1]}", "2: the keys of `weights` must be text"),
        ("name: a\nfrom: [{b: {c: {d: 1,\n  d: 2}}}]", "3: `d` appears twice"),
        ("name: a\n[b]: c", "2: a key must be text"),
        ("name: &a a\nfrom: *a", "2: aliases (`*name`) are not supported"),
        ("name: a\nfrom: " + "[" * 200 + "]" * 200, "2: values are nested too deeply"),
        ("name: é\nfrom: \x01", "2: not valid YAML"),
        ("name: a\nfrom: b: c", "2: not valid YAML"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(text, message):
    with pytest.raises(TokentaxError) as error:
        job(text)
    assert str(error.value).startswith(f"job.yaml:{message}")


def test_a_toml_key_is_found_in_its_own_table():
    root = parse_toml('[tool.a]\ntries = 1\n\n[tool.b]\nname = "b"\n"tries" = 0', "job.toml")
    with pytest.raises(TokentaxError, match=r"^job.toml:6: `tries` must be at least 1"):
        root.mapping()["tool"].mapping()["b"].convert(Job)
