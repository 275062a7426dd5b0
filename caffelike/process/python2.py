"""Telling from an exception that the user's code was written for Python 2 or its libraries."""

from __future__ import annotations

import contextlib
import linecache
import os
import re
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

from caffelike.diagnostics import CaffelikeError, Diagnostic, Source, Span

CODE = "python-2"
DIVISION_HINT = "where Python 2 had `/`, write `//`"
_HINT = "the manual's page docs/guides/old-projects.md has the steps that convert a project"
_PACKAGE = str(Path(__file__).parents[1]) + os.sep

# What stands in a line that does not compile.
_SYNTAX = {
    r"(^|[:;])\s*(print|exec)\b(?!\s*[(=.,)])": "`print` and `exec` now need parentheses",
    r"^\s*except\s+(\(.*\)|[\w.]+)\s*,\s*[\w.]+\s*:": "`except E, e` is now `except E as e`",
    r"^\s*raise\s+[\w.]+\s*,": "`raise E, text` is now `raise E(text)`",
    r"\blambda\s*\(|\bdef\s+\w+\((.*,)?\s*\(": "a parameter can no longer be a tuple",
    r"""\b[uU][rR]["']""": "there is no `ur` before a string any more",
    r"(?<![\w.])(\d+|0[xX][\da-fA-F]+)[lL]\b": "an integer no longer ends in `L`",
    r"(?<![\w.])0+[1-7][0-7]*(?![\w.])": "an octal number now starts with `0o`",
    r"<>": "`<>` is now `!=`",
    r"`.+`": "backquotes are now `repr()`",
}
_TABS = "tabs and spaces can no longer be mixed in indentation"
_VIEWS = r"'(o?dict_(keys|values|items)|map|filter|zip|range)'"
# What an exception says. The first group is the name that is gone.
_FAILURES = {
    r"name '(xrange|unicode|basestring|long|raw_input|unichr|execfile|reload|reduce|cmp|buffer)' "
    r"is not defined": "`{}` is no longer built in",
    r"No module named '(cPickle|c?StringIO|Queue|ConfigParser|urllib2|urlparse|httplib|Tkinter|"
    r"__builtin__|thread|commands|copy_reg|SocketServer|sets)'": "the module `{}` has been renamed",
    r"(?:attribute|import name) '(iter(?:items|keys|values)|has_key|izip\w*|imap|ifilter|maxint|"
    r"setdefaultencoding|getcwdu)'": "`{}` is gone",
    r"'(?:generator|[\w.]*(?:iterator|reader))' object has no attribute 'next'": (
        "`x.next()` is now `next(x)`"
    ),
    rf"{_VIEWS} (object (is not subscriptable|has no attribute|does not support item)|has no len)"
    rf"|for \+: .*{_VIEWS}|concatenate list \(not \"range\"\)": (
        "`keys()`, `map`, `zip`, `range` and their like no longer give lists"
    ),
    r"for >>: 'builtin_function_or_method'|'NoneType' object has no attribute 'format'": (
        "`print` is now a function"
    ),
    r"not supported between instances of 'builtin_function_or_method'": (
        "values of unlike types can no longer be compared"
    ),
    r"module 'numpy' has no attribute '(float|int|bool|object|str|complex)'": (
        "NumPy has dropped `np.{0}` for plain `{0}`"
    ),
    r"module 'time' has no attribute 'clock'": "`time.clock` is now `time.perf_counter`",
    r"load\(\) missing 1 required positional argument: 'Loader'": (
        "`yaml.load(text)` is now `yaml.safe_load(text)`"
    ),
}
# The same mistakes are made in new code too.
_SUSPECTS = {
    r"'(numpy\.)?float\d*' object cannot be interpreted as an integer|slice indices must be integ|"
    r"indices must be integers( or slices)?, not '?(numpy\.)?float|only integers, slices|"
    r"by non-int of type 'float'|"
    r"expected a sequence of integers or a single integer, got '(np\.float\d+\()?\d+\.\d": (
        "`/` now gives a float, which is no index or size: use `//` or `int()`"
    ),
    r"bytes-like object is required, not 'str'|implicitly convert Unicode to bytes|"
    r"'str' object has no attribute 'decode'|must be str, not bytes": (
        "text and bytes are now apart: use `encode()`, or open the file with `b`"
    ),
}


def diagnose(error: BaseException) -> Diagnostic | None:
    """The sign of Python 2 in an exception, at the user's line."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return _finding("is", _bad_syntax(error), error.filename, error.lineno)
    frames = traceback.extract_tb(error.__traceback__)
    places = [frame for frame in frames if _is_users(frame.filename)]
    is_ours = frames and frames[-1].filename.startswith(_PACKAGE)
    if not places or (is_ours and not isinstance(error, CaffelikeError)):
        return None
    file, line, text = places[-1].filename, places[-1].lineno or 1, str(error)
    if cause := _look_up(_FAILURES, text) or _sibling_import(error, file):
        return _finding("is", cause, file, line)
    return _finding("may be", _look_up(_SUSPECTS, text), file, line)


def is_noted(error: BaseException) -> bool:
    return any(f"[{CODE}]" in note for note in getattr(error, "__notes__", ()))


def add_note(error: BaseException) -> None:
    """Say so under the exception's traceback, once. The exception stays what it is."""
    if not is_noted(error) and (found := diagnose(error)):
        error.add_note(f"\n{found}")


@contextlib.contextmanager
def noting_python2() -> Iterator[None]:
    """For running the user's code."""
    try:
        yield
    except Exception as error:
        add_note(error)
        raise


def _look_up(table: dict[str, str], text: str) -> str | None:
    matches = ((re.search(pattern, text), cause) for pattern, cause in table.items())
    return next((cause.format(*match.groups()) for match, cause in matches if match), None)


def _bad_syntax(error: SyntaxError) -> str | None:
    lines = _lines_of(error.filename or "")
    if isinstance(error, IndentationError):
        return _TABS if {"\t", " "} <= {line[:1] for line in lines} or "tabs" in error.msg else None
    if "Missing parentheses in call" in error.msg:
        return _look_up(_SYNTAX, "print x")
    line = (error.text or "").partition("#")[0]
    return _look_up(_SYNTAX, re.sub(r"""(["']).*?\1""", '""', line))


def _sibling_import(error: BaseException, file: str) -> str | None:
    if isinstance(error, ModuleNotFoundError) and error.name and error.name.isidentifier():
        sibling = Path(file).with_name(error.name)
        if sibling.with_suffix(".py").is_file() or (sibling / "__init__.py").is_file():
            return f"a module of the same package is now imported as `.{error.name}`"
    return None


def _is_users(file: str) -> bool:
    others = (_PACKAGE, sysconfig.get_path("stdlib"), "<frozen")
    return not ("site-packages" in file or file.startswith(others))


def _lines_of(file: str) -> list[str]:
    linecache.checkcache(file)  # it may have been edited since an earlier failure
    return linecache.getlines(file)


def _finding(verb: str, cause: str | None, file: str, line: int) -> Diagnostic | None:
    if cause is None:
        return None
    source, at = Source(file, "".join(_lines_of(file))), None
    if line < len(source.line_starts):
        text = source.line(line)
        at = Span(source, source.line_starts[line - 1] + len(text) - len(text.lstrip()))
    message = f"this {verb} code from the days of Python 2: {cause}"
    return Diagnostic("error", CODE, message, at, hint=_HINT)
