"""A text's words, in any script."""

import regex

from mistakebound.encoding import values

# Scripts that put no spaces between words. The Japanese mark for a long vowel belongs to none.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}\p{Tibetan}"
_TOKEN = regex.compile(
    rf"([[{_UNSPACED}]&&\w][[[{_UNSPACED}]&&\w]\p{{M}}]*)|([\w--[{_UNSPACED}]]+|\p{{Emoji_Presentation}})",
    regex.VERSION1,
)
_CHARACTER = regex.compile(r"\P{M}\p{M}*|\p{M}+")  # With its marks.
_ASCII = bytes(ord(c.lower()) if c.isalnum() or c == "_" else ord(" ") for c in map(chr, range(128))) * 2


def words(text: str) -> list[str]:
    """Distinct, in order, and without letter case. Where there are no spaces, characters and their pairs."""
    if text.isascii():
        return list(dict.fromkeys(text.encode().translate(_ASCII).decode().split()))
    found: list[str] = []
    for unspaced, word in _TOKEN.findall(values.normal(text).casefold()):
        characters = _CHARACTER.findall(unspaced) if unspaced else [word]
        found += characters
        found += map(str.__add__, characters, characters[1:])
    return list(dict.fromkeys(found))
