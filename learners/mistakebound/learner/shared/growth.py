"""How much room a model's arrays have. Compiled code cannot allocate, so it stops and asks for more."""

from collections.abc import Callable
from typing import NamedTuple

from mistakebound.features.vocabulary import MAX_SLOTS
from mistakebound.learner.shared.state import NO_BUDGET, AnyModel, Rules
from mistakebound.numerics.arrays import fill
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import padded
from mistakebound.support import points
from mistakebound.support.points import Packed, Points

_DENSE_NUMBERS = 1 << 20  # In a set of points' dense rows. Wide records may have eight times as many.


class Room(NamedTuple):
    slots: int
    capacity: int
    entries: int
    dense_coordinates: int


Build = Callable[[Rules, Room, Packed | None, Packed | None], AnyModel]  # Each loop's `new_model`.


def room_for(rules: Rules, first_width: int = 0, names: int = 0, size: int = 0, entries: int = 0) -> Room:
    """Room for so many names, points and list entries, and some to spare."""
    capacity = padded(max(rules.budget + 1, size)) if rules.budget != NO_BUDGET else _above(size, 256)
    return Room(
        min(_above(names, 16), MAX_SLOTS),
        capacity,
        _above(entries, 1024),
        _dense_coordinates(rules, first_width),
    )


def _dense_coordinates(rules: Rules, first_width: int) -> int:
    """Enough for the common names, or for eight records as wide as the first: lists are slow if long."""
    affordable = _DENSE_NUMBERS // (rules.budget or 8192)
    return min(max(min(affordable, 1024), 16 * first_width + 64), 8 * affordable)


def _above(count: int, least: int) -> int:
    """A power of two. Growing copies everything, so small sizes take longer steps."""
    bits = int(count).bit_length()
    return max(least, 1 << (bits + bits % 2 if bits < 14 else bits))


def point_sets(room: Room, support: Packed | None, evicted: Packed | None) -> tuple[Points, Points]:
    # Every support point may be evicted before the epoch ends, and there is no pausing in an eviction.
    listed = _listed(room, support)
    return _points(room, support, listed), _points(room, evicted, listed + _listed(room, evicted))


def _listed(room: Room, packed: Packed | None) -> int:
    """The list entries that these points need."""
    return 0 if packed is None else int((packed.coordinates >= room.dense_coordinates).sum())


def _points(room: Room, packed: Packed | None, entries: int) -> Points:
    held = points.new_points(
        room.capacity, 2 * room.slots, room.dense_coordinates, max(room.entries, entries)
    )
    if packed is not None:
        points.unpack(packed, held)
    return held


def with_room_for(model: AnyModel, names: int, build: Build) -> AnyModel:
    """The same model, with room to learn a record that has so many names."""
    known, counts = model.memory.features.vocabulary, model.points.counts
    status = model.memory.status
    if not model.memory.tally.rounds:
        status.first_width = names
    needed = room_for(
        model.rules,
        status.first_width,
        known.counts.names + names,
        counts.points,
        counts.entries + 2 * names + 1,
    )
    held = Room(len(known.slots), len(model.points.squared_norms), len(model.points.entries) - 1, 0)
    room = Room(*map(max, needed, held))
    larger = build(model.rules, room, points.pack(model.points), points.pack(model.evicted_points))
    fill(larger.memory, model.memory)
    return larger


@compiled
def has_room(model: AnyModel, names: int) -> bool:
    known, counts = model.memory.features.vocabulary, model.points.counts
    return (
        min(known.counts.names + 1 + names, MAX_SLOTS) <= len(known.slots)
        and counts.points < len(model.points.squared_norms)
        and counts.entries + 2 * names + 1 < len(model.points.entries)
    )
