"""Compiles a registry's Protobuf schema. Each of its files is .proto text, or a descriptor in base64."""

import base64
import re
import subprocess
import sys
import tempfile
from pathlib import Path, PurePosixPath

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.type import date_pb2

from perceptrond.errors import Unavailable
from perceptrond.messages.schema import Schema

_ROOT = "__registered__.proto"
_BUILT_IN = [
    f"--proto_path={Path(__file__).with_name('protos')}",
    f"--proto_path=google/type={Path(date_pb2.__file__).parent}",
]
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*\s*")
_IMPORT = re.compile(r"[\w.+@ -]{1,200}(/[\w.+@ -]{1,200}){0,15}", re.ASCII)
# Confluent's Java client spells a map out as the message of its entries, with this option. protoc refuses it.
_MAP_ENTRY = re.compile(r"\boption\s+map_entry\s*=\s*true\s*;")
_SECONDS = 60


def compiled(schema: Schema) -> FileDescriptor:
    """Raises ValueError for a schema that does not compile."""
    try:
        with tempfile.TemporaryDirectory(prefix="perceptrond-") as folder:
            files = _run_protoc({**schema.references, _ROOT: schema.text}, Path(folder))
    except (OSError, subprocess.SubprocessError) as error:  # The machine's fault, and not the schema's.
        why = getattr(error, "strerror", None) or "protoc failed"
        raise Unavailable(
            f"A Protobuf schema could not be compiled ({why}), so learning waits. "
            "That needs grpcio-tools, and a temporary folder that can be written."
        ) from None
    pool = DescriptorPool()
    for file in files.file:
        pool.Add(file)
    return pool.FindFileByName(_ROOT)


def _run_protoc(texts: dict[str, str], folder: Path) -> FileDescriptorSet:
    sources, given, output = folder / "sources", folder / "given", folder / "output"
    sources.mkdir()
    descriptors = FileDescriptorSet()
    for name, text in texts.items():
        if _BASE64.fullmatch(text):
            descriptors.file.append(FileDescriptorProto.FromString(base64.b64decode(text)))
            descriptors.file[-1].name = name
        else:
            _write_source(sources, name, text)
    given.write_bytes(descriptors.SerializeToString())
    flags = [f"--proto_path={sources}", *_BUILT_IN, f"--descriptor_set_in={given}", "--include_imports"]
    command = [sys.executable, "-P", "-m", "grpc_tools.protoc", *flags, f"-o{output}", _ROOT]
    result = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=_SECONDS, start_new_session=True
    )
    faults = [line for line in result.stderr.splitlines() if ".proto" in line and "warning:" not in line]
    if result.returncode == 1 and faults and _ROOT in result.stderr:
        raise ValueError(faults[0].replace(f"{sources}/", "").removeprefix(f"{_ROOT}:"))
    result.check_returncode()
    return FileDescriptorSet.FromString(output.read_bytes())


def _write_source(sources: Path, name: str, text: str) -> None:
    if not _IMPORT.fullmatch(name) or ".." in PurePosixPath(name).parts:
        raise ValueError(f"the name of the import {name} is not a plain relative path")
    try:
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        (sources / name).write_text(_MAP_ENTRY.sub("", text), encoding="utf-8")
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise ValueError(f"the import {name} is both a file and a folder") from None
