"""YAML read into the same tree as prototxt. Scalars stay text until the schema gives a type."""

from __future__ import annotations

import yaml

from caffelike.config.tree import Field, Scalar
from caffelike.diagnostics import ConfigError, Report, Source, Span


def parse_yaml(source: Source, report: Report) -> list[Field]:
    def span(node: yaml.Node) -> Span:
        start = node.start_mark.index
        return Span(source, start, node.end_mark.index - start)

    def value(node: yaml.Node) -> Scalar | list[Field]:
        if isinstance(node, yaml.ScalarNode):
            return Scalar("string" if node.style else "plain", node.value, span(node))
        return fields(node)

    def fields(node: yaml.Node) -> list[Field]:
        if not isinstance(node, yaml.MappingNode):
            raise ConfigError("expected `name: value` pairs", code="syntax", at=span(node))
        found = []
        for key, item in node.value:
            if isinstance(item, yaml.SequenceNode):
                found += [Field(key.value, span(each), value(each)) for each in item.value]
            else:
                found.append(Field(key.value, span(key), value(item)))
        return found

    try:
        root = yaml.compose(source.text, yaml.SafeLoader)
        return fields(root) if root else []
    except yaml.MarkedYAMLError as error:
        at = Span(source, error.problem_mark.index) if error.problem_mark else None
        report.add(ConfigError(str(error.problem), code="syntax", at=at))
    except ConfigError as error:
        report.add(error)
    return []
