"""Printing. Users' text is never read as markup or as a control sequence."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

if TYPE_CHECKING:  # an error's message need not wait for pandas
    from .tables import Table

_UNWRAPPED = 240  # a file or a pipe has no edge to wrap at


def printable(text: str) -> str:
    """`text` on one line, with its control characters spelt out."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def show(title: str, tables: Iterable["Table"]) -> None:
    """Print a heading and its tables."""
    console = Console()
    if not console.is_terminal:
        console.width = _UNWRAPPED
    if title:
        console.print(Text(printable(title), "bold"), end="\n\n")
    _draw(console, tables)


def as_text(tables: Iterable["Table"]) -> str:
    """What `show` would write to a file."""
    _draw(Console(file=(file := io.StringIO()), width=_UNWRAPPED, force_jupyter=False, color_system=None), tables)
    return "\n".join(line.rstrip() for line in file.getvalue().rstrip().splitlines())


def _draw(console: Console, tables: Iterable["Table"]) -> None:
    for table in tables:
        columns = [Column(Text(printable(name)), overflow="fold") for name in table.header or [""] * len(table.rows[0])]
        drawn = RichTable(
            *columns, box=box.SIMPLE_HEAD, show_header=bool(table.header), show_edge=False, pad_edge=False
        )
        for row in table.rows:
            drawn.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Text(printable(table.title), "bold"))
        console.print(drawn, "")
