"""The command line."""

from caffelike.cli.app import group, main

__all__ = ["group", "main"]
