"""Where in the nest of blocks and groups the expansion stands, and what names mean there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from caffelike.config.expansion.blobs import Blob, Blobs
from caffelike.config.expansion.definitions import Definition, Entry, Namespace
from caffelike.config.expansion.imports import library_blocks
from caffelike.config.expansion.scope import Scope
from caffelike.config.expansion.values import BlobName
from caffelike.config.tree import Field, Scalar
from caffelike.diagnostics import ConfigError, Span, did_you_mean, shown


@dataclass(eq=False)
class Frame:
    """The net itself, or one use of a block or group.

    `previous` are the tops of the layer before, and `rounds` the product of the repeats around.
    """

    namespace: Namespace
    scope: Scope
    path: str = ""
    outer: Frame | None = None
    entry: Entry | None = None
    block: Definition | None = None
    depth: int = 0
    first_input: Blob | None = None
    inputs: dict[str, Blob] = field(default_factory=dict)
    previous: list[Blob] = field(default_factory=list)
    rules: list[Field] = field(default_factory=list)
    frozen: Span | None = None  # where it says so
    rounds: int = 1

    def outwards(self) -> Iterator[Frame]:
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame.outer

    def _in_sight(self) -> Iterator[Frame]:
        """A group sees the blobs around it, and a block only its own."""
        for frame in self.outwards():
            yield frame
            if frame.block is not None:
                return

    def full_name(self, name: str) -> str:
        return f"{self.path}.{name}" if self.path and name else self.path or name

    def blob(self, name: Scalar, blobs: Blobs) -> Blob | None:
        if isinstance(name, BlobName):
            return blobs.by_name.get(name.text)
        for frame in self._in_sight():
            if blob := frame.inputs.get(name.text) or blobs.by_name.get(frame.full_name(name.text)):
                return blob
        return None

    def unknown_blob(self, name: Scalar, blobs: Blobs) -> ConfigError:
        frames = list(self._in_sight())
        known = [name for frame in frames for name in frame.inputs]
        for start in (f"{frame.path}." if frame.path else "" for frame in frames):
            known += [full[len(start) :] for full in blobs.by_name if full.startswith(start)]
        hint = did_you_mean(name.text, known[-2000:])
        if any(frame.blob(name, blobs) for frame in self.outwards()):
            hint = "a block sees only its own blobs: list this one under `input`, and pass it in"
        message = f"no layer before this one writes the blob {shown(name.text)}"
        return ConfigError(message, code="unknown-blob", at=name.span, hint=hint)

    def definition(self, name: Scalar) -> Definition:
        """A name that came as an argument means the block that its own file knows."""
        spaces = [self.namespace]
        if name.span.home:
            spaces = [frame.namespace for frame in self.outwards()]
            spaces = [space for space in spaces if space.source is name.span.home] or spaces
        found = next((space.blocks[name.text] for space in spaces if name.text in space.blocks), [])
        if len(found) == 1:
            return found[0]
        if not found:
            raise _unknown_block(name.text, spaces[0], name.span)
        files = " and ".join(f"`{block.span.source.name}`" for block in found[:2])
        message = f"both {files} define the block {shown(name.text)}"
        raise ConfigError(message, code="duplicate-name", at=name.span, hint="rename one of them")


def _unknown_block(name: str, namespace: Namespace, at: Span) -> ConfigError:
    hint = did_you_mean(name, namespace.blocks)
    if file := library_blocks().get(name):
        hint = f"the library has it: add `{file}` to `import`"
    if not hint and name[:1].isupper():
        hint = "a layer is named by `type`, and a block by `use`"
    hint = hint or f"the blocks here are {', '.join(list(namespace.blocks)[:30]) or 'none'}"
    return ConfigError(f"there is no block {shown(name)}", code="unknown-block", at=at, hint=hint)
