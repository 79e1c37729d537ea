"""The keys of a snapshot's body that describe the model. The daemon's has more, which readers may skip."""

from typing import Annotated, Any, Literal, TypeVar, cast

import msgspec
import numpy as np
import zstandard
from msgspec import Meta, Struct

from mistakebound.learner.learner import Learner
from mistakebound.settings import FIRST_READING, Settings
from mistakebound.snapshot.envelope import seal

Count = Annotated[int, Meta(ge=0, le=2**62)]
Body = TypeVar("Body", bound=Struct)

DAMAGE = (zstandard.ZstdError, msgspec.DecodeError, ValueError)


class FirstSettings(Struct):
    """Those of format 1, which is released: nothing here may change."""

    label: str  # Empty from the library, whose labels have no field.
    positive: str | None
    ignore: tuple[str, ...]
    categorical: tuple[str, ...]
    text: tuple[str, ...]
    id: str | None
    budget: int | None
    scale: str
    window: int
    kernel: str
    gamma: float | None
    alpha: float | None
    threshold: float
    readout: bool
    label_wait: Count
    label_timeout: float | None
    unlabelled_is: str


class StoredSettings(FirstSettings):
    """Each default is what a model of format 1 means, whatever a new model's is."""

    reading: int = FIRST_READING
    time: tuple[str, ...] = ()
    promise: str | None = None
    promise_slack: float = 20.0
    weight: str | None = None
    trees: bool = True
    multiclass: bool = False
    max_classes: int = 256
    explain: int = 0


class Array(Struct):
    dtype: Literal["<f8", "<f4", "<i8", "<i4", "<u8", "<u2", "|u1"]
    shape: tuple[Count, ...]
    data: bytes


def pack(body: Struct) -> bytes:
    return seal(zstandard.compress(msgspec.msgpack.encode(body), 1))


def unpack(packed: bytes, kind: type[Body]) -> Body:
    """What `unseal` gave."""
    return msgspec.msgpack.decode(zstandard.decompress(packed), type=kind)


def arrays_of(learner: Learner) -> dict[str, Array]:
    return {name: Array(cast(Any, a.dtype.str), a.shape, a.tobytes()) for name, a in learner.save().items()}


def learner_of(saved: dict[str, Array], settings: Settings, version: int) -> Learner:
    arrays = {name: np.frombuffer(a.data, a.dtype).reshape(a.shape) for name, a in saved.items()}
    return Learner.load(settings, arrays, version)
