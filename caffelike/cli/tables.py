"""The tables that commands print."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from rich.box import Box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from caffelike.cli.output import echo
from caffelike.diagnostics import printable

# Dashes under the headings and over the totals, which every encoding has.
_RULES = Box("    \n    \n -- \n    \n    \n -- \n    \n    \n", ascii=True)
_NO_LIMIT = 1 << 24  # columns


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    numbers: Collection[str] = (),
    totals: Sequence[str] = (),
) -> None:
    """Print each row whole on one line. The columns named in `numbers` are set to the right."""
    table = Table(
        box=_RULES, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), show_footer=bool(totals)
    )
    for heading, total in zip(headings, totals or [""] * len(headings), strict=True):
        table.add_column(
            _cell(heading), _cell(total), justify="right" if heading in numbers else "left"
        )
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console(width=_NO_LIMIT, height=1, legacy_windows=False)
    for line in console.render_lines(table, pad=False):
        text = "".join(part.text for part in line).rstrip()
        is_bold = any(part.style and part.style.bold for part in line)
        echo(text, bold=text if is_bold else "")


def _cell(text: str) -> Text:
    """Literal text, in which rich looks for no markup."""
    return Text(printable(text))
