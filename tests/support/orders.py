"""The same made-up orders in every format that a topic may carry."""

import base64
import functools
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from tests.support.schemas import Proto, avro_record

KINDS = ["WEB", "SHOP", "PHONE"]
BUYER = avro_record("Buyer", age="int", town="string")
AVRO = avro_record(
    "Order",
    id="string",
    amount={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    items="long",
    risk=["null", "double"],
    kind={"type": "enum", "name": "Kind", "symbols": KINDS},
    at={"type": "long", "logicalType": "timestamp-millis"},
    buyer=BUYER,
    label=["null", "boolean"],
)
BUYER_PROTO = 'syntax = "proto3"; message Buyer { int32 age = 1; string town = 2; }'
PROTO = """
syntax = "proto3";
import "buyer.proto";
import "google/protobuf/timestamp.proto";
message Verdict { string id = 1; bool label = 2; }
message Order {
  enum Kind { WEB = 0; SHOP = 1; PHONE = 2; }
  string id = 1;
  double amount = 2;
  int64 items = 3;
  optional double risk = 4;
  Kind kind = 5;
  google.protobuf.Timestamp at = 6;
  Buyer buyer = 7;
  optional bool label = 8;
}
"""
JSON_SCHEMA = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Order", "type": "object"}
CONNECT = {
    "type": "struct",
    "fields": [
        {"field": "id", "type": "string"},
        {
            "field": "amount",
            "type": "bytes",
            "name": "org.apache.kafka.connect.data.Decimal",
            "parameters": {"scale": "2"},
        },
        {"field": "at", "type": "int64", "name": "org.apache.kafka.connect.data.Timestamp"},
    ],
}
CONNECT_EVENT = {"type": "struct", "fields": [CONNECT | {"field": "before"}, CONNECT | {"field": "after"}]}
AVRO_EVENT = avro_record(
    "Envelope",
    before=["null", AVRO],
    after=["null", "Order"],
    source=avro_record("Source", lsn="long"),
    op="string",
)
_START = datetime(2024, 3, 1)


def orders(count):
    """As JSON has them. Zeros, empty texts and gaps are common, since formats differ over those."""
    draw, made = random.Random(16), []
    for number in range(count):
        cents, kind = draw.randrange(-500, 12_000), draw.choice(KINDS)
        made.append(
            {
                "id": f"o{number}",
                "amount": cents / 100,
                "items": draw.randrange(3),
                "risk": draw.choice([None, 0.0, round(draw.random(), 3)]),
                "kind": kind,
                "at": (_START + timedelta(seconds=draw.randrange(10**7))).isoformat() + "Z",
                "buyer": {"age": draw.randrange(18, 80), "town": draw.choice(["Łódź", "東京", ""])},
                "label": (cents > (6000 if kind == "WEB" else 3000)) != (draw.random() < 0.05),
            }
        )
    return made


def _time(order):
    return datetime.fromisoformat(order["at"]).astimezone(UTC)


def for_avro(order):
    return order and order | {"amount": Decimal(str(order["amount"])), "at": _time(order)}


def for_connect(order):
    if order is None:
        return None
    cents = round(order["amount"] * 100).to_bytes(3, signed=True)
    return order | {"amount": base64.b64encode(cents).decode(), "at": int(_time(order).timestamp()) * 1000}


@functools.cache
def proto():
    return Proto(PROTO, buyer=BUYER_PROTO)


def for_protobuf(order):
    return proto()["Order"](**order | {"at": {"seconds": int(_time(order).timestamp())}})


def event(op, after=None, before=None, written=lambda row: row):
    return {"before": written(before), "after": written(after), "source": {"lsn": 7}, "op": op}
