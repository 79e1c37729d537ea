"""Snapshots on the compacted state topic, which has one partition a model.

A commit writes its pieces in chunks, under keys that later commits use again, and then a manifest:

    snapshot/0, snapshot/1, …    the snapshot's head
    part/NAME/0, …               one of its sections, named by content, and so written once
    index/0, …                   where each of those lies
    checkpoints/0, …             earlier commits that are kept: their heads and sections, all as parts
    manifest                     where the snapshot, the index and the checkpoints lie
"""

import hashlib
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec

from mistakebound.store.sections import Snapshot
from perceptrond.errors import UsageError
from perceptrond.kafka.batches import decode
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.fetching import PARTITION_BYTES, Consumer
from perceptrond.kafka.producing import FRAMING_BYTES, TransactionalProducer
from perceptrond.kafka.timing import TIMING
from perceptrond.messages.batch import Partition
from perceptrond.topics.checkpoints import is_due, thinned

FORMAT = 1
CHUNK_BYTES = 512 << 10
MANIFEST_KEY = b"manifest"
HOLD_KEY = b"hold"  # A tombstone, with which undo and restore open their transaction.

Wanted = Callable[[bytes], Collection[str]]  # Given a snapshot's head, which of its parts to read.


class Damaged(UsageError):
    """The state topic does not hold what was committed. The caller adds the way out."""


class Extent(msgspec.Struct):
    offset: int  # Of the first chunk.
    chunks: int
    crc32: int


class Versioned(msgspec.Struct):
    format: int


class Manifest(Versioned):
    generation: int
    snapshot: Extent
    index: Extent | None = None
    checkpoints: Extent | None = None


class Checkpoint(msgspec.Struct):
    time: float  # When it was taken, by its owner's clock.
    examples: int
    head: str  # Which of its parts that is.
    parts: dict[str, Extent]


class Contents(NamedTuple):
    """Where a commit's pieces lie."""

    manifest: Manifest
    parts: dict[str, Extent]
    moved: bool = False  # The topic is a copy, so the pieces are not at their extents' offsets.
    checkpoints: Sequence[Checkpoint] = ()  # Oldest first.

    def all_parts(self) -> dict[str, Extent]:
        return {name: at for each in self.checkpoints for name, at in each.parts.items()} | self.parts

    def keys(self) -> set[bytes]:
        extents = {f"part/{name}": extent for name, extent in self.all_parts().items()}
        for name in ("snapshot", "index", "checkpoints"):
            if extent := getattr(self.manifest, name):
                extents[name] = extent
        return {_key(name, number) for name, extent in extents.items() for number in range(extent.chunks)}


class Stored(NamedTuple):
    contents: Contents
    snapshot: Snapshot


def no_parts(head: bytes) -> Collection[str]:
    return ()


def _key(name: str, chunk: int) -> bytes:
    return f"{name}/{chunk}".encode()


