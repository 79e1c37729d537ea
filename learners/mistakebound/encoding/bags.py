"""A column of texts or of lists of tags, as rows of the fast path's table of names."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count

import numpy as np

from mistakebound.encoding import words
from mistakebound.encoding.examples import MISSING
from mistakebound.encoding.texts import Texts
from mistakebound.numerics.arrays import Ints
from mistakebound.numerics.compiler import entry_point
from mistakebound.rejection import MAX_NAME_CHARACTERS

MOST_CELLS = 1 << 22
_FOLDED = np.frombuffer(words.FOLDED, np.uint8)
_SPACE = ord(" ")


def numbered(found: Iterable[str], names: list[str]) -> Ints:
    """Add the distinct ones to `names`, and return each one's place there."""
    places: dict[str, int] = defaultdict(count(len(names)).__next__)
    numbers = np.fromiter(map(places.__getitem__, found), np.int32)
    names += places
    return numbers


def bag_table(prefix: str, bags: list[list[str]], names: list[str]) -> Ints | None:
    """With a column a bag, whose names are added to `names`. None if the table would be too large."""
    sizes, each = np.fromiter(map(len, bags), np.int64, len(bags)), np.arange(len(bags) + 1)
    if len(prefix) * sizes.sum() > MAX_NAME_CHARACTERS:
        return None
    numbers = numbered(map(prefix.__add__, chain.from_iterable(bags)), names)
    return _table(numbers, sizes, each[:-1].astype(np.int32), each)


def word_table(prefix: str, texts: Texts, names: list[str]) -> Ints | None:
    """The same for each text's words. Only the distinct ones become Python's strings."""
    size = int((texts.ends - texts.starts).sum())
    folded, edges = np.empty(size, np.uint8), np.zeros(len(texts) + 1, np.int64)
    starts, ends = np.empty((2, size // 2 + len(texts) + 1), np.int64)
    _cut(texts.data, texts.starts, texts.ends, folded, starts, ends, edges)
    pieces, places = Texts(folded, starts[: edges[-1]], ends[: edges[-1]]).numbered()
    is_word = pieces.are_ascii()  # The others are cut again.
    bags = list(words.of_pieces(list(pieces.chosen(~is_word))))
    moved = np.where(is_word, is_word.cumsum(), is_word.sum() + (~is_word).cumsum()).astype(np.int32) - 1
    found, numbers = pieces.chosen(is_word).followed_by(Texts.of(list(chain.from_iterable(bags)))).numbered()
    if len(prefix) * len(numbers) > MAX_NAME_CHARACTERS:
        return None
    numbers += len(names)
    names += found.after(prefix)
    sizes = np.concatenate([np.ones(is_word.sum(), np.int64), np.fromiter(map(len, bags), np.int64)])
    return _table(numbers, sizes, moved[places], edges)


def _table(numbers: Ints, sizes: Ints, places: Ints, edges: Ints) -> Ints | None:
    """`numbers` are bags of these sizes.

    Column i gets the distinct numbers in the bags at `places` from edges[i] to before edges[i + 1].
    """
    bag_edges, totals = (np.concatenate([[0], each.cumsum()]) for each in (sizes, sizes[places]))
    depth = int(np.diff(totals[edges]).max())
    if depth * len(edges) > MOST_CELLS:
        return None
    table = np.full((len(edges) - 1, depth), MISSING, np.int32)
    depth = _fill(numbers, bag_edges, places, edges, np.full(numbers.max(initial=0) + 1, -1), table)
    return table[:, :depth].T


@entry_point
def _cut(data: Ints, starts: Ints, ends: Ints, folded: Ints, firsts: Ints, lasts: Ints, edges: Ints) -> None:
    """Each place is written down, and kept if a piece begins or ends there: no branch could foresee that."""
    at = begun = ended = 0
    for i in range(len(starts)):
        was_inside = False
        for byte in data[starts[i] : ends[i]]:
            folded[np.uint64(at)] = letter = _FOLDED[byte]
            firsts[np.uint64(begun)] = lasts[np.uint64(ended)] = at
            inside = letter != _SPACE
            begun, ended = begun + (inside > was_inside), ended + (inside < was_inside)
            at, was_inside = at + 1, inside
        lasts[ended] = at
        edges[i + 1] = ended = begun


@entry_point
def _fill(numbers: Ints, bag_edges: Ints, places: Ints, edges: Ints, last_in: Ints, table: Ints) -> int:
    """Returns the most names that a row has."""
    most = 0
    for i in range(len(table)):
        count = 0
        for place in places[edges[i] : edges[i + 1]]:
            for number in numbers[bag_edges[place] : bag_edges[place + 1]]:
                if last_in[number] != i:
                    last_in[number], table[i, count] = i, number
                    count += 1
        most = max(most, count)
    return most
