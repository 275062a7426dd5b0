"""Making a folder act as a built checkout of Caffe, and undoing that."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

from caffelike.diagnostics import FileError, MissingFileError
from caffelike.formats.atomic import atomic_write, write_error
from caffelike.process.interrupts import uninterrupted

RECORD = ".caffelike-link.json"
FORMAT_VERSION = 1
ASIDE = ".before-caffelike"  # ends the name of what had to make way
BUILD, PACKAGE = "build", "python/caffe"

# Each folder under build/, with the commands that Caffe and SSD build there.
PROGRAMS = {
    "tools": (
        "caffe", "compute_image_mean", "convert_annoset", "convert_imageset", "extract_features",
        "get_image_size", "upgrade_net_proto_binary", "upgrade_net_proto_text",
        "upgrade_solver_proto_text",
    ),
    "examples/cifar10": ("convert_cifar_data",),
    "examples/mnist": ("convert_mnist_data",),
    "examples/siamese": ("convert_mnist_siamese_data",),
}  # fmt: skip

_NOTICE = "# Made by `caffelike link`. `caffelike link --undo` takes it away."
_PROGRAM = """\
#!/bin/sh
{notice}
python={python}
if [ ! -x "$python" ]; then
  echo "$0: $python is gone; run \\`caffelike link\\` on this folder again" >&2
  exit 127
fi
export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$(dirname "$0")/{root}/python"
exec "$python" -P -m caffelike{command} "$@"
"""
# An old interpreter must be able to read this one too.
_INIT = """\
{notice}
import sys

try:
    import caffelike
except (ImportError, SyntaxError):
    raise ImportError(
        "this `caffe` stands for caffelike, which python%d.%d (%s) does not have; use %s"
        % (sys.version_info[0], sys.version_info[1], sys.executable, {python})
    )

from caffelike.compat.linked import become_caffe

