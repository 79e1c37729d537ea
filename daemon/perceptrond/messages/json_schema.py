"""JSON under a JSON Schema. It is not validated: the schema only says where Connect's logical types are."""

from typing import Any

import msgspec

from perceptrond.messages import connect
from perceptrond.messages.json import parse
from perceptrond.messages.plain import Convert
from perceptrond.messages.schema import Reader, Schema


class JsonSchemaReader(Reader):
    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self._root = msgspec.json.decode(schema.text)
        self._referred: dict[str, Convert | None] = {}
        self._convert = self._converter(self._root)

    def read(self, body: bytes) -> Any:
        return self._convert(parse(body)) if self._convert else parse(body)

    def _converter(self, schema: Any) -> Convert | None:
        if type(schema) is not dict:
            return None
        if convert := connect.logical_type(schema.get("title"), schema.get("connect.parameters")):
            return convert
        match schema:
            case {"$ref": str(pointer)} if pointer.startswith("#/"):
                return self._referred_to(pointer)
            case {"oneOf": [{"type": "null"}, optional]} | {"oneOf": [optional, {"type": "null"}]}:
                return self._converter(optional)
            case {"properties": dict(fields)}:
                return connect.of_fields({name: self._converter(field) for name, field in fields.items()})
            case {"items": items}:
                return connect.of_items(self._converter(items))
        return connect.of_values(self._converter(schema.get("additionalProperties")))

    def _referred_to(self, pointer: str) -> Convert | None:
        if pointer not in self._referred:
            self._referred[pointer] = None  # Ends a cycle.
            schema = self._root
            for key in pointer.split("/")[1:]:
                schema = schema.get(key) if type(schema) is dict else None
            self._referred[pointer] = self._converter(schema)
        return self._referred[pointer]
