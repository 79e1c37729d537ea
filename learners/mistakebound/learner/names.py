"""What a learner knows of its names: the key of each one's field, and never a category's value or a word."""

from collections.abc import Iterator, Mapping, Set
from typing import Self

import numpy as np

from mistakebound.bounds.witnesses import MAX_WEIGHTS
from mistakebound.encoding.examples import KIND_BITS, NUMBER, WORD, Examples, keys_of, shortened, unnamed
from mistakebound.numerics.arrays import Arrays, Ints
from mistakebound.numerics.storage import stored

_KIND = int(KIND_BITS)


class Names:
    def __init__(self, owners: list[int], numbers: dict[int, str] | None) -> None:
        """Both are by slot. `numbers` has their names, if they are wanted, and is never saved."""
        self._owners, self._numbers = owners, numbers

    @classmethod
    def load(cls, saved: Arrays | None, whole_witness: bool) -> Self:
        return cls(
            stored(saved, "names.owners", "u8").tolist() if saved else [0], {} if whole_witness else None
        )

    def save(self) -> Arrays:
        return {"names.owners": np.array(self._owners, np.uint64)}

    def copy(self) -> Self:
        return type(self)(self._owners.copy(), self._numbers and self._numbers.copy())

    def __len__(self) -> int:
        return len(self._owners)

    def note(self, examples: Examples, slots: Ints) -> None:
        """A slot is negated where it has just been given."""
        if not len(slots) or slots[slots.argmin()] >= 0:
            return
        new = (slots < 0).nonzero()[0]
        places, rows = examples.name_numbers[new], examples.rows
        owners = np.where(np.isnan(rows.values[new]), examples.owners[places], rows.keys[new] & ~KIND_BITS)
        for slot, owner, place in zip((-slots[new]).tolist(), owners.tolist(), places.tolist(), strict=True):
            self._owners[slot : slot + 1] = [owner]
            if self._numbers is not None and slot <= MAX_WEIGHTS:
                self._numbers[slot] = shortened(examples.names[place]) if owner & _KIND == NUMBER else ""

    def shown(self, slot: int, keys: Ints, fields: Mapping[int, str]) -> str:
        """A number as `field`, a category as `field=#key` and a word as `field:#key`."""
        owner = self._owners[slot]
        field = fields.get(owner | _KIND) or (self._numbers or {}).get(slot) or unnamed(owner | _KIND)
        return (
            field
            if owner & _KIND == NUMBER
            else field + "=:"[owner & _KIND == WORD] + unnamed(int(keys[slot]))
        )

    def fields(self, common: set[str]) -> "KnownFields":
        return KnownFields({owner | _KIND for owner in self._owners[1:]}, common)


class KnownFields(Set[str]):
    """Any field can be looked up, by its key. Only the common ones can be listed."""

    def __init__(self, keys: set[int], common: set[str]) -> None:
        self._keys = keys
        self._listed = [name for name in sorted(common) if name in self]

    def __contains__(self, name: object) -> bool:
        return int(keys_of([str(name)])[0] | KIND_BITS) in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._keys)
