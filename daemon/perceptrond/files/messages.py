"""A file's record as a message: one that means the same to the daemon, and suits other consumers too."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from mistakebound.config import Roles
from perceptrond.files.table import is_as_written

# Narrower than JSON's grammar: 007 and a long id stay strings, which mean the same and lose no digit.
_NUMBER = re.compile(r"(?!-0$)-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_WORDS = {"": None, "true": True, "false": False}


def as_message(record: bytes | dict[str, Any], settings: Roles) -> bytes:
    if isinstance(record, dict):
        return msgspec.json.encode({name: _typed(name, cell, settings) for name, cell in record.items()})
    if b"\n" in record:  # From an indented file. Console consumers print a message a line.
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return msgspec.json.format(record, indent=-1)
    return record


def _typed(name: str, cell: str, settings: Roles) -> object:
    text = cell.strip()
    if is_as_written(name, settings):
        return cell if text else None
    number = text.removeprefix("+") if name == settings.label else text  # LIBSVM's labels are +1 and -1.
    return msgspec.Raw(number.encode()) if _NUMBER.fullmatch(number) else _WORDS.get(text.lower(), text)
