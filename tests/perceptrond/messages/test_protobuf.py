import base64
import resource
import tempfile

import pytest
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from perceptrond.errors import Unavailable
from perceptrond.messages.protoc import compiled
from perceptrond.messages.schema import Schema
from tests.support.schemas import Proto, StandIn, protobuf, reasons

EVERYTHING = Proto("""
syntax = "proto3";
package shop;
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
import "google/type/money.proto";
message Defaults {
  enum Kind { WEB = 0; SHOP = 1; }
  int64 count = 1;
  bool flag = 2;
  Kind kind = 3;
  optional int32 maybe = 4;
  oneof payment { string card = 5; int32 coins = 6; }
  google.protobuf.DoubleValue wrapped = 7;
  Defaults inner = 8;
}
message Typed {
  google.protobuf.Timestamp at = 1;
  google.protobuf.Duration took = 2;
  google.type.Date day = 3;
  google.type.Money price = 4;
  google.protobuf.Struct extra = 5;
  bytes raw = 6;
  map<int32, Part> parts = 7;
  repeated Defaults.Kind kinds = 8;
  message Part { int32 size = 1; message Bolt { string from = 1; } }
}
""")
DEFAULTS = {"count": 0, "flag": False, "kind": "WEB"}


@pytest.fixture(scope="module")
def registry():
    with StandIn() as started:
        yield started


@pytest.fixture(scope="module", params=["text", "descriptor"])
def read(request, registry):
    prefix = registry.add(EVERYTHING.text if request.param == "text" else EVERYTHING.descriptor(), "PROTOBUF")
    return lambda body: registry.decode(prefix + body)[0]


def test_a_default_is_a_value_unless_the_field_can_be_unset(read):
    made = EVERYTHING["shop.Defaults"]
    assert read(protobuf(made())) == DEFAULTS
    zeros = made(maybe=0, coins=0, wrapped={"value": 0}, inner={})
    assert read(protobuf(zeros)) == DEFAULTS | {"maybe": 0, "coins": 0, "wrapped": 0.0, "inner": DEFAULTS}
    assert read(protobuf(made(count=2**62 + 1, kind=9))) == DEFAULTS | {"count": 2**62 + 1, "kind": "#9"}


def test_typed_values_become_plain_ones(read):
    message = EVERYTHING["shop.Typed"](
        at={"seconds": 86_400, "nanos": 5000},
        took={"seconds": 2, "nanos": 500_000_000},
        day={"year": 2024, "month": 2, "day": 9},
        price={"currency_code": "EUR", "units": -1, "nanos": -750_000_000},
        raw=b"\xff",
        parts={7: {"size": 1}},
        kinds=[1, 0],
    )
    extra = {"a": [1.0, "b", None, {"c": True}], "d": {}}
    message.extra.update(extra)
    assert read(protobuf(message, 1)) == {
        "at": "1970-01-02T00:00:00.000005Z",
        "took": 2.5,
        "day": "2024-02-09",
        "price": {"currency_code": "EUR", "amount": -1.75},
        "extra": extra,
        "raw": "/w==",
        "parts": {"7": {"size": 1}},
        "kinds": ["SHOP", "WEB"],
    }


def test_message_indexes_choose_the_type(read):
    bolt = EVERYTHING["shop.Typed.Part.Bolt"](**{"from": "x"})
    assert read(protobuf(EVERYTHING["shop.Defaults"](), 0)) == DEFAULTS
    # Producers differ over whether the entries of the map before Part count as a type.
    assert read(protobuf(bolt, 1, 1, 0)) == read(protobuf(bolt, 1, 0, 0)) == {"from": "x"}
    wrong = [protobuf(bolt, 2), protobuf(bolt, -1), protobuf(bolt, 0, 0), b"", b"\xff" * 20, b"\xfe\xff\x7f"]
    assert reasons(map(read, wrong)) == ["undecodable"] * 6


def test_proto2_gives_only_the_defaults_that_it_declares(registry):
    text = 'syntax = "proto2"; message M { optional int32 a = 1 [default = 5]; optional int32 b = 2; }'
    assert registry.decode(registry.add(text, "PROTOBUF") + b"\0") == [{"a": 5}]