class StateWriter:
    def __init__(
        self,
        producer: TransactionalProducer,
        partition: Partition,
        limit: int,
        last: Contents | None,
        keep: float | None,
    ) -> None:
        """`limit` is the topic's largest message, and `last` what it holds now. `keep` is in seconds."""
        self._producer = producer
        self._partition = partition
        self._chunk_bytes = min(CHUNK_BYTES, limit - FRAMING_BYTES)
        self._last, self._keep = last, keep
        # A copy's are of no use, since their places in the input do not carry over.
        self.checkpoints = list(last.checkpoints) if last and keep and not last.moved else []

    def write(self, snapshot: Snapshot, examples: int, now: float) -> int:
        """Add a commit to the producer's open transaction. Returns its manifest's offset."""
        last = self._last if self._last and not self._last.moved else None
        written = last.all_parts() if last else {}
        sent = {
            name: self._chunks(f"part/{name}", snapshot.parts[name])
            for name in snapshot.parts
            if name not in written
        }
        parts = {name: written.get(name) or sent[name]() for name in snapshot.parts}
        if self._keep and is_due([each.time for each in self.checkpoints], now, self._keep):
            name = hashlib.sha256(snapshot.data).hexdigest()[:32]
            head = written.get(name) or self._chunks(f"part/{name}", snapshot.data)()
            every = [*self.checkpoints, Checkpoint(now, examples, name, {name: head} | parts)]
            self.checkpoints = [every[at] for at in thinned([each.time for each in every], self._keep)]
        index = last.manifest.index if last and last.parts == parts else None
        kept = last.manifest.checkpoints if last and list(last.checkpoints) == self.checkpoints else None
        index, kept = (
            self._listing("index", parts, index),
            self._listing("checkpoints", self.checkpoints, kept),
        )
        generation = self._last.manifest.generation + 1 if self._last else 1
        manifest = Manifest(FORMAT, generation, self._chunks("snapshot", snapshot.data)(), index, kept)
        replaced, self._last = self._last, Contents(manifest, parts, False, tuple(self.checkpoints))
        for key in sorted(replaced.keys() - self._last.keys()) if replaced else ():
            self._send(key, None)
        return self._producer.offset_of(self._send(MANIFEST_KEY, msgspec.json.encode(manifest)))

    def _listing(self, name: str, entries: Collection[Any], unchanged: Extent | None) -> Extent | None:
        return unchanged or self._chunks(name, msgspec.json.encode(entries))() if entries else None

    def _chunks(self, name: str, data: bytes) -> Callable[[], Extent]:
        """Send them. What it returns waits to hear where they lie."""
        size = self._chunk_bytes
        starts = range(0, len(data) or 1, size)
        receipts = [self._send(_key(name, number), data[at : at + size]) for number, at in enumerate(starts)]
        first, chunks, crc32 = receipts[0], len(receipts), zlib.crc32(data)
        return lambda: Extent(self._producer.offset_of(first), chunks, crc32)

    def _send(self, key: bytes, value: bytes | None) -> object:
        return self._producer.send(self._partition.topic, key, value, partition=self._partition.number)


class StateReader:
    """Reads from the end backwards, so its time does not depend on how much the broker has compacted."""

    def __init__(self, cluster: Cluster, topic: str, committed: bool = True) -> None:
        self._cluster = cluster
        self._topic = topic
        self._consumer = Consumer(cluster.connection, [topic], wait=0.005, committed=committed)

    def close(self) -> None:
        self._consumer.close()

    def read_settled(self, model: int) -> Stored | None:
        """The last commit of all, for a writer that has fenced the others."""
        partition = Partition(self._topic, model)
        end = self._cluster.offsets([partition], "end")[partition]
        if self._stable_offset(partition) < end:
            # Commits that lie beyond an open transaction cannot be seen yet.
            raise Interrupted(f"Waiting for an open transaction on {self._topic}, partition {model}, to end")
        if end == 0:  # Nothing to read, but a missing right should not wait for the first restart to show.
            self._consumer.read_from({partition: 0})
            self._consumer.poll(TIMING.request)
        return self.read(model)

    def read(self, model: int, wanted: Wanted | None = None) -> Stored | None:
        """The last commit that readers can see, or None if there has never been one. By default, whole."""
        partition = Partition(self._topic, model)
        while True:
            end = self._stable_offset(partition)
            kept = range(self._cluster.offsets([partition], "start")[partition], end)
            try:
                return self._read(partition, kept, wanted)
            except Damaged:
                # A newer commit lets the broker compact this one away in the middle of the reading.
                if self._stable_offset(partition) == end:
                    raise

    def read_checkpoint(self, model: int, checkpoint: Checkpoint, whole: bool = True) -> Snapshot:
        """Unless `whole`, only its head."""
        partition = Partition(self._topic, model)
        kept = range(self._cluster.offsets([partition], "start")[partition], self._stable_offset(partition))
        parts = {
            name: self._piece(partition, kept, f"part/{name}", extent)
            for name, extent in checkpoint.parts.items()
            if whole or name == checkpoint.head
        }
        return Snapshot(parts.pop(checkpoint.head), parts)

    def has_manifest_after(self, model: int, offset: int) -> bool:
        partition = Partition(self._topic, model)
        end = self._cluster.offsets([partition], "end")[partition]
        return any(key == MANIFEST_KEY for _, key, _ in self._scan(partition, offset + 1, end))

    def _stable_offset(self, partition: Partition) -> int:
        return self._cluster.offsets([partition], "stable")[partition]

    def _read(self, partition: Partition, kept: range, wanted: Wanted | None) -> Stored | None:
        found = self._last_manifest(partition, kept)
        if found is None:
            return None
        manifest, before = found[1], range(kept.start, found[0])
        try:
            return _assembled(manifest, partial(self._piece, partition, before), wanted)
        except Damaged:
            if self._stable_offset(partition) != kept.stop:
                raise
        # A copy of the topic, as MirrorMaker makes, has the same keys at other offsets.
        latest: dict[bytes | None, bytes] = {}
        for _, key, value in self._scan(partition, before.start, before.stop):
            if value is None:
                latest.pop(key, None)
            else:
                latest[key] = value
        contents, snapshot = _assembled(manifest, partial(_piece_by_keys, latest), wanted)
        return Stored(contents._replace(moved=True), snapshot)

    def _last_manifest(self, partition: Partition, kept: range) -> tuple[int, Manifest] | None:
        """With its offset."""
        # A manifest and its transaction's marker are usually the last two.
        stop, window, used = kept.stop, 2, kept.start > 0
        while stop > kept.start:
            start = max(kept.start, stop - window)
            last = None
            for offset, key, value in self._scan(partition, start, stop):
                used = True
                if key == MANIFEST_KEY:
                    last = offset, value
            if last:
                return last[0], _parse_manifest(last[1])
            stop, window = start, window * 4
        if used:
            raise Damaged("it is gone: the partition has been written to, but holds no manifest")
        return None

    def _piece(self, partition: Partition, kept: range, name: str, extent: Extent) -> bytes:
        chunks: list[bytes] = []
        if extent.offset in kept:
            for _, key, value in self._scan(partition, extent.offset, kept.stop):
                if key != _key(name, len(chunks)) or value is None:
                    break
                chunks.append(value)
                if len(chunks) == extent.chunks:
                    break
        return _checked(name, extent, chunks)

    def _scan(self, partition: Partition, start: int, stop: int) -> Iterator[tuple[int, bytes | None, Any]]:
        """Offsets, keys and values."""
        self._consumer.read_from({partition: start})
        position, deadline = start, time.monotonic() + TIMING.deadline
        # Transaction markers take offsets too, so it is the position that reaches the end, and no record.
        while position < stop:
            if time.monotonic() > deadline:
                raise Interrupted(f"Could not read {self._topic}: the broker has stopped answering")
            for fetch in self._consumer.poll(TIMING.retry):
                for piece in decode(fetch.batches, partition, position, PARTITION_BYTES):
                    messages = zip(piece.offsets, piece.keys, piece.values, strict=True)
                    yield from (message for message in messages if message[0] < stop)
                if fetch.next_offset > position:
                    position, deadline = fetch.next_offset, time.monotonic() + TIMING.deadline


