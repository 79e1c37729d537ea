"""An ARFF file's words, and the attributes that it declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from mistakebound.rejection import MAX_FIELDS, MAX_NAME_CHARACTERS, Rejection, quoted
from perceptrond.errors import UsageError

MAX_HEADER_CHARACTERS = MAX_NAME_CHARACTERS

# As in Weka, commas and spaces both separate words.
_WORD = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[%'"].*|[{}]|[^\s,{}]+""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "string", "date": "date"}
_JAVAS_PART = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
_DIRECTIVES = {
    "y": "%Y",
    "yy": "%y",
    "M": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%d",
    "D": "%j",
    "E": "%a",
    "EEEE": "%A",
    "H": "%H",
    "h": "%I",
    "a": "%p",
    "m": "%M",
    "s": "%S",
    "S": "%f",
    "%": "%%",
    "Z": "%z",
    "X": "%z",
    "z": "%Z",
}


def words_of(line: str) -> list[str]:
    """With their quotes, and without a comment."""
    words = _WORD.findall(line)
    return words[:-1] if words and words[-1].startswith("%") else words


def unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    if len(word) < 2 or word[-1] != word[0]:
        raise ValueError(f"the quote in {quoted(word)} is not closed")
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), word[1:-1])


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    values: dict[str, None]  # A nominal attribute's, in order.
    date_format: str | None = None  # For strptime. None is ISO 8601.

    def read(self, word: str) -> str | None:
        """A cell as a table would have it. Raises ValueError if it is not of the declared type."""
        if word == "?":
            return None
        text = unquoted(word)
        try:
            if self.kind == "numeric":
                float(text)
            elif self.kind == "date":
                pattern = self.date_format
                time = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)
                return (time.date() if pattern and not re.search("%[HI]", pattern) else time).isoformat()
            elif self.kind == "nominal" and text.strip() not in self.values:
                raise ValueError
        except ValueError:
            what = {"numeric": "a number", "date": "a date in the format", "nominal": "among the values"}
            raise ValueError(
                f"{quoted(text)} is not {what[self.kind]} declared for {quoted(self.name)}"
            ) from None
        return text

    @property
    def zero(self) -> str | None:
        """What a sparse row means by leaving it out."""
        return "0" if self.kind == "numeric" else next(iter(self.values), None)


def read_attributes(lines: Iterator[tuple[int, str | Rejection]], name: str) -> list[Attribute]:
    """Takes the lines up to and with `@data`."""
    attributes: list[Attribute] = []
    size = 0
    for number, line in lines:
        try:
            if isinstance(line, Rejection):
                raise ValueError(line)
            keyword, *words = words_of(line) or ["@relation"]
            if keyword.lower() == "@data":
                return attributes
            if keyword.lower() == "@attribute":
                attributes.append(_attribute(words))
                size += len(line)
            elif keyword.lower() != "@relation":
                raise ValueError(f"{quoted(keyword)} is not @relation, @attribute or @data, as ARFF requires")
            if len(attributes) > MAX_FIELDS or size > MAX_HEADER_CHARACTERS:
                limit = f"{MAX_FIELDS:,} attributes or {MAX_HEADER_CHARACTERS:,} characters"
                raise ValueError(f"the header is over the limit of {limit}")
        except ValueError as error:
            raise UsageError(f"{name}, line {number}: {error}.") from None
    raise UsageError(f"{name} has no @data line, which ARFF requires. Is it cut short?")


def _attribute(words: list[str]) -> Attribute:
    if len(words) < 2:
        raise ValueError("an attribute needs a name and a type")
    name, kind, rest = unquoted(words[0]), words[1].lower(), words[2:]
    if kind == "{" and rest[-1:] == ["}"]:
        return Attribute(name, "nominal", dict.fromkeys(unquoted(word).strip() for word in rest[:-1]))
    if kind not in _KINDS:
        raise ValueError(
            f"the type of {quoted(name)} is {quoted(' '.join(words[1:]))}, and only numeric, string, date "
            "and {a, b} can be read. Put a name that has spaces in quotes"
        )
    pattern = " ".join(map(unquoted, rest)) if kind == "date" else ""
    return Attribute(name, _KINDS[kind], {}, _strptime_format(pattern) if pattern else None)


def _strptime_format(pattern: str) -> str:
    """From that of Java's SimpleDateFormat."""

    def directive(part: re.Match[str]) -> str:
        if part[0].startswith("'"):
            return part[0][1:-1].replace("%", "%%") or "'"
        if found := _DIRECTIVES.get(part[0]) or _DIRECTIVES.get(part[0][0]):
            return found
        raise ValueError(f"{quoted(part[0])} in the date format {quoted(pattern)} cannot be read")

    converted = _JAVAS_PART.sub(directive, pattern)
    if len(set(used := re.findall("%[^%]", converted))) < len(used):
        raise ValueError(f"the date format {quoted(pattern)} has a part twice")
    return converted
