"""What has been fetched from one partition and not yet taken."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import accumulate

from perceptrond.kafka.batches import Piece, decode, piece_of
from perceptrond.kafka.fetching import NO_EPOCH
from perceptrond.kafka.patches import Fetch
from perceptrond.messages.batch import Partition
from perceptrond.topics.clocks import LOOKAHEAD, due_times

NEVER = -1
# What a decompressor may hold in the middle of a batch: zstd's window, short of its highest levels.
DECOMPRESSOR_BYTES = 8 << 20


class PartitionQueue:
    """Polls are numbered, to tell which of two things was known first."""

    def __init__(self, partition: Partition, offset: int, epoch: int, piece_bytes: int) -> None:
        self.partition = partition
        self.high_watermark: int | None = None
        self.messages = piece_of([])
        self.taken = 0  # Of `messages`.
        self.arrived_in: list[int] = []  # The poll that brought each.
        self.due: list[int] = []  # When each of the first few is due. `look_ahead` says of how many.
        self.shed_due: int | None = None  # When the next message is due, while it has been let go.
        self._piece_bytes = piece_bytes
        self._totals = [0]  # The size of the messages before each.
        self._undecoded: deque[tuple[Iterator[Piece], Fetch, int]] = deque()
        self._undecoded_bytes = 0
        self._inflated = 0  # Of the fetch that is being decoded.
        self._decoded_to = self.fetched_to = offset
        self._ended_in = NEVER
        self._epochs = [(0, epoch)]  # Each leader epoch, after its first offset.

    def add(self, fetch: Fetch, poll: int) -> None:
        if fetch.batches:
            pieces = decode(fetch.batches, self.partition, fetch.offset, self._piece_bytes)
            self._undecoded.append((pieces, fetch, poll))
            self._undecoded_bytes += _size(fetch)
            del self.due[self.taken :]  # What follows may show that a time was wrong.
        self.shed_due = None
        self._epochs += [first for first in fetch.epochs if first[1] > self._epochs[-1][1]]
        self.fetched_to, self.high_watermark = fetch.next_offset, fetch.high_watermark
        self._ended_in = poll if fetch.next_offset >= fetch.stable_offset else NEVER

    @property
    def left(self) -> int:
        return len(self.messages.offsets) - self.taken

    @property
    def can_decode(self) -> bool:
        return bool(self._undecoded)

    @property
    def ended_in(self) -> int:
        """The last poll, if it found that there was no more to fetch, and all of it is decoded."""
        return NEVER if self._undecoded else self._ended_in

    @property
    def decoded_bytes(self) -> int:
        return self._totals[-1] + min(self._inflated, DECOMPRESSOR_BYTES)

    @property
    def held_bytes(self) -> int:
        return self.decoded_bytes + self._undecoded_bytes

    @property
    def position(self) -> int:
        """The first offset that has not been taken."""
        if self.left:
            return self.messages.offsets[self.taken]
        return self._decoded_to if self._undecoded else self.fetched_to

    def epoch_at(self, offset: int) -> int:
        return next((epoch for first, epoch in reversed(self._epochs) if first <= offset), NO_EPOCH)

    def decode_more(self) -> None:
        pieces, fetch, poll = self._undecoded[0]
        piece = next(pieces, None)
        if piece is None or (piece.offsets and piece.offsets[-1] + 1 == fetch.next_offset):
            next(pieces, None)  # It checks that the last batch adds up.
            self._undecoded.popleft()
            self._undecoded_bytes -= _size(fetch)
            self._decoded_to, self._inflated = fetch.next_offset, 0
        else:
            self._decoded_to = piece.offsets[-1] + 1 if piece.offsets else self._decoded_to
            self._inflated += max(self._piece_bytes, sum(piece.sizes))
        if piece and piece.offsets:
            self._keep(len(self.messages.offsets), piece, [poll] * len(piece.offsets))
            self.due = []

    def count_within(self, size: int) -> int:
        """How many of the next messages fit that size."""
        return bisect_right(self._totals, self._totals[self.taken] + size) - 1 - self.taken

    def take(self, count: int) -> int:
        """Returns their size."""
        first, self.taken = self.taken, self.taken + count
        size = self._totals[self.taken] - self._totals[first]
        self.free_if_taken()
        return size

    def free_if_taken(self) -> None:
        if self.taken and not self.left:
            self._keep(self.taken)

    def look_ahead(self) -> bool:
        """Fill `due` for those messages after which enough is known. Returns whether the next is one."""
        known = count = len(self.messages.offsets)
        if self.ended_in == NEVER:
            known = max(
                count - LOOKAHEAD, bisect_right(self._totals, self._totals[-1] - self._piece_bytes // 2)
            )
        if known > max(self.taken, len(self.due)):
            self.due = due_times(self.messages.times)[:known]
        return self.taken < len(self.due)

    def shed(self, size: int) -> None:
        """Let go of all but that much. The caller must fetch again from `fetched_to`."""
        end = min(len(self.due), self.taken + self.count_within(size))
        offsets = self.messages.offsets
        following = self._decoded_to if self._undecoded else self.fetched_to
        self.fetched_to = self._decoded_to = offsets[end] if end < len(offsets) else following
        self.shed_due = self.due[min(end, len(self.due) - 1)]
        self._keep(end)
        self._undecoded.clear()
        self._undecoded_bytes, self._inflated, self._ended_in = 0, 0, NEVER

    def _keep(self, end: int, more: Piece | None = None, arrived_in: list[int] | None = None) -> None:
        kept = slice(self.taken, end)
        columns = zip(self.messages, more or piece_of([]), strict=True)
        self.messages = Piece._make(old[kept] + new for old, new in columns)  # type: ignore[index]
        self.arrived_in, self.due = self.arrived_in[kept] + (arrived_in or []), self.due[kept]
        self._totals, self.taken = list(accumulate(self.messages.sizes, initial=0)), 0


def _size(fetch: Fetch) -> int:
    return sum(batch.size_in_bytes for batch in fetch.batches)
