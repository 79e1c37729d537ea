"""A queue by id that can be saved a little at a time.

What was added since the last save becomes one immutable part. A save then lists the parts, and which of
their entries are still queued.
"""

import hashlib
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from itertools import compress, count, islice
from typing import Annotated

import msgspec
import zstandard

from mistakebound.settings import MAX_CLASSES

_MAX_PARTS = 96
_MERGED = 8
_SPARSE = 8  # A large part is written again when no more than one entry in this many is left.
_LARGE = 1000


class Entry(msgspec.Struct, array_like=True, gc=False):
    """It is stored by position, so a new field goes last, with a default."""

    id: str
    time: int
    body: bytes
    receipt: bytes = b""
    number: int = 0  # A record's place in the order of arrival.
    label: Annotated[int, msgspec.Meta(ge=-1, le=MAX_CLASSES)] = 0
    size: int = 0  # Of the record as an example, which may be far more than its body.


class Listing(msgspec.Struct, array_like=True):
    name: str
    queued: bytes  # 1 or 0 for each of the part's entries.


class _Part:
    def __init__(self, data: bytes, ids: list[str]) -> None:
        self.data, self.ids = data, ids
        self.name = hashlib.blake2b(data, digest_size=16).hexdigest()
        self.queued = bytearray(b"\1") * len(ids)
        self.stale = False


class Journal:
    def __init__(self) -> None:
        self._entries: OrderedDict[str, Entry] = OrderedDict()
        self.get, self.count = self._entries.get, self._entries.__len__  # Asked several times a message.
        self._parts: list[_Part] = []
        # For each entry that is in a part. Two tables, which fill far faster than one of pairs.
        self._part_of: dict[str, _Part] = {}
        self._position_of: dict[str, int] = {}

    def __len__(self) -> int:
        return self.count()

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def oldest(self) -> Entry:
        return next(iter(self._entries.values()))

    def add(self, entry: Entry) -> None:
        """Its id must not be queued already."""
        self._entries[entry.id] = entry

    def restamp(self, identity: str, time: int) -> None:
        if entry := self._entries.get(identity):
            entry.time = time
            if part := self._part_of.get(identity):
                part.stale = True

    def newest(self, most: int) -> list[Entry]:
        return list(islice(reversed(self._entries.values()), most))[::-1]

    def pop(self, identity: str) -> Entry | None:
        if part := self._part_of.pop(identity, None):
            part.queued[self._position_of.pop(identity)] = 0
        return self._entries.pop(identity, None)

    def save(self, parts: dict[str, bytes]) -> list[Listing]:
        """List the queue, and put every part that the list names in `parts`."""
        self._parts = [self._tidied(part) for part in self._parts if 1 in part.queued]
        if unsaved := list(islice(reversed(self._entries), len(self._entries) - len(self._part_of))):
            self._parts.append(self._new_part(unsaved[::-1]))
        if len(self._parts) > _MAX_PARTS:  # A slow stream would otherwise leave one for each commit.
            sizes = [part.queued.count(1) for part in self._parts]
            first = min(range(len(sizes) - _MERGED + 1), key=lambda i: sum(sizes[i : i + _MERGED]))
            self._parts[first : first + _MERGED] = [self._merged(self._parts[first : first + _MERGED])]
        parts.update((part.name, part.data) for part in self._parts)
        return [Listing(part.name, bytes(part.queued)) for part in self._parts]

    def load(self, listings: list[Listing], parts: Mapping[str, bytes]) -> None:
        """Raises KeyError for a part that is missing or not what its name says."""
        for listing in listings:
            part = _Part(parts[listing.name], [])
            if part.name != listing.name:
                raise KeyError(listing.name)
            entries = msgspec.msgpack.decode(zstandard.decompress(part.data), type=list[Entry])
            if len(entries) != len(listing.queued):
                raise KeyError(listing.name)
            part.ids, part.queued = [entry.id for entry in entries], bytearray(listing.queued)
            for position, entry in compress(enumerate(entries), part.queued):
                self.add(entry)
                self._part_of[entry.id], self._position_of[entry.id] = part, position
            self._parts.append(part)

    def _tidied(self, part: _Part) -> _Part:
        sparse = len(part.ids) >= _LARGE and part.queued.count(1) * _SPARSE <= len(part.ids)
        return self._merged([part]) if sparse or part.stale else part

    def _merged(self, parts: list[_Part]) -> _Part:
        return self._new_part([identity for part in parts for identity in compress(part.ids, part.queued)])

    def _new_part(self, ids: list[str]) -> _Part:
        part = _Part(
            zstandard.compress(msgspec.msgpack.encode([self._entries[identity] for identity in ids]), 1), ids
        )
        self._part_of.update(dict.fromkeys(ids, part))
        self._position_of.update(zip(ids, count()))
        return part