def _assembled(manifest: Manifest, piece: Callable[[str, Extent], bytes], wanted: Wanted | None) -> Stored:
    snapshot = piece("snapshot", manifest.snapshot)
    index: dict[str, Extent] = {}
    if manifest.index:
        index = msgspec.json.decode(piece("index", manifest.index), type=dict[str, Extent])
    names = wanted(snapshot) if wanted else index
    parts = {name: piece(f"part/{name}", extent) for name, extent in index.items() if name in names}
    checkpoints: list[Checkpoint] = []
    if manifest.checkpoints and not wanted:
        with suppress(Damaged):  # The model itself is sound, and takes new ones.
            checkpoints = msgspec.json.decode(
                piece("checkpoints", manifest.checkpoints), type=list[Checkpoint]
            )
    return Stored(Contents(manifest, index, False, checkpoints), Snapshot(snapshot, parts))


def _piece_by_keys(latest: dict[bytes | None, bytes], name: str, extent: Extent) -> bytes:
    keys = (_key(name, number) for number in range(min(extent.chunks, len(latest))))
    return _checked(name, extent, [latest.pop(key) for key in keys if key in latest])


def _checked(name: str, extent: Extent, chunks: list[bytes]) -> bytes:
    if len(chunks) != extent.chunks:
        raise Damaged(f"it is cut short: {name} has {len(chunks)} of its {extent.chunks} chunks")
    data = b"".join(chunks)
    if zlib.crc32(data) != extent.crc32:
        raise Damaged(f"it is corrupt: {name} does not match its checksum")
    return data


def _parse_manifest(encoded: bytes | None) -> Manifest:
    if encoded is None:
        raise Damaged("it is gone: its manifest has been deleted")
    try:
        if (found := msgspec.json.decode(encoded, type=Versioned).format) > FORMAT:
            raise Damaged(
                f"it is of a newer format ({found}; this version reads {FORMAT}): upgrade perceptrond"
            )
        return msgspec.json.decode(encoded, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Damaged("it is corrupt: its manifest cannot be read") from None
