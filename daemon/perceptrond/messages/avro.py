"""Avro, read by fastavro with the writer's schema.

fastavro obeys any count and any depth that a message states. So it is given the schema rewritten: unrolled
to the greatest depth allowed, with hooks that count values and make them plain.
"""

import struct
import uuid
from io import BytesIO
from operator import itemgetter
from typing import Any, NoReturn

import fastavro
import msgspec
from fastavro.read import LOGICAL_READERS

from perceptrond.messages import connect, plain
from perceptrond.messages.plain import MICROS, MILLIS, NANOS, Convert
from perceptrond.messages.schema import MAX_LEVELS, Reader, Schema, checked_symbols, too_deep

_PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
_NAMED = ("record", "error", "enum", "fixed")
_OF_INTEGERS = {
    "date": plain.of_date,
    "time-millis": plain.seconds(MILLIS),
    "time-micros": plain.seconds(MICROS),
    **{
        f"{zone}timestamp-{unit}": plain.instants(per_second)
        for zone in ("", "local-")
        for unit, per_second in {"millis": MILLIS, "micros": MICROS, "nanos": NANOS}.items()
    },
}
_HOOK = "perceptrond"


def _call_hook(value: Any, schema: Any, _: Any) -> Any:
    return schema[_HOOK](value)


LOGICAL_READERS.update(
    {f"{kind}-{_HOOK}": _call_hook for kind in ("null", "int", "long", "bytes", "fixed", "record")}
)


class AvroReader(Reader):
    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self._definitions: dict[str, tuple[dict[str, Any], str]] = {}  # Each with its namespace.
        self._rewritten: dict[tuple[str, int], str] = {}
        *imported, root = map(msgspec.json.decode, [*schema.references.values(), schema.text])
        for each in (*reversed(imported), root):  # Of two imports that define a name, the first counts.
            self._define(each, "")
        top = self._rewrite(root, "", 1)
        # Only a record is parsed once for all, and a topic of several kinds of event has a union at the top.
        if type(top) is not dict or top["type"] != "record":
            wrapper = {"type": "record", "name": "Message", "fields": [{"name": "value", "type": top}]}
            top = _hooked(wrapper, itemgetter("value"))
        self._schema = fastavro.parse_schema(top)

    def read(self, body: bytes) -> Any:
        stream = BytesIO(body)
        value = fastavro.schemaless_reader(stream, self._schema, None)
        if stream.tell() < len(body):
            raise ValueError(f"{len(body) - stream.tell():,} bytes are left over")
        return value

    def _define(self, schema: Any, namespace: str) -> None:
        if type(schema) is list:
            for branch in schema:
                self._define(branch, namespace)
        elif type(schema) is dict:
            if schema["type"] in _NAMED:
                name = _full_name(schema["name"], schema.get("namespace", namespace))
                namespace = name.rpartition(".")[0]
                self._definitions[name] = schema, namespace
            inner = [field["type"] for field in schema.get("fields", ())] if schema["type"] in _NAMED else []
            self._define([*inner, schema["type"], schema.get("items"), schema.get("values")], namespace)

    def _rewrite(self, schema: Any, namespace: str, level: int) -> Any:
        if type(schema) is list:
            return [self._rewrite(branch, namespace, level) for branch in schema]
        if type(schema) is str:
            if schema not in _PRIMITIVES:
                name = _full_name(schema, namespace)
                return self._named(name if name in self._definitions else schema, level)
            schema = {"type": schema}
        kind = schema["type"]
        if kind in _PRIMITIVES:
            return _hooked({"type": kind}, convert) if (convert := _converter(schema)) else kind
        if kind in _NAMED:
            return self._named(_full_name(schema["name"], schema.get("namespace", namespace)), level)
        if kind not in ("array", "map"):
            return self._rewrite(kind, namespace, level)
        if level > MAX_LEVELS:
            return _TOO_DEEP
        key = "items" if kind == "array" else "values"
        inner = self._rewrite(schema[key], namespace, level + 1)
        if inner == "null":  # It takes no bytes, so the body's length does not bound their number.
            inner = _hooked({"type": "null"}, self._counting(1, None))
        return {"type": kind, key: inner}

    def _named(self, name: str, level: int) -> Any:
        """The type's own copy for this level: its definition the first time, and then its name."""
        if name not in self._definitions:
            raise ValueError(f"the type {name} is not defined")
        schema, namespace = self._definitions[name]
        kind = schema["type"]
        if level > MAX_LEVELS and kind in ("record", "error"):
            return _TOO_DEEP
        if (name, level) in self._rewritten:
            return self._rewritten[name, level]
        copy = self._rewritten[name, level] = f"Type{len(self._rewritten)}"
        if kind == "enum":
            return {"type": kind, "name": copy, "symbols": checked_symbols(schema["symbols"])}
        if kind == "fixed":
            fixed = {"type": kind, "name": copy, "size": int(schema["size"])}
            return _hooked(fixed, self._counting(1, _converter(schema)))
        fields = [
            {"name": str(field["name"]), "type": self._rewrite(field["type"], namespace, level + 1)}
            for field in schema["fields"]
        ]
        record = {"type": "record", "name": copy, "fields": fields}
        return _hooked(record, self._counting(len(fields) or 1, _converter(schema)))

    def _counting(self, values: int, convert: Convert | None) -> Convert:
        def hook(value: Any) -> Any:
            self.count(values)
            return convert(value) if convert else value

        return hook


def _full_name(name: str, namespace: str | None) -> str:
    return name if "." in name or not namespace else f"{namespace}.{name}"


def _hooked(schema: dict[str, Any], hook: Convert) -> dict[str, Any]:
    return {**schema, "logicalType": _HOOK, _HOOK: hook}


def _converter(schema: dict[str, Any]) -> Convert | None:
    """A logical type that is unknown, or on the wrong type, is ignored, as Avro's specification asks."""
    kind, logical = schema["type"], str(schema.get("logicalType"))
    of_connect = connect.logical_type(schema.get("connect.name"), schema.get("connect.parameters"))
    if kind in ("int", "long"):
        return _OF_INTEGERS.get(logical, of_connect)
    if kind not in ("bytes", "fixed"):
        return of_connect if kind == "record" else None
    match logical, schema.get("size"):
        case "decimal", _:
            scale = int(schema.get("scale", 0))
            return lambda unscaled: plain.of_decimal(unscaled, scale)
        case "big-decimal", None:
            return _big_decimal
        case "uuid", 16:
            return lambda data: str(uuid.UUID(bytes=data))
        case "duration", 12:
            return _duration
    return (lambda data: of_connect(plain.of_bytes(data))) if of_connect else plain.of_bytes


def _big_decimal(data: bytes) -> int | float:
    """Its bytes are Avro themselves: the digits, and then the scale."""
    stream = BytesIO(data)
    parts: list[Any] = [fastavro.schemaless_reader(stream, kind, None) for kind in ("bytes", "int")]
    return plain.of_decimal(*parts)


def _duration(data: bytes) -> float:
    months, days, milliseconds = struct.unpack("<3I", data)
    return (30 * months + days) * 86_400 + milliseconds / MILLIS


def _refuse_depth(_: None) -> NoReturn:
    raise too_deep()


_TOO_DEEP = _hooked({"type": "null"}, _refuse_depth)
