"""The one way in which commands print, so that no name, label or path steers the terminal."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence

import click

from caffelike.diagnostics import printable


def echo(text: str = "", *, err: bool = False, bold: str = "", colour: str | None = None) -> None:
    """Print lines with their control codes spelled out. `bold` is a part of them to stand out."""
    text, bold = (printable(part, keep="\n\t") for part in (text, bold))
    if bold:
        text = text.replace(bold, click.style(bold, fg=colour, bold=True), 1)
    click.echo(text, err=err)  # noqa: TID251


def command_line(words: Sequence[str], for_windows: bool = os.name == "nt") -> str:
    """A command as it would be typed into this system's shell."""
    return " ".join(map(_windows_word, words)) if for_windows else shlex.join(words)


def _windows_word(word: str) -> str:
    """cmd.exe knows only double quotes, which also keep PowerShell from `&`, `;` and brackets."""
    if re.fullmatch(r"[\w./\\:+-]+", word):
        return word
    # Backslashes count double before a quote. No file's name holds a quote itself.
    return '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'
