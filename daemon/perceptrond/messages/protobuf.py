"""Protobuf, read with classes made from the writer's schema."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from perceptrond.messages import plain
from perceptrond.messages.headers import varint
from perceptrond.messages.plain import NANOS, Convert
from perceptrond.messages.protoc import compiled
from perceptrond.messages.schema import MAX_LEVELS, Reader, Schema, checked_symbols, too_deep

# From a field's value, and the level that it is at, to a plain value.
Read = Callable[[Any, int], Any]


def _of_decimal(decimal: Any) -> int | float:
    return plain.of_decimal(decimal.value, decimal.scale)


_WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String")
_SINGLE_VALUES: dict[str, Convert] = {
    **dict.fromkeys((f"google.protobuf.{kind}Value" for kind in _WRAPPED), attrgetter("value")),
    "google.protobuf.BytesValue": lambda wrapper: plain.of_bytes(wrapper.value),
    "google.protobuf.Timestamp": lambda time: plain.of_instant(time.seconds * NANOS + time.nanos, NANOS),
    "google.protobuf.Duration": lambda span: span.seconds + span.nanos / NANOS,
    "google.type.Date": lambda date: f"{date.year:04}-{date.month:02}-{date.day:02}",
    "google.type.TimeOfDay": lambda time: (
        3600 * time.hours + 60 * time.minutes + time.seconds + time.nanos / NANOS
    ),
    "google.type.Decimal": attrgetter("value"),
    "google.type.Money": lambda money: {
        "currency_code": money.currency_code,
        "amount": (money.units * NANOS + money.nanos) / NANOS,
    },
    "confluent.type.Decimal": _of_decimal,
}
# Protobuf's own form of JSON. At most one field of each is set.
_JSON_TYPES = ("google.protobuf.Struct", "google.protobuf.ListValue", "google.protobuf.Value")
_UNCOUNTED_FIELDS = 1 << 22  # The parser takes at most 16 bytes for each.
_LENGTH_DELIMITED, _GROUP = 2, 3


class ProtobufReader(Reader):
    def __init__(self, schema: Schema) -> None:
        super().__init__()
        file = compiled(schema)
        self._types: list[Descriptor] = list(file.message_types_by_name.values())
        self._reads: dict[Descriptor, Read] = {}
        self._parsers: dict[Descriptor, Convert] = {}
        self._widest = 1
        self._latest: Any = None
        for descriptor in _with_nested(self._types):
            self._parsers[descriptor] = GetMessageClass(descriptor).FromString
            self._read_of_message(descriptor)

    def read(self, body: bytes) -> Any:
        descriptor, start = self._indexed(body)
        if len(body) * self._widest > _UNCOUNTED_FIELDS:
            self._count_unparsed(descriptor, _wire_fields(body[start:]), 1)
            self.values = 0
        self._latest = self._parsers[descriptor](body[start:])
        return self._reads[descriptor](self._latest, 1)

    def may_be_unset(self, path: list[str]) -> bool:
        value = self._latest
        for name in path:
            field = value.DESCRIPTOR.fields_by_name.get(name) if isinstance(value, Message) else None
            if field is None or field.is_repeated:
                return False
            value = getattr(value, name)
        return not (field is None or field.has_presence or value)

    def _indexed(self, body: bytes) -> tuple[Descriptor, int]:
        """A body begins with the path to its type among those of the file. Returns that, and its length."""
        if body[:1] == b"\0":
            return self._types[0], 1
        count, at = varint(body, 0)
        if not 0 < count <= MAX_LEVELS:
            raise ValueError("it does not begin with message indexes")
        types = self._types
        for _ in range(count):
            index, at = varint(body, at)
            if 0 <= index < len(types) and types[index].GetOptions().map_entry:
                # No one sends a map's entry, so this producer counts only the types that the text shows.
                types = [each for each in types if not each.GetOptions().map_entry]
            if not 0 <= index < len(types):
                raise ValueError(f"the schema has no message with the index {index}")
            descriptor, types = types[index], list(types[index].nested_types)
        return descriptor, at

    def _count_unparsed(self, descriptor: Descriptor, fields: UnknownFieldSet, level: int) -> None:
        """The parser makes room for every field of a message, even for one that is two bytes long."""
        if level > 3 * MAX_LEVELS:  # A level of a Struct is three messages.
            raise too_deep()
        self.count(len(descriptor.fields) or 1)
        known = (*descriptor.fields, *descriptor.file.pool.FindAllExtensions(descriptor))
        inner = {field.number: field.message_type for field in known if field.message_type}
        for field in fields if inner else ():
            if field.field_number in inner and field.wire_type in (_LENGTH_DELIMITED, _GROUP):
                content = field.data if field.wire_type == _GROUP else _wire_fields(field.data)
                self._count_unparsed(inner[field.field_number], content, level + 1)

    def _read_of_message(self, descriptor: Descriptor) -> Read:
        if descriptor in self._reads:
            return self._reads[descriptor]
        self._widest = max(self._widest, len(descriptor.fields))
        if convert := _SINGLE_VALUES.get(descriptor.full_name) or _variable_scale(descriptor):
            return self._reads.setdefault(descriptor, lambda message, _: convert(message))
        as_they_are: list[str] = []
        # Each other field's name, whether it is missing unless it is set, and what makes it plain.
        plan: list[tuple[str, bool, Read | None]] = []
        width, is_json = len(descriptor.fields) or 1, descriptor.full_name in _JSON_TYPES
        deeper = int(not is_json)

        def read(message: Any, level: int) -> Any:
            if level > MAX_LEVELS:
                raise too_deep()
            self.count(1 if is_json else width)
            record = {}
            for name in as_they_are:
                record[name] = getattr(message, name)
            for name, optional, read_field in plan:
                if not optional or message.HasField(name):
                    value = getattr(message, name)
                    record[name] = read_field(value, level + deeper) if read_field else value
            return next(iter(record.values()), None) if is_json else record

        self._reads[descriptor] = read  # Before its fields, which may be of this very type.
        for field in descriptor.fields:
            optional = field.has_presence and (not field.has_default_value or bool(field.containing_oneof))
            if (read_field := self._read_of_field(field)) or optional:
                plan.append((field.name, optional, read_field))
            else:
                as_they_are.append(field.name)
        return read

    def _read_of_field(self, field: FieldDescriptor) -> Read | None:
        read, entry = self._read_of_value(field), field.message_type
        if not field.is_repeated:
            return read
        if entry and entry.name.endswith("Entry") and list(entry.fields_by_name) == ["key", "value"]:
            return self._read_of_map(entry)

        def read_list(items: Any, level: int) -> list[Any]:
            self.count(len(items))
            return [read(item, level + 1) for item in items] if read else list(items)

        return read_list

    def _read_of_map(self, entry: Descriptor) -> Read:
        read, is_map = self._read_of_value(entry.fields_by_name["value"]), entry.GetOptions().map_entry

        def read_map(entries: Any, level: int) -> dict[str, Any]:
            self.count(len(entries))
            # A map's own order differs from one process to the next.
            pairs = sorted(entries.items()) if is_map else map(attrgetter("key", "value"), entries)
            return {_key_text(key): read(value, level + 1) if read else value for key, value in pairs}

        return read_map

    def _read_of_value(self, field: FieldDescriptor) -> Read | None:
        if field.message_type:
            return self._read_of_message(field.message_type)
        if field.type == FieldDescriptor.TYPE_BYTES:
            return lambda data, _: plain.of_bytes(data)
        if not (enum := field.enum_type):
            return None
        if enum.full_name == "google.protobuf.NullValue":
            return lambda *_: None
        values = list(enum.values)[::-1]  # Of two names for one number, the first counts.
        names = checked_symbols([value.name for value in values])
        symbols = dict(zip((value.number for value in values), names, strict=True))
        return lambda number, _: symbols.get(number) or f"#{number}"


def _variable_scale(descriptor: Descriptor) -> Convert | None:
    """Connect's converter nests Debezium's decimal in the row's message, and may number its copies."""
    kinds = {field.name: field.type for field in descriptor.fields}
    fits = kinds == {"scale": FieldDescriptor.TYPE_INT32, "value": FieldDescriptor.TYPE_BYTES}
    return _of_decimal if fits and "VariableScaleDecimal" in descriptor.name else None


def _with_nested(types: list[Descriptor]) -> Iterator[Descriptor]:
    for descriptor in types:
        yield descriptor
        yield from _with_nested(list(descriptor.nested_types))


def _wire_fields(data: bytes) -> UnknownFieldSet:
    return UnknownFieldSet(Empty.FromString(data))


def _key_text(key: object) -> str:
    return str(key).lower() if type(key) is bool else str(key)
