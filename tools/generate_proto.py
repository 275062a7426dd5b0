"""Regenerate caffelike/proto/ from proto/caffelike.proto, or with --check fail if it is stale."""

import re
import sys
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2
from grpc_tools import protoc

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "caffelike" / "proto"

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


def generate() -> None:
    run_protoc(f"--python_out={ROOT}", f"--pyi_out={ROOT}")
    module = PACKAGE / "caffelike_pb2.py"
    module.write_text(VERSION_GATE.sub("", module.read_text()))


def is_stale() -> bool:
    """Compare schemas, not text, so that another protoc version is no false alarm."""
    from caffelike.proto import pb

    with tempfile.TemporaryDirectory() as folder:
        run_protoc(f"--descriptor_set_out={folder}/schema")
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "schema").read_bytes())
    wanted = files.file[0]
    for message in wanted.message_type:
        for field in message.field:
            field.ClearField("json_name")
    return bool(wanted != type(wanted).FromString(pb.DESCRIPTOR.serialized_pb))


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        generate()
    elif is_stale():
        raise SystemExit("caffelike/proto/ is stale: run `make proto`")
