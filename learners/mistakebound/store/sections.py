"""A model as named sections of arrays, to bytes and back. A section is stored under its content's digest."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, cast

import msgspec
import numpy as np
import zstandard
from msgspec import Meta, Struct

from mistakebound.numerics.arrays import Arrays
from mistakebound.settings import Settings
from mistakebound.store.file import seal

Count = Annotated[int, Meta(ge=0, le=2**62)]
Kind = TypeVar("Kind")


class Array(Struct):
    dtype: Literal["<f8", "<f4", "<i8", "<i4", "<i2", "|i1", "<u8", "<u4", "<u2", "|u1"]
    shape: tuple[Count, ...]
    data: bytes


class Library(Struct):
    """What only the library's classifier reads. The daemon keeps it."""

    own_labels: bool | None = None
    labels: list[tuple[str | bool, str | bool | int | float]] = []  # Each prediction, and the caller's label.
    sparse: list[Any] = []  # The keys of the fields whose zeros count as missing.
    guessed_positive: bool = False


class Head(Struct):
    """All that is not an array."""

    settings: dict[str, Any]
    model: Count = 0
    place: Any = None  # The daemon's, in its input.
    rejected: dict[str, Count] = {}
    library: Library = msgspec.field(default_factory=Library)
    lineage: Count = 0
    forgotten: list[tuple[Count, Count]] = []  # Spans of record time.
    last_time: Count = 0
    negative: Annotated[int, Meta(ge=-1, le=0)] | None = None
    sections: dict[str, str] = {}  # Each one's digest.
    parts: dict[str, bytes] = {}  # By digest, unless they are stored elsewhere.


class Section:
    """Its arrays must never change, since it is packed only when, and if, it is written."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._encoded()).hexdigest()[:32]

    def pack(self) -> bytes:
        return zstandard.compress(self._encoded(), 1)

    def packed(self) -> "Section":
        """The same, in less memory, for one that is only kept to be written."""
        return _Kept(self.digest, self.pack())

    def _encoded(self) -> bytes:
        return msgspec.msgpack.encode(
            {
                name: Array(cast(Any, a.dtype.str), a.shape, cast(bytes, a.ravel().data))
                for name, a in self.arrays.items()
            }
        )


class _Kept(Section):
    def __init__(self, digest: str, packed: bytes) -> None:
        self.digest, self._packed = digest, packed

    def pack(self) -> bytes:
        return self._packed


class Snapshot(NamedTuple):
    """A file holds its parts. The state topic keeps them apart, so that each is written once."""

    data: bytes
    parts: Mapping[str, bytes] = {}


class _Packed(Mapping[str, bytes]):
    def __init__(self, sections: Mapping[str, Section]) -> None:
        self._by_digest = {section.digest: section for section in sections.values()}

    def __getitem__(self, digest: str) -> bytes:
        return self._by_digest[digest].pack()

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_digest)

    def __len__(self) -> int:
        return len(self._by_digest)


def pack(head: Head, sections: Mapping[str, Section], whole: bool) -> Snapshot:
    parts, head.sections = _Packed(sections), {name: section.digest for name, section in sections.items()}
    head.parts = dict(parts) if whole else {}
    return Snapshot(seal(zstandard.compress(msgspec.msgpack.encode(head), 1)), {} if whole else parts)


def unpack(packed: bytes, kind: type[Kind], digest: str | None = None) -> Kind:
    try:
        encoded = zstandard.decompress(packed)
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None
    if digest and hashlib.sha256(encoded).hexdigest()[:32] != digest:
        raise ValueError(f"its part {digest} is damaged")
    return msgspec.msgpack.decode(encoded, type=kind)


def settings_of(head: Head) -> Settings:
    return msgspec.convert(head.settings, Settings, strict=False)


def stored_settings(settings: Settings) -> dict[str, Any]:
    positive = None if settings.positive is None else str(settings.positive)
    return msgspec.to_builtins(vars(settings) | {"positive": positive}, enc_hook=lambda number: number.item())


def as_arrays(saved: dict[str, Array]) -> Arrays:
    return {name: np.frombuffer(a.data, a.dtype).reshape(a.shape) for name, a in saved.items()}


def by_prefix(arrays: Arrays) -> dict[str, Arrays]:
    sections: dict[str, Arrays] = {}
    for name, array in arrays.items():
        sections.setdefault(name.partition(".")[0], {})[name] = array
    return sections
