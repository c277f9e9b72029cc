import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.compare.builders import HOSTILE, tokentax, traces
from tokentax.report.markdown import MAX_BYTES, bullets, code, document, folded, prose, table

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
OWN_HTML = re.compile(r"<!-- tokentax:\w+ -->|<details><summary>[\w :,+$.-]+</summary>|</details>")
LINKED = re.compile(r"[@#<>\[\]&!~]|://|www\.|GH-\d|:\w+:|(?<!\.)\b[0-9a-f]{7,}\b")
PIECES = [*"`\\|*_~$@#<>[]()!&:/-. \n", "``", "a", "1", "www.e.test", "http://e.test", "GH-1", "abcdef1", "<b>", "::"]


def assert_inert(markdown, kinds=("text", "code_inline")):
    for block in PARSER.parse(markdown):
        assert block.type not in ("fence", "code_block", "blockquote_open")
        assert block.type != "html_block" or OWN_HTML.fullmatch(block.content.strip())
        for token in block.children or ():
            assert token.type in kinds
            assert token.type != "text" or not LINKED.search(token.content)


def assert_no_command(text):
    assert "##[" not in text
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
@example(HOSTILE)
@example("`a``@b` \\`@c` `d\\` @e")
def test_any_text_stays_text(text):
    page = document("test", [prose(f"Note: {text}"), table(("a", "b"), [(prose(text), code(text))])])
    assert_inert(page)
    assert_no_command(page)
    assert PARSER.render(page).count("<td") == 2


def test_plain_sentences_stay_plain():
    assert (
        prose("After `make build` exits 0, it saves $1.50 (7%).")
        == r"After `make build` exits 0, it saves \$1.50 (7%)."
    )


def test_a_document_fits_and_leaves_nothing_open():
    page = document("test", [folded("More", bullets(["é " * 200] * 500))] * 9)
    assert len(page.encode()) <= MAX_BYTES
    assert page.count("<details>") == page.count("</details>") == 1
    assert "And 475 more." in page
    assert "left out for size" in page


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
@pytest.mark.parametrize("command", ["analyze", "diff"])
def test_a_hostile_trace_injects_nothing(tmp_path, command, form):
    base, prices = traces(tmp_path / "base")
    new, _ = traces(tmp_path / "new", extra=HOSTILE)
    first = next(new.iterdir())
    first.rename(new / "##[error]@octocat.jsonl").write_text((new / "##[error]@octocat.jsonl").read_text() + "{torn\n")
    own = (new, "--max-cost-per-run", "0.001") if command == "analyze" else (base, new, "--fail-on-increase", "5%")
    done = tokentax(command, *own, "--prices", prices, "--format", form)
    assert done.status == 1
    assert "octocat" in done.out
    assert "octocat" in done.err
    assert_no_command(done.out + done.err)
    if form == "markdown":
        assert done.out.startswith(f"<!-- tokentax:{command} -->\n")
        assert_inert(done.out, ("text", "code_inline", "strong_open", "strong_close"))
    if form == "json":
        assert "##[error]" in str(json.loads(done.out))


def test_an_error_injects_nothing(tmp_path):
    done = tokentax("analyze", tmp_path / "a\n::error::b ##[error]")
    assert done.status == 2
    assert_no_command(done.err)
