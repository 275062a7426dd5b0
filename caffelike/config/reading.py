"""A file's text to fields, in whichever syntax it has."""

from __future__ import annotations

import contextlib
from typing import Any

from caffelike.config.kinds import is_yaml, refuse_other_syntax
from caffelike.config.language import may_opt_in, opts_in
from caffelike.config.prototxt import parse_prototxt
from caffelike.config.tree import Parsed
from caffelike.diagnostics import ConfigError, Report, Source


def read_fields(source: Source, schema: Any, report: Report) -> Parsed:
    """Raises ConfigError if nothing of the file can be used. Other errors go to the report."""
    if is_yaml(source):
        from caffelike.config.yaml_syntax import parse_yaml

        return parse_yaml(source, schema, report)
    refuse_other_syntax(source)
    if may_opt_in(source.text):
        # Layers may nest here, which by the schema would look like a forgotten brace.
        with contextlib.suppress(ConfigError):
            parsed = parse_prototxt(source, None, trial := Report())
            if opts_in(parsed.fields):
                report.extend(trial)
                return parsed
    return parse_prototxt(source, schema, report)