become_caffe()
"""
_MESSAGES = "{notice}\nfrom caffelike.proto.caffe_pb2 import *\n"


@dataclass
class Changes:
    """Paths within the folder, by what happened to them."""

    made: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # by `undo`, since they are the user's by now


@dataclass
class _Record:
    """All that `link` has done. Paths are relative, so the folder may move."""

    files: dict[str, str] = field(default_factory=dict)  # with their SHA-256
    folders: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, root: Path) -> _Record:
        path = root / RECORD
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] > FORMAT_VERSION:
                raise FileError(f"a later release wrote `{path}`", code="newer-format")
            record = cls(dict(stored["files"]), list(stored["folders"]), list(stored["set_aside"]))
            if all(map(_is_inside, [*record.files, *record.folders, *record.set_aside])):
                return record
        except OSError as error:
            raise FileError(f"cannot read `{path}`: {error.strerror}") from None
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise FileError(
            f"`{path}` is damaged",
            hint=f"delete it and the files that start with `{_NOTICE[:26]}`, then give each "
            f"`*{ASIDE}` its name back",
        )

    def write(self, root: Path) -> None:
        with atomic_write(root / RECORD) as temporary:
            text = json.dumps({"version": FORMAT_VERSION} | vars(self), indent=1)
            temporary.write_text(f"{text}\n", newline="\n")

    def owns(self, root: Path, name: str) -> bool:
        return name in self.files and _digest_of(root / name) == self.files[name]


def _is_inside(name: str) -> bool:
    parts = PureWindowsPath(name).parts  # which knows both separators
    return name == "." or (parts[:1] in [(BUILD,), ("python",)] and ".." not in parts)


def _digest_of(path: Path) -> str | None:
    is_plain = path.is_file() and not path.is_symlink()
    return hashlib.sha256(path.read_bytes()).hexdigest() if is_plain else None


def _wanted() -> dict[str, bytes]:
    python = sys.executable
    texts: dict[str, str] = {}
    for folder, names in PROGRAMS.items():
        for name in names:
            text = _PROGRAM.format(
                notice=_NOTICE,
                python=shlex.quote(python),
                root="/".join([".."] * (2 + folder.count("/"))),
                command=".cli.linked_caffe" if name == "caffe" else f" {name}",
            )
            texts |= {f"{BUILD}/{folder}/{name}{ending}": text for ending in ("", ".bin")}
    texts[f"{PACKAGE}/__init__.py"] = _INIT.format(notice=_NOTICE, python=ascii(python))
    texts[f"{PACKAGE}/proto/caffe_pb2.py"] = _MESSAGES.format(notice=_NOTICE)
    return {name: os.fsencode(text) for name, text in texts.items()}


@contextlib.contextmanager
def _changing(root: Path) -> Iterator[None]:
    try:
        with uninterrupted():
            yield
    except OSError as error:
        raise write_error(error.filename or root, error) from None


def link(root: Path, force: bool = False) -> Changes:
    """Write what is missing or out of date. Only with `force` do built programs make way."""
    with _changing(root):
        record = _Record.read(root) if os.path.lexists(root / RECORD) else _Record()
        wanted = _wanted()
        digests = {name: hashlib.sha256(text).hexdigest() for name, text in wanted.items()}
        changes = Changes([name for name in wanted if _digest_of(root / name) != digests[name]])
        folders = _missing_folders(root, changes.made)
        in_the_way = [
            name
            for name in (*folders, *changes.made)
            if os.path.lexists(root / name) and not record.owns(root, name)
        ]
        _check_room(root, in_the_way, record, force)
        changes.set_aside = in_the_way
        # The record comes first, so that a run that is cut short can be undone or repeated.
        root.mkdir(exist_ok=True)
        _Record(
            record.files | digests,
            sorted({*record.folders, *folders}),
            sorted({*record.set_aside, *in_the_way}),
        ).write(root)
        for name in in_the_way:
            os.replace(root / name, root / f"{name}{ASIDE}")
        for name in changes.made:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(root / name, sync=False) as temporary:
                temporary.write_bytes(wanted[name])
        for name in wanted:  # also where an archive or a copy has lost the bits
            if name.startswith(BUILD) and not os.access(root / name, os.X_OK):
                mode = (root / name).stat().st_mode
                (root / name).chmod(mode | (mode & 0o444) >> 2)
    return changes


def _missing_folders(root: Path, files: list[str]) -> list[str]:
    parents = {parent.as_posix() for name in files for parent in PurePosixPath(name).parents}
    return sorted(name for name in parents if not (root / name).is_dir())


def _check_room(root: Path, in_the_way: list[str], record: _Record, force: bool) -> None:
    if "." in in_the_way:
        raise FileError(f"`{root}` is not a folder")
    package = Path(os.path.realpath(root / PACKAGE))
    if package.exists() and not package.is_relative_to(os.path.realpath(root)):
        raise FileError(
            f"`{root / PACKAGE}` leads to `{package}`, which others may use",
            hint="link the checkout that holds it, or remove the symbolic link",
        )
    for name in in_the_way:
        path, aside = root / name, root / f"{name}{ASIDE}"
        if os.path.lexists(aside) and not _is_same(path, aside):
            raise FileError(
                f"`{path}` must make way, but `{aside.name}` already holds an earlier one",
                hint="delete or rename the one that you no longer need",
            )
        # `make clean` may leave `build` as a link to nothing.
        if not (force or name.startswith(f"{PACKAGE}/") or not path.exists()):
            what = "has been edited" if name in record.files else "is there already"
            raise FileError(
                f"`{path}` {what}, so nothing was changed",
                hint=f"`--force` renames such files to `*{ASIDE}`, and `--undo` brings them back",
            )


def _is_same(path: Path, other: Path) -> bool:
    """As when `git checkout` has brought back a file that was set aside."""
    return (digest := _digest_of(path)) is not None and digest == _digest_of(other)


def undo(root: Path) -> Changes:
    """Take away what `link` made, unless it has been changed, and put back what made way."""
    if not os.path.lexists(root / RECORD):
        raise MissingFileError(f"`{root}` has not been linked: it has no `{RECORD}`")
    record, changes = _Record.read(root), Changes()
    with _changing(root):
        for name in record.files:
            if record.owns(root, name):
                (root / name).unlink()
                _forget_bytecode(root / name)
                changes.removed.append(name)
            elif name not in record.set_aside and os.path.lexists(root / name):
                changes.left.append(name)
        for name in sorted(record.folders, reverse=True):
            _remove_if_empty(root / name)
        for name in record.set_aside:
            path, aside = root / name, root / f"{name}{ASIDE}"
            if os.path.lexists(aside) and (not os.path.lexists(path) or _is_same(path, aside)):
                os.replace(aside, path)
                changes.restored.append(name)
            elif os.path.lexists(aside):
                changes.left += [name, f"{name}{ASIDE}"]
        (root / RECORD).unlink()
        if "." in record.folders:
            _remove_if_empty(root)
    return changes


def _forget_bytecode(source: Path) -> None:
    cache = source.parent / "__pycache__"
    for compiled in list(cache.glob(f"{source.stem}.*.pyc")):
        if b"caffelike." in compiled.read_bytes():
            compiled.unlink()
            _remove_if_empty(cache)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
