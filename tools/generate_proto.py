"""Regenerate caffelike/proto/ from proto/caffelike.proto, or with --check fail if it is stale."""

import json
import re
import sys
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2
from grpc_tools import protoc

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "caffelike" / "proto"
COMMENTS = PACKAGE / "comments.json"

# protoc pins the runtime to its own version or later, though the code runs on protobuf 5.
VERSION_GATE = re.compile(
    r"^from google\.protobuf import runtime_version.*?\n"
    r"|^_runtime_version\.Validate.*?^\)\n"
    r"|^# Protobuf Python Version.*?\n",
    re.MULTILINE | re.DOTALL,
)


def run_protoc(*outputs: str) -> None:
    # The virtual folder gives the module its real import path, which pickling messages needs.
    source = [f"-Icaffelike/proto={ROOT / 'proto'}", "caffelike/proto/caffelike.proto"]
    if protoc.main(["protoc", *outputs, *source]):
        raise SystemExit("protoc failed")


def compiled() -> descriptor_pb2.FileDescriptorProto:
    """The schema as it is written, with its comments."""
    with tempfile.TemporaryDirectory() as folder:
        run_protoc(f"--descriptor_set_out={folder}/schema", "--include_source_info")
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "schema").read_bytes())
    return files.file[0]


def comments_of(file: descriptor_pb2.FileDescriptorProto) -> dict[str, str]:
    """By names such as `BlobShape` and `BlobShape.dim`."""
    above = {tuple(at.path): at.leading_comments for at in file.source_code_info.location}
    found = {}
    for i, message in enumerate(file.message_type):
        path = (file.MESSAGE_TYPE_FIELD_NUMBER, i)
        found[message.name] = above[path]
        for j, field in enumerate(message.field):
            found[f"{message.name}.{field.name}"] = above[(*path, message.FIELD_FIELD_NUMBER, j)]
    return {name: " ".join(text.split()) for name, text in found.items() if text}


def generate() -> None:
    run_protoc(f"--python_out={ROOT}", f"--pyi_out={ROOT}")
    module = PACKAGE / "caffelike_pb2.py"
    module.write_text(VERSION_GATE.sub("", module.read_text()))
    COMMENTS.write_text(json.dumps(comments_of(compiled()), indent=0) + "\n")


def is_stale() -> bool:
    """Compare schemas, not text, so that another protoc version is no false alarm."""
    from caffelike.proto import pb

    wanted = compiled()
    if json.loads(COMMENTS.read_text()) != comments_of(wanted):
        return True
    wanted.ClearField("source_code_info")
    for message in wanted.message_type:
        for field in message.field:
            field.ClearField("json_name")
    return bool(wanted != type(wanted).FromString(pb.DESCRIPTOR.serialized_pb))


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        generate()
    elif is_stale():
        raise SystemExit("caffelike/proto/ is stale: run `make proto`")
