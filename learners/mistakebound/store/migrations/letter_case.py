"""Formats 1 and 2 told categories apart by letter case. Each takes the key of its name without it."""

import numpy as np

from mistakebound.encoding.examples import KIND_BITS, field_of, keys_of
from mistakebound.encoding.times import WEEKDAYS
from mistakebound.encoding.words import are_several
from mistakebound.monitoring.state import NAME_BINS, NUMBER_BINS
from mistakebound.numerics.arrays import Arrays, Ints
from mistakebound.numerics.storage import load_texts, save_texts, stored

_SLOTS, _FIELDS = "memory.features.vocabulary.slots", "watch.fields"
_KEYS = f"{_SLOTS}.key", "forest.bins.keys", "forest.sample.keys", "watch.sample.keys", f"{_FIELDS}.last_name"


def folded(name: str) -> str:
    """A category's or a word's."""
    return field_of(name) + name[len(field_of(name)) :].casefold()


def without_case(saved: Arrays) -> Arrays:
    """Of several spellings, the most used goes on. The others keep keys that no record has any more."""
    names = load_texts("names", saved)
    credits = stored(saved, f"{_SLOTS}.credit", "i4").tolist() + [0] * len(names)
    numbers = set(stored(saved, "memory.features.moments.records", "i8").nonzero()[0].tolist())
    slot_of = {name: slot for slot, name in enumerate(names)}
    heirs: dict[str, int] = {}
    changed = set()
    for slot in sorted(set(range(1, len(names))) - numbers, key=lambda slot: -credits[slot]):
        field = field_of(names[slot])
        value = names[slot][len(field) + 1 :]
        new = folded(names[slot])
        if value not in WEEKDAYS and value[-17:-16] != "…" and len(new) < 256:  # That one was cut short.
            heirs.setdefault(new, slot)
            if new != names[slot] or are_several(value):
                changed.add(field)
    renamed = {}
    for new, slot in heirs.items():
        if new in slot_of:
            renamed[new] = names[slot]
        renamed[names[slot]] = new
    keys = dict(zip(keys_of(list(renamed)).tolist(), keys_of(list(renamed.values())).tolist(), strict=True))
    found = saved | save_texts("names", [renamed.get(name, name) for name in names])
    for name in filter(saved.__contains__, _KEYS):
        old = stored(saved, name, "u8", saved[name].ndim)
        found[name] = np.array([keys.get(key, key) for key in old.ravel().tolist()], old.dtype).reshape(
            old.shape
        )
    return found | (_watched_afresh(found, keys_of(sorted(changed))) if f"{_FIELDS}.key" in saved else {})


def _watched_afresh(saved: Arrays, fields: Ints) -> Arrays:
    """A category's bin goes by its key, so those of these fields move, and their usual shares start again."""
    places = stored(saved, f"{_FIELDS}.key", "u8")

    def padded(name: str, kind: str, *width: int) -> Ints:
        part, whole = (
            stored(saved, f"{_FIELDS}.{name}", kind, 1 + len(width)),
            np.zeros((len(places), *width), kind),
        )
        whole[tuple(map(slice, part.shape))] = part[: len(places)]
        return whole

    now, usual = (padded(name, "f4", NUMBER_BINS + NAME_BINS) for name in ("now", "usual"))
    last, counts = padded("last_name", "u8", NAME_BINS), padded("usual_count", "f8")
    for place in np.isin(places, fields | KIND_BITS).nonzero()[0]:
        held = last[place][last[place] > 0]
        bins, seen = (held >> np.uint64(58)).astype(int), now[place] + usual[place]
        now[place, NUMBER_BINS:] = np.bincount(bins, seen[NUMBER_BINS:][last[place] > 0], NAME_BINS)
        last[place, bins], usual[place], counts[place] = held, 0, 0
    changes = {"now": now, "usual": usual, "last_name": last, "usual_count": counts}
    return {f"{_FIELDS}.{name}": array for name, array in changes.items()}
