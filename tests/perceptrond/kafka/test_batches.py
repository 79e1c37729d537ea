import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka.record import MemoryRecords, MemoryRecordsBuilder

from perceptrond.errors import Failure
from perceptrond.kafka.batches import decode, decode_headers
from perceptrond.messages.batch import Partition

PARTITION = Partition("events", 3)
BYTES = st.none() | st.binary(max_size=300)
RECORD = st.tuples(st.integers(0, 1 << 45), BYTES, BYTES, st.lists(st.tuples(st.text(max_size=9), BYTES)))


def built(records, codec=0, magic=2):
    builder = MemoryRecordsBuilder(magic, codec, 1 << 20)
    for record in records:
        builder.append(*record)
        builder.skip(70 if magic == 2 else 0)  # As compaction leaves them.
    builder.close()
    return bytes(builder.buffer())


def decoded(data):
    batch = decode(MemoryRecords(data), PARTITION, 0)
    headers = map(decode_headers, batch.headers)
    return list(
        zip(batch.payloads, batch.keys, batch.times, batch.positions, batch.partitions, headers, strict=True)
    )


@given(st.lists(RECORD, min_size=1, max_size=5), st.integers(0, 4))
def test_it_decodes_what_the_library_decodes(records, codec):
    data = built(records, codec)
    assert decoded(data) == [
        (r.value, r.key, r.timestamp, r.offset, PARTITION, [(name, text or b"") for name, text in r.headers])
        for r in next(MemoryRecords(data))
    ]


def test_the_format_before_kafka_0_11():
    data = built([(5, b"k", b"a" * 99), (6, None, b"b" * 99)], codec=1, magic=1)
    assert [message[:4] for message in decoded(data)] == [
        (b"a" * 99, b"k", 5, 0),
        (b"b" * 99, None, 6, 1),
    ]


def test_a_damaged_batch_is_fatal_and_named():
    damaged = built([(5, None, b"value")]).replace(b"value", b"vague")
    with pytest.raises(Failure, match=r"offset 0 of events, partition 3.*checksum"):
        decoded(damaged)
