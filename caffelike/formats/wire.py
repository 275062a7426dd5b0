"""Just enough of protobuf's wire format to move large arrays without touching each number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
MAX_MESSAGE_BYTES = 2**31 - 1

Chunk = bytes | memoryview


class Malformed(ValueError):
    """The bytes are not the message that was expected."""


class Truncated(Malformed):
    """The bytes end inside a field. `content` is what there is of it."""

    def __init__(self, number: int, content: memoryview, missing: int) -> None:
        super().__init__(f"at least {missing:,} more bytes should follow")
        self.number, self.content = number, content


def read_varint(buffer: memoryview, position: int) -> tuple[int, int]:
    """The number, and the position after it."""
    value = 0
    for place, byte in enumerate(buffer[position : position + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, position + place + 1
    if position + 10 > len(buffer):
        raise Truncated(0, buffer[:0], 1)
    raise Malformed("a number is too long")


def fields(buffer: memoryview) -> Iterator[tuple[int, int, memoryview]]:
    """Each field's number, wire type and content."""
    position = 0
    while position < len(buffer):
        tag, position = read_varint(buffer, position)
        number, kind = tag >> 3, tag & 7
        if number == 0 or kind not in (VARINT, FIXED64, DELIMITED, FIXED32):
            raise Malformed("it is not in protobuf's binary format")
        if kind == DELIMITED:
            size, position = read_varint(buffer, position)
        elif kind == VARINT:
            size = read_varint(buffer, position)[1] - position
        else:
            size = 8 if kind == FIXED64 else 4
        content = buffer[position : position + size]
        if len(content) < size:
            raise Truncated(number, content, size - len(content))
        yield number, kind, content
        position += size


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def delimited(number: int, content: Sequence[Chunk]) -> list[Chunk]:
    """A field around the chunks, which are not copied."""
    return [_varint(number << 3 | DELIMITED) + _varint(sum(map(len, content))), *content]
