"""The schema's comments, which protoc leaves out of the code that it generates."""

from __future__ import annotations

import functools
import json
from importlib import resources
from typing import Any


@functools.cache
def _comments() -> dict[str, str]:
    text = (resources.files("caffelike.proto") / "comments.json").read_text("utf-8")
    return dict(json.loads(text))


def comment_on(descriptor: Any) -> str:
    """What a message or a field means, if the schema says so."""
    return _comments().get(descriptor.full_name.partition(".")[2], "")
