"""A text's words, in any script. It is cut at ASCII's marks, and a piece beyond ASCII is cut again."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import regex

from mistakebound.encoding import values

# Scripts that put no spaces between words. The Japanese mark for a long vowel belongs to none.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}\p{Tibetan}"
_TOKEN = regex.compile(
    rf"([[{_UNSPACED}]&&\w][[[{_UNSPACED}]&&\w]\p{{M}}]*)|([\w--[{_UNSPACED}]]+|\p{{Emoji_Presentation}})",
    regex.VERSION1,
)
_CHARACTER = regex.compile(r"\P{M}\p{M}*|\p{M}+")  # With its marks.
# Hyphens, points and underscores also hold codes together, so alone they part no words.
_PARTED = regex.compile(rf"[^\w.:'-]|[{_UNSPACED}].", regex.VERSION1)
_LONGEST_WORD = 256
# For each byte of UTF-8: a letter in lower case, and a space for whatever cuts.
FOLDED = bytes(ord(c.lower() if c.isalnum() or c == "_" else " ") for c in map(chr, range(128))) + bytes(
    range(128, 256)
)


def are_several(text: str) -> bool:
    """Whether it has several words. A long run of ASCII with no space, such as base64, has none."""
    is_data = len(text) > _LONGEST_WORD and text.isascii() and not any(map(text.__contains__, " ,;|"))
    return not is_data and _PARTED.search(text) is not None


def words(text: str) -> list[str]:
    """Distinct, in order, and without letter case. Where there are no spaces, characters and their pairs."""
    folded = text.encode("utf-8", "surrogatepass").translate(FOLDED).decode("utf-8", "surrogatepass")
    pieces = folded.split() if text.isascii() else chain.from_iterable(of_pieces(folded.split(" ")))
    return list(dict.fromkeys(pieces))


def of_pieces(pieces: list[str]) -> Iterator[tuple[str, ...]]:
    return map(_of_short_piece if max(map(len, pieces), default=0) <= values.SHORT else _of_piece, pieces)


def _of_piece(piece: str) -> tuple[str, ...]:
    if piece.isascii():
        return (piece,) if piece else ()
    found: list[str] = []
    for unspaced, word in _TOKEN.findall(values.normal(piece).casefold()):
        characters = _CHARACTER.findall(unspaced) if unspaced else [word]
        found += characters
        found += map(str.__add__, characters, characters[1:])
    return tuple(found)


_of_short_piece = lru_cache(maxsize=1 << 14)(_of_piece)
