import pytest

from tokentax.report.quoting import Quoter, Redactor


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("if x:\r\n  y\n", "if x:\n  y"),
        ("\x1b[31mred\x1b[0m\n\u202eline", "red line"),
        ("a\npassword=hunter2", "a\npassword=[masked]"),
        ("x" * 30, "x" * 19 + "…"),
    ],
)
def test_a_block_keeps_its_lines_and_nothing_harmful(text, shown):
    assert Quoter().block(text, 20) == shown


def test_a_sentence_loses_its_quotations_or_else_everything():
    redactor = Redactor([])
    assert redactor.sentence("`a` follows `b` twice.", 80) == "`…` follows `…` twice."
    assert redactor.sentence("`a`private` follows.", 80) == ""
