import pytest

import caffelike
from tests.validation.samples import NET


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into a working directory that already holds the sound `net.prototxt`."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        raw = content if isinstance(content, bytes) else content.encode(errors="surrogateescape")
        (tmp_path / name).write_bytes(raw)
        return name

    write("net.prototxt", NET)
    return write


@pytest.fixture
def only_finding(write):
    """Checks that a text gives exactly one diagnostic, and that it is the expected one."""

    def check(name, text, severity, code, line, words, **options):
        found = caffelike.validate(write(name, text), **options)
        assert [(item.severity, item.code, item.line) for item in found] == [(severity, code, line)]
        assert words in f"{found[0].message} {found[0].hint}"

    return check
