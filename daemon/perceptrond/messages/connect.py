"""Kafka Connect's logical types, and Debezium's. Each of Connect's converters names them in its own way."""

import base64
from typing import Any

from mistakebound.rejection import MAX_DEPTH, Reason, Rejection, quoted
from perceptrond.messages import plain
from perceptrond.messages.plain import MICROS, MILLIS, NANOS, Convert

CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium."
_OF_INTEGERS = {
    CONNECT + "Date": plain.of_date,
    CONNECT + "Time": plain.seconds(MILLIS),
    CONNECT + "Timestamp": plain.instants(MILLIS),
    DEBEZIUM + "time.Date": plain.of_date,
    DEBEZIUM + "time.Time": plain.seconds(MILLIS),
    DEBEZIUM + "time.MicroTime": plain.seconds(MICROS),
    DEBEZIUM + "time.NanoTime": plain.seconds(NANOS),
    DEBEZIUM + "time.MicroDuration": plain.seconds(MICROS),
    DEBEZIUM + "time.NanoDuration": plain.seconds(NANOS),
    DEBEZIUM + "time.Timestamp": plain.instants(MILLIS),
    DEBEZIUM + "time.MicroTimestamp": plain.instants(MICROS),
    DEBEZIUM + "time.NanoTimestamp": plain.instants(NANOS),
}


def logical_type(name: object, parameters: Any) -> Convert | None:
    """What reads that type's JSON form. It leaves any other form alone, such as a decimal as a number."""
    if name == CONNECT + "Decimal":
        scale = parameters.get("scale") if type(parameters) is dict else None
        return lambda value: _decimal(value, scale) if type(value) is str else value
    if name == DEBEZIUM + "data.VariableScaleDecimal":
        return lambda value: (
            _decimal(value.get("value"), value.get("scale")) if type(value) is dict else value
        )
    if type(name) is str and (convert := _OF_INTEGERS.get(name)):
        return lambda value: convert(value) if type(value) is int else value
    return None


def _decimal(text: Any, scale: Any) -> int | float:
    try:
        return plain.of_decimal(base64.b64decode(text, validate=True), int(scale))
    except (TypeError, ValueError, OverflowError):
        cause = f"{quoted(text)} is not a decimal in base64, of scale {quoted(scale)} and up to 1,000 digits"
        raise Rejection(Reason.BAD_VALUE, cause) from None


def of_fields(converters: dict[str, Convert | None]) -> Convert | None:
    """What converts an object's fields. None stands for nothing to convert, here and below."""
    needed = {name: convert for name, convert in converters.items() if convert}

    def convert(record: Any) -> Any:
        if type(record) is not dict:
            return record
        converted = dict(record)
        for name in filter(needed.__contains__, record):
            try:
                converted[name] = needed[name](record[name])
            except Rejection as rejection:
                raise Rejection(
                    rejection.reason, f"in field {quoted(name)}, {rejection}", field=name
                ) from None
        return converted

    return convert if needed else None


def of_items(convert: Convert | None) -> Convert | None:
    return convert and (lambda items: list(map(convert, items)) if type(items) is list else items)


def of_values(convert: Convert | None) -> Convert | None:
    return convert and (
        lambda pairs: {key: convert(value) for key, value in pairs.items()} if type(pairs) is dict else pairs
    )


class _Envelopes:
    """Opens what the JSON converter writes: {"schema": …, "payload": …}. Any thread may use it."""

    def __init__(self) -> None:
        self._latest: tuple[object, Convert | None] = (None, None)

    def payload_of(self, envelope: dict[str, Any]) -> Any:
        schema, convert = self._latest
        if not _same(envelope["schema"], schema):
            convert = _converter(envelope["schema"], 0)
            self._latest = envelope["schema"], convert
        return convert(envelope["payload"]) if convert else envelope["payload"]


payload_of = _Envelopes().payload_of


def _same(schema: object, other: object) -> bool:
    try:
        return schema == other
    except RecursionError:
        return False


def _converter(schema: Any, depth: int) -> Convert | None:
    if type(schema) is not dict or depth > MAX_DEPTH + 1:
        return None
    if convert := logical_type(schema.get("name"), schema.get("parameters")):
        return convert
    match schema:
        case {"type": "struct", "fields": list(fields)}:
            named = (field for field in fields if type(field) is dict and type(field.get("field")) is str)
            return of_fields({field["field"]: _converter(field, depth + 1) for field in named})
        case {"type": "array", "items": items}:
            return of_items(_converter(items, depth + 1))
        case {"type": "map", "values": values}:
            return of_values(_converter(values, depth + 1))
    return None
