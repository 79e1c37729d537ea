import tracemalloc
from unittest import mock

import pytest
import snappy
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from kafka.record import MemoryRecords, MemoryRecordsBuilder, default_records

from mistakebound.rejection import Reason
from perceptrond.errors import Failure
from perceptrond.kafka import compression
from perceptrond.kafka.batches import LARGEST_MESSAGE, decode
from perceptrond.messages.batch import Partition
from perceptrond.messages.headers import decode_headers

PARTITION = Partition("events", 3)
BYTES = st.none() | st.binary(max_size=300)
RECORD = st.tuples(st.integers(0, 1 << 45), BYTES, BYTES, st.lists(st.tuples(st.text(max_size=9), BYTES)))
RECORDS_AT = default_records.DefaultRecordBatch.HEADER_STRUCT.size
DAMAGE = [b"\x00", b"\x01", b"\x7e", b"\xfe" + b"\xff" * 8 + b"\x01", b"\xff" * 12]


def built(records, codec=0, magic=2):
    builder = MemoryRecordsBuilder(magic, codec, 1 << 30)
    for record in records:
        builder.append(*record)
        builder.skip(70 if magic == 2 else 0)  # As compaction leaves them.
    builder.close()
    return bytes(builder.buffer())


def decoded(data, start=0):
    return [
        (value, key, time, offset, decode_headers(headers))
        for piece in decode(MemoryRecords(data), PARTITION, start, 1000)
        for value, offset, time, key, headers, _ in zip(*piece, strict=True)
    ]


@given(
    st.lists(RECORD, min_size=1, max_size=5),
    st.integers(0, 4),
    st.sampled_from([1, 7, 1 << 16]),
    st.integers(0, 99),
)
def test_it_decodes_what_the_library_decodes(records, codec, chunk_bytes, start):
    data = built(records, codec)
    with mock.patch.object(compression, "CHUNK_BYTES", chunk_bytes):
        assert decoded(data, start) == [
            (r.value, r.key, r.timestamp, r.offset, [(name, text or b"") for name, text in r.headers])
            for r in next(MemoryRecords(data))
            if r.offset >= start
        ]


@pytest.mark.parametrize("codec", range(5), ids=["none", "gzip", "snappy", "lz4", "zstd"])
def test_a_large_batch_is_never_held_whole_and_a_huge_message_not_at_all(codec):
    sizes = [*[1 << 20] * 12, LARGEST_MESSAGE + 1, 5]
    batches = list(MemoryRecords(built([(5, None, bytes(size)) for size in sizes], codec)))
    tracemalloc.start()
    try:
        pieces = decode(batches, PARTITION, 0, 1 << 20)
        found = [len(value) if type(value) is bytes else value for piece in pieces for value in piece.values]
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    assert found.pop(12).reason is Reason.TOO_LARGE
    assert found == [*sizes[:12], 5]


def test_snappy_as_librdkafka_writes_it_in_one_block_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(default_records, "snappy_encode", snappy.compress)
    data = built([(5, None, bytes(200_000))], codec=2)
    assert decoded(data) == [(bytes(200_000), None, 5, 0, [])]
    monkeypatch.setattr(compression, "LARGEST_SNAPPY_BLOCK", 200_000)
    with pytest.raises(Failure, match=r"limit is 200,000\. Have its producer send smaller"):
        decoded(data)


@pytest.mark.parametrize(
    "error", [MemoryError(), zstandard.ZstdError("Allocation error : not enough memory")]
)
def test_want_of_memory_is_not_called_damage(error):
    failing = mock.patch("zstandard.ZstdDecompressor", side_effect=error)
    with failing, pytest.raises(MemoryError, match="offset 0 of events, partition 3"):
        decoded(built([(5, None, bytes(1000))], codec=4))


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


@given(st.lists(RECORD, min_size=1, max_size=3), st.data())
def test_damage_under_a_sound_checksum_is_refused_or_read_within_the_batch(records, draw):
    data = bytearray(built(records))
    for _ in range(3):
        at, run = draw.draw(st.integers(RECORDS_AT, len(data) - 1)), draw.draw(st.sampled_from(DAMAGE))
        data[at : at + len(run)] = run[: len(data) - at]
    with mock.patch.object(default_records.DefaultRecordBatch, "validate_crc"):
        try:
            [piece] = decode(MemoryRecords(bytes(data)), PARTITION, -(1 << 63), 1 << 20)
        except Failure as failure:
            assert "damaged" in str(failure)
        else:
            assert len(piece.values) == len(records)
            assert sum(len(part or b"") for part in piece.keys + piece.values + piece.headers) < len(data)


def test_a_broker_that_stamps_messages_itself_overrides_their_times():
    data = bytearray(built([(5, None, b"a"), (9, None, b"b")]))
    data[22] |= default_records.DefaultRecordBatch.TIMESTAMP_TYPE_MASK
    with mock.patch.object(default_records.DefaultRecordBatch, "validate_crc"):
        assert [message[2] for message in decoded(bytes(data))] == [9, 9]
