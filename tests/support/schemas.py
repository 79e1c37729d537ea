"""A stand-in for a schema registry, which makes unit tests quick, and messages written without one."""

import base64
import functools
import io
import json
import tempfile
import time
import urllib.parse
from pathlib import Path

import fastavro
import grpc_tools
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.type import date_pb2
from grpc_tools import protoc
from kafka.record.util import encode_varint

from mistakebound.encoding.encoder import Table
from mistakebound.rejection import Rejection
from mistakebound.settings import Settings
from perceptrond.errors import Unavailable
from perceptrond.messages.batch import Batch
from perceptrond.messages.decoder import Decoder
from perceptrond.settings import MessageSettings
from tests.support.json_server import JsonServer


class StandIn(JsonServer):
    def __init__(self, certificate=None):
        super().__init__(certificate)
        self.paths, self.login = {"/schemas/types": ["AVRO"]}, None

    def respond(self, request):
        path, given = urllib.parse.urlsplit(request.path).path, request.headers["Authorization"]
        if self.login and given != f"Basic {base64.b64encode(self.login).decode()}":
            return 401, {"message": f"Not {given}"}
        if path in self.paths:
            return 200, self.paths[path]
        return 404, {"error_code": 40403 if path.startswith("/schemas/ids/") else 404}

    def add(self, schema, kind="AVRO", imports=None):
        """Gives the prefix of that schema's messages. `imports` maps names to other schemas' prefixes."""
        number = len(self.paths)
        references = [
            {"name": name, "subject": f"team/{int.from_bytes(prefix)}", "version": 1}
            for name, prefix in (imports or {}).items()
        ]
        text = schema if isinstance(schema, str) else json.dumps(schema)
        entry = {"schema": text, "references": references} | ({} if kind == "AVRO" else {"schemaType": kind})
        self.paths[f"/schemas/ids/{number}"] = self.paths[f"/subjects/team%2F{number}/versions/1"] = entry
        return number.to_bytes(5)

    def decoder(self, envelope=None, **model):
        return Decoder(Settings(**model), MessageSettings(envelope, self.url))

    def decode(self, *payloads, headers=()):
        return decoded(self.decoder(), payloads, headers)


def decoded(decoder, payloads, headers=()):
    """Each message's record or rejection. Like the daemon, it offers the rest again while it must wait."""
    records, deadline = [], time.monotonic() + 60
    while len(records) < len(payloads):
        try:
            for block in decoder.blocks(Batch(payloads[len(records) :], headers=headers[len(records) :])):
                records += block.records() if isinstance(block, Table) else block
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    return records


def reasons(records):
    return [each.reason.value if isinstance(each, Rejection) else None for each in records]


def varint(number):
    written = bytearray()
    encode_varint(number, written.append)
    return bytes(written)


def encoded_headers(**headers):
    texts = (text for name, value in headers.items() for text in (name.encode(), value))
    return varint(len(headers)) + b"".join(varint(len(text)) + text for text in texts)


def avro_record(name="Row", /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def avro(schema, value):
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, value)
    return body.getvalue()


class Proto:
    """A compiled .proto file. Its items are its messages' classes."""

    def __init__(self, text, **imports):
        self.text, self.pool = text, descriptor_pool.DescriptorPool()
        with tempfile.TemporaryDirectory() as folder:
            for name, source in {"main": text, **imports}.items():
                Path(folder, f"{name}.proto").write_text(source)
            paths = [
                folder,
                Path(grpc_tools.__file__).with_name("_proto"),
                Path(date_pb2.__file__).parents[2],
            ]
            flags = [*(f"-I{path}" for path in paths), f"-o{folder}/set", "--include_imports"]
            assert protoc.main(["protoc", *flags, "main.proto"]) == 0
            for file in descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "set").read_bytes()).file:
                self.pool.AddSerializedFile(file.SerializeToString())

    def descriptor(self, name="main"):
        return base64.b64encode(self.pool.FindFileByName(f"{name}.proto").serialized_pb).decode()

    @functools.cache  # noqa: B019
    def __getitem__(self, name):
        return message_factory.GetMessageClass(self.pool.FindMessageTypeByName(name))


def protobuf(message, *indexes):
    path = b"".join(map(varint, (len(indexes), *indexes)))
    return path + message.SerializeToString()
