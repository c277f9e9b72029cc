"""Change the text of a rules file in place, so that its owner's comments, order and spelling stay as they are."""

from collections.abc import Iterator
from textwrap import indent
from typing import Any, NamedTuple, cast

import yaml

from tokentax.rules.file import RuleFile, dump_entries, to_yaml, write_evidence, write_head, write_rule
from tokentax.rules.syntax import OneLine


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited_text(text: str, old: RuleFile, new: RuleFile) -> str:
    """Return `text`, which holds `old`, as it must be to hold `new`.

    `new` may have another target, other evidence where a rule has some, and more rules at the end.
    """
    line_end = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n")
    root = cast(yaml.MappingNode, yaml.compose(text, yaml.SafeLoader))
    edits = [*_head_edits(root, old, new), *_evidence_edits(root, old, new), *_added_rules(text, root, old, new)]
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text.replace("\n", line_end)


def _head_edits(root: yaml.MappingNode, old: RuleFile, new: RuleFile) -> Iterator[_Edit]:
    before = write_head(old)
    rules = _entries(root)["rules"][0].start_mark
    separator = ", " if root.flow_style else "\n" + " " * rules.column
    for key, value in write_head(new).items():
        if value == before.get(key):
            continue
        if key in _entries(root):
            node = _entries(root)[key][1]
            yield _Edit(node.start_mark.index, node.end_mark.index, str(value))
        else:
            yield _Edit(rules.index, rules.index, f"{key}: {value}{separator}")


def _evidence_edits(root: yaml.MappingNode, old: RuleFile, new: RuleFile) -> Iterator[_Edit]:
    for entry, before, after in zip(_entries(root)["rules"][1].value, old.rules, new.rules, strict=False):
        if after.evidence is None or after.evidence == before.evidence:
            continue
        node = _entries(entry)["evidence"][1]
        data = write_evidence(after.evidence)
        text = _on_one_line(data)
        if not node.flow_style:
            text = indent(to_yaml(data), " " * node.start_mark.column).strip()
        yield _Edit(node.start_mark.index, _end_of(node), text)


def _added_rules(text: str, root: yaml.MappingNode, old: RuleFile, new: RuleFile) -> Iterator[_Edit]:
    added = new.rules[len(old.rules) :]
    if not added:
        return
    key, node = _entries(root)["rules"]
    block = dump_entries(added, new.legacy_naming)
    flow = ", ".join(_on_one_line(write_rule(stored, new.legacy_naming)) for stored in added)
    if not node.flow_style:
        end = node.end_mark.index  # That is where the next key starts, if there is one.
        if end < len(text):
            end -= node.end_mark.column
        gap = "\n" if text[:end].endswith("\n") else "\n\n"
        yield _Edit(end, end, gap + indent(block, " " * node.start_mark.column))
    elif node.value:
        end = node.value[-1].end_mark.index
        yield _Edit(end, end, f", {flow}")
    elif root.flow_style or text[key.end_mark.index : node.end_mark.index + 1] != ": []\n":
        yield _Edit(node.start_mark.index + 1, node.start_mark.index + 1, flow)
    else:
        yield _Edit(
            key.end_mark.index, node.end_mark.index + 1, ":\n" + indent(block, " " * (key.start_mark.column + 2))
        )


def _entries(mapping: yaml.MappingNode) -> dict[str, tuple[Any, Any]]:
    """Return the nodes of each key and its value."""
    return {key.value: (key, value) for key, value in mapping.value}


def _end_of(node: Any) -> int:
    """Return where a value's own text ends. The parser takes a block to run on over the comments that follow it."""
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    last = node.value[-1]
    return _end_of(last[1] if isinstance(node, yaml.MappingNode) else last)


def _on_one_line(data: dict[str, Any]) -> str:
    return to_yaml(OneLine(data)).strip()
