"""Tables of the schema's fields, with a record of where each is shown."""

import re
from collections.abc import Collection, Iterable

from generate_proto import compiled
from google.protobuf import descriptor_pb2
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from caffelike.layers.registry import layer_types
from caffelike.proto import pb
from caffelike.proto.comments import comment_on
from references import anchor_of, cell, table

Written = descriptor_pb2.FieldDescriptorProto
MESSAGES = pb.DESCRIPTOR.message_types_by_name
BLOCKS = {
    field.name: field.message_type
    for field in pb.LayerParameter.DESCRIPTOR.fields
    if field.name.endswith("_param")
}
FIRST_NEW_FIELD = 20000


class Schema:
    """The fields as proto/caffelike.proto has them, with their comments and written defaults."""

    def __init__(self) -> None:
        self.page = ""  # the one that is being written
        self._fields = {message.name: message.field for message in compiled().message_type}
        self._places: dict[str, str] = {}
        self._shown: set[tuple[str, str]] = set()

    def section(self, message: Descriptor, heading: str, only: Collection[str] = ()) -> list[str]:
        summary = cell(comment_on(message))
        return [heading, *filter(None, [summary]), self.table(message, heading, only)]

    def table(self, message: Descriptor, anchor: str, only: Collection[str] = ()) -> str:
        """Links to other messages are left open, for `resolve`."""
        self._places.setdefault(message.name, f"{self.page}#{anchor_of(anchor)}")
        rows = []
        for written in self._fields[message.name]:
            if not only or written.name in only:
                self._shown.add((message.name, written.name))
                name = f"`{written.name}`" + r" \*" * (written.number >= FIRST_NEW_FIELD)
                default = "required" if written.label == written.LABEL_REQUIRED else ""
                default = f"`{written.default_value}`" if written.default_value else default
                meaning = _meaning(message.fields_by_name[written.name])
                rows.append([name, _type_of(written, message), default, meaning])
        return table(["Field", "Type", "Default", "Meaning"], rows)

    def is_shown(self, message: Descriptor) -> bool:
        return message.name in self._places

    def resolve(self, text: str, page: str) -> str:
        """Point the open links at their messages, once all pages are written."""
        return re.sub(
            r"\(message:(\w+)\)", lambda at: f"({self._places[at[1]].removeprefix(page)})", text
        )

    def gaps(self) -> Iterable[str]:
        for name, message in MESSAGES.items():
            for field in message.fields:
                if (name, field.name) not in self._shown:
                    yield f"the field {name}.{field.name} is on no page"
                elif not _meaning(field):
                    yield f"the field {name}.{field.name} has no comment"


def _meaning(field: FieldDescriptor) -> str:
    """A block of settings that has no comment is told by the layers that read it."""
    readers = sorted(kind.name for kind in layer_types().values() if field.name in kind.cls.blocks)
    return cell(comment_on(field) or f"The settings of {', '.join(readers)}." * bool(readers))


def _type_of(written: Written, message: Descriptor) -> str:
    field = message.fields_by_name[written.name]
    if field.message_type:
        kind = f"[{field.message_type.name}](message:{field.message_type.name})"
    elif field.enum_type:
        kind = ", ".join(f"`{value.name}`" for value in field.enum_type.values)
    else:
        kind = Written.Type.Name(written.type).removeprefix("TYPE_").lower()
    return f"list of {kind}" if written.label == written.LABEL_REPEATED else kind


def reachable(messages: Iterable[Descriptor]) -> dict[str, Descriptor]:
    """The messages inside these, at any depth."""
    inner = [field.message_type for m in messages for field in m.fields if field.message_type]
    return {message.name: message for message in inner} | (reachable(inner) if inner else {})
