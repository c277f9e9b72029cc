"""Draw text in a terminal. Nothing here interprets markup, so text from a trace stays text."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokentax.figures import dollars

_MONEY_WIDTH = 9
INDENT = " " * (_MONEY_WIDTH + 2)
"""As wide as `money_column`."""


def prose(sentence: str, style: str = "") -> Text:
    """Highlight what stands between backticks. The backticks stay, for pipes and NO_COLOR."""
    text = Text(sentence, style)
    text.highlight_regex(r"`[^`]+`", "cyan")
    return text


def hanging(console: Console, lead: str | Text, body: str | Text) -> list[Text]:
    """Return the body's lines, wrapped to the console and indented under its lead."""
    if isinstance(lead, str):
        lead = Text(lead)
    if isinstance(body, str):
        body = prose(body)
    lines = []
    for line in body.wrap(console, max(20, console.width - lead.cell_len)):
        line.rstrip()
        lines.append(Text.assemble(lead, line))
        lead = Text(" " * lead.cell_len)
    return lines


def say(console: Console, body: str | Text, lead: str | Text = "") -> None:
    """Print the body, wrapped and indented under its lead."""
    show(console, hanging(console, lead, body))


def show(console: Console, lines: list[Text]) -> None:
    """Print lines as they are, with no wrapping."""
    for line in lines:
        console.print(line, soft_wrap=True)


def heading(console: Console, title: str, rest: str = "", style: str = "") -> None:
    """Print a blank line and a bold title, with `rest` after it in `style`."""
    show(console, heading_lines(console, title, rest, style))


def heading_lines(console: Console, title: str, rest: str = "", style: str = "") -> list[Text]:
    """Return the lines that `heading` prints."""
    text = Text.assemble((title, "bold"))
    if rest:
        text.append(f": {rest}", style)
    return [Text(), *hanging(console, "", text)]


def money_column(usd: float | None, style: str) -> Text:
    """Return dollars as the lead of a row, or a dash if there is no price."""
    amount = "-" if usd is None else dollars(usd)
    return Text.assemble((amount.rjust(_MONEY_WIDTH), style), "  ")


def plain_table(*columns: str, left: tuple[int, ...] = (0,)) -> Table:
    """Return an empty table. The columns in `left` hold text that may fold, and the others hold figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, column in enumerate(columns):
        if number in left:
            table.add_column(column, overflow="fold")
        else:
            table.add_column(column, justify="right", no_wrap=True, overflow="fold")
    return table
