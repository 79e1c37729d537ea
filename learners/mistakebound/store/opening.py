"""A snapshot of any format, as a head and sections."""

from collections.abc import Iterator
from contextlib import contextmanager

from mistakebound.history.stored import Journal
from mistakebound.join.stored import KEPT_APART
from mistakebound.numerics.arrays import Arrays
from mistakebound.store.file import Damaged, unseal
from mistakebound.store.migrations import snapshots
from mistakebound.store.names import VERSION
from mistakebound.store.sections import Array, Head, Snapshot, as_arrays, unpack


@contextmanager
def reading() -> Iterator[None]:
    """Whatever is wrong with what the block reads, it raises Damaged."""
    try:
        yield
    except Damaged:
        raise
    except KeyError as name:
        raise Damaged(f"the snapshot is corrupt: its part {name} is missing") from None
    except (ValueError, OverflowError) as error:
        raise Damaged(f"the snapshot is corrupt: {error}") from None


def head_of(data: bytes) -> Head:
    with reading():
        version, packed = unseal(data)
        return unpack(packed, Head) if version == VERSION else snapshots.head(packed)


def digests(head: Head, whole: bool, earlier: Journal | None = None) -> dict[str, str]:
    """By section. Unless it is `whole`, just those that are needed to predict and report."""
    held = earlier.held(head) if earlier else ()
    wanted = (name for name in head.sections if whole or not name.startswith(KEPT_APART))
    return {name: head.sections[name] for name in wanted if head.sections[name] not in held}


def opened(snapshot: Snapshot, whole: bool, earlier: Journal | None = None) -> tuple[Head, dict[str, Arrays]]:
    version, packed = unseal(snapshot.data)
    if version != VERSION:
        return snapshots.opened(packed, version, snapshot.parts, whole)
    head = unpack(packed, Head)
    parts, kind = head.parts or snapshot.parts, dict[str, Array]
    return head, {
        name: as_arrays(unpack(parts[digest], kind, digest))
        for name, digest in digests(head, whole, earlier).items()
    }