def test_confluents_own_imports_need_no_reference(registry):
    text = """
    syntax = "proto3";
    import "confluent/meta.proto";
    import "confluent/type/decimal.proto";
    message M {
      confluent.type.Decimal amount = 1 [(confluent.field_meta) = { params: [{ key: "scale", value: "2" }] }];
      repeated TagsEntry tags = 2;
      message TagsEntry { option map_entry = true; optional string key = 1; optional int32 value = 2; }
    }"""
    amount = {"name": "amount", "number": 1, "type_name": "confluent.type.Decimal"}
    imports = [meta_pb2.DESCRIPTOR.name, decimal_pb2.DESCRIPTOR.name]
    file = FileDescriptorProto(
        syntax="proto3", dependency=imports, message_type=[{"name": "M", "field": [amount]}]
    )
    decimal = decimal_pb2.Decimal(value=b"\xff\x85", scale=2).SerializeToString()
    body = b"\0\x0a" + bytes([len(decimal)]) + decimal
    assert registry.decode(
        registry.add(text, "PROTOBUF") + body + b"\x12\x05\x0a\x01k\x10\x07",
        registry.add(base64.b64encode(file.SerializeToString()).decode(), "PROTOBUF") + body,
    ) == [{"amount": -1.23, "tags": {"k": 7}}, {"amount": -1.23}]


def test_text_and_descriptors_may_import_each_other(registry):
    middle = 'syntax = "proto3"; import "leaf.proto"; message Middle { Leaf leaf = 1; }'
    leaf = 'syntax = "proto3"; message Leaf { int32 x = 1; }'
    made = Proto(
        'syntax = "proto3"; import "middle.proto"; message M { Middle m = 1; }', middle=middle, leaf=leaf
    )
    imports = {"leaf.proto": registry.add(leaf, "PROTOBUF")}
    imports = {"middle.proto": registry.add(made.descriptor("middle"), "PROTOBUF", imports)}
    row = {"m": {"leaf": {"x": 3}}}
    assert registry.decode(registry.add(made.text, "PROTOBUF", imports) + protobuf(made["M"](**row))) == [row]


def test_a_schema_that_does_not_compile_is_a_rejection_that_says_why(registry, tmp_path):
    outside = {
        name: registry.add("// Nothing.", "PROTOBUF") for name in (f"{tmp_path}/a.proto", "../b.proto")
    }
    schemas = [
        registry.add('syntax = "proto3"; message M { Lost a = 1; }', "PROTOBUF"),
        registry.add('syntax = "proto3"; import "lost.proto";', "PROTOBUF"),
        *(registry.add("message M {}", "PROTOBUF", {name: prefix}) for name, prefix in outside.items()),
    ]
    records = registry.decode(*(prefix + b"\0" for prefix in schemas))
    assert reasons(records) == ["unknown_schema"] * 4
    assert '"Lost" is not defined' in str(records[0]) and "lost.proto" in str(records[1])
    assert "relative path" in str(records[2]) and not list(tmp_path.iterdir())


def test_a_machine_that_cannot_compile_loses_no_record(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(Unavailable, match="temporary folder"):
        compiled(Schema("PROTOBUF", EVERYTHING.text, {}))


def test_a_small_message_cannot_expand_without_limit(registry):
    fields = " ".join(f"int64 f{number} = {number};" for number in range(2, 2000))
    made = Proto(f'syntax = "proto3"; message Wide {{ repeated Wide more = 1; {fields} }}')
    prefix, deep = registry.add(made.text, "PROTOBUF"), made["Wide"]()
    inner = deep
    for _ in range(60):
        inner = inner.more.add()
    records = registry.decode(prefix + b"\0" + b"\x0a\0" * 200, prefix + protobuf(deep))
    assert reasons(records) == ["too_many_fields", "too_deep"]
    large = made["Wide"](more=[{f"f{number}": 1 for number in range(2, 2000)}] * 3)
    assert len(registry.decode(prefix + protobuf(large))[0]["more"]) == 3
    # Parsed, this one would take 8 GB.
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert reasons(registry.decode(prefix + b"\0" + b"\x0a\0" * 500_000)) == ["too_many_fields"]
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 200_000
