"""What each message of a late-labelled stream says, whether or not its fields make an example."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec

from mistakebound.encoding.encoder import Encoded
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.encoding.roles import Fields, Id
from mistakebound.rejection import Rejection


class Message(msgspec.Struct, gc=False):
    position: int
    example: int | Rejection
    label: int
    id: Id
    has_features: bool = True
    readable: bool = True  # False if not even its label and id can be read.

    def usable_example(self) -> int:
        if isinstance(self.example, Rejection):
            raise self.example
        return self.example


def messages_of(encoded: Encoded, records: Sequence[Any], fields: Fields) -> list[Message]:
    examples = encoded.examples
    labels, featured = examples.labels.tolist(), (examples.widths() > 0).tolist()
    messages = list(map(Message, encoded.positions, range(len(examples)), labels, encoded.ids, featured))
    for position, rejection in encoded.rejections:  # A label needs none of the fields that come with it.
        try:
            if isinstance(records[position], Rejection):
                raise rejection
            _, value, identity = fields.split(records[position])
            messages.append(Message(position, rejection, fields.labels.read(value), identity))
        except Rejection:
            messages.append(Message(position, rejection, UNLABELLED, None, readable=False))
    return sorted(messages, key=attrgetter("position")) if encoded.rejections else messages
