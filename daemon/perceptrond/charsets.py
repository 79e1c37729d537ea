"""Which encoding a file is in."""

from perceptrond.errors import UsageError

# Offered a second code page of single bytes, chardet takes a few Western accents for Polish or Cyrillic.
CODE_PAGES = ("cp1252", "cp932", "cp949", "gb18030", "big5hkscs")
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def encoding_of(head: bytes, *others: str) -> str:
    """A form of Unicode, or one of `others`."""
    import chardet  # Here, so that --help is quick.

    found = chardet.detect(
        head.rstrip(bytes(range(0x80, 0x100))),  # Its last character may be cut in two.
        max_bytes=len(head) + 1,
        include_encodings=_UNICODE + others,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return "utf-8" if found["encoding"] in ("ascii", None) else str(found["encoding"])


def refuse_if_ambiguous(head: bytes, encoding: str, name: str) -> None:
    """One stray byte rules UTF-8 out, and a code page would then misread every other accent."""
    text = head.decode(errors="replace")
    stray = text.count("\ufffd")
    if 0 < stray <= len(text) - len(text.encode("ascii", "ignore")) - stray:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise UsageError(
            f"{name} could be in two encodings: much of it is UTF-8, but line {line:,} is not. Pass "
            f"--encoding utf-8 to leave out such rows, or --encoding {encoding} to read it all as that."
        )
