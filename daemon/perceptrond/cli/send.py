"""`perceptrond send`: a file's rows onto a topic."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from mistakebound.rejection import MAX_RECORD_BYTES, Rejection
from mistakebound.settings import Settings
from perceptrond.cli import options
from perceptrond.cli.connection_options import connection_options
from perceptrond.cli.types import INPUT_FILE, TOPIC, number
from perceptrond.settings import Connection, FileFormat

if TYPE_CHECKING:
    from perceptrond.cli.reading import Account
    from perceptrond.files import Source
    from perceptrond.messages.batch import Batch

_LONGEST_BURST = 0.1  # Seconds of messages that may go at once after a stall.
_MOST_HELD = 100
# Narrower than JSON's grammar: 007 and a long id stay strings, which mean the same and lose no digit.
_NUMBER = re.compile(r"(?!-0$)-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_WORDS = {"": None, "true": True, "false": False}


@click.command()
@click.argument("file", type=INPUT_FILE)
@connection_options
@options.option("--topic", type=TOPIC, required=True, help="The topic to write to.")
@options.option("--rate", type=number("a number above 0", lambda x: x > 0, "n"), help="Messages a second.")
@options.option("--unlabelled", is_flag=True, help="Send a table although it has no label column.")
@options.record_options
@options.file_options
@options.json_option
def command(
    file: Path,
    connection: Connection,
    topic: str,
    rate: float | None,
    unlabelled: bool,
    settings: Settings,
    format: FileFormat,
    as_json: bool,
) -> None:
    """Produce a file's rows as JSON messages.

    FILE is anything that `replay` reads; - is standard input. A message's key is its --id. Give the daemon's
    own --text and --categorical, so that those cells are sent as they are written.
    """
    from perceptrond.cli.reading import Account, batches_with_progress
    from perceptrond.files import open_records
    from perceptrond.kafka.sender import Sender

    sent, key_of = 0, _keys(settings)
    with open_records(file, format, settings, labelled=not unlabelled) as source:
        account = Account(source)
        with Sender(connection, topic) as sender, batches_with_progress(source, "Sending") as batches:
            started = due = time.monotonic()
            for message in _after_an_object(_messages(batches, source, account), account):
                if rate:
                    now = time.monotonic()
                    if due > now:
                        time.sleep(due - now)
                    due = max(due, now - _LONGEST_BURST) + 1 / rate
                sender.send(key_of(message), message)
                sent += 1
    if as_json:
        seconds = round(time.monotonic() - started, 3)
        options.print_json({"topic": topic, "sent": sent, "rejected": account.rejected, "seconds": seconds})
    else:
        skipped = f" Rows that could not be read, and were not sent: {account.rejected:,}." * bool(
            account.rejected
        )
        click.echo(f"Sent {sent:,} message{'s' * (sent != 1)} to {topic}.{skipped}")


def _keys(settings: Settings) -> Callable[[bytes], bytes | None]:
    """A message's key is its id, if it has one that can be read."""
    from mistakebound.encoding.roles import Fields, id_text
    from perceptrond.messages.json import as_record

    fields = Fields(settings)

    def key_of(message: bytes) -> bytes | None:
        if settings.id and isinstance(record := as_record(message), dict):
            with suppress(Rejection):
                return (id_text(fields.split(record)[2]) or "").encode() or None
        return None

    return key_of


def _messages(
    batches: Iterator["Batch"], source: "Source", account: "Account"
) -> Iterator[tuple[bytes, int]]:
    """Each means to the daemon what its record means to `replay`, and suits other consumers too."""
    from perceptrond.cli.reading import payloads_of
    from perceptrond.files.columns import AsWritten
    from perceptrond.files.lines import too_large

    as_written = AsWritten(source.settings)

    def typed(name: str, cell: object) -> object:
        if isinstance(cell, float) and math.isinf(cell):
            return msgspec.Raw(b"1e999")  # It would go as null, and the daemon would learn from the row.
        if source.is_typed or not isinstance(cell, str):
            return cell
        text = cell.strip()
        if name in as_written:
            return cell if text else None
        number = text.removeprefix("+") if name == source.settings.label else text  # LIBSVM has +1 and -1.
        is_number = _NUMBER.fullmatch(number) and math.isfinite(float(number))
        return msgspec.Raw(number.encode()) if is_number else _WORDS.get(text.lower(), text)

    for batch in batches:
        for record, line in zip(payloads_of(batch), batch.positions, strict=True):
            if isinstance(record, dict):
                record = msgspec.json.encode({name: typed(name, cell) for name, cell in record.items()})
            elif isinstance(record, bytes) and b"\n" in record:  # Console consumers print a message a line.
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    record = msgspec.json.format(record, indent=-1)
            if isinstance(record, bytes) and len(record) <= MAX_RECORD_BYTES:
                yield record, line
            else:
                account.note(record if isinstance(record, Rejection) else too_large(), line)


def _after_an_object(messages: Iterator[tuple[bytes, int]], account: "Account") -> Iterator[bytes]:
    """Bad JSON is the daemon's to reject, but nothing is sent from a file that begins with nothing else."""
    from perceptrond.messages.json import as_record

    held = []
    for message, line in messages:
        if isinstance(rejection := as_record(message), Rejection):
            held.append((message, rejection, line))
            if len(held) == _MOST_HELD:
                break
        else:
            yield from (earlier for earlier, _, _ in held)
            yield message
            yield from (later for later, _ in messages)
            return
    for _, refusal, line in held:
        account.note(refusal, line)
    raise account.no_usable_row()
