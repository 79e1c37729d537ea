"""The headers of what /decide and /label write: how a model knows such a message, and its answer."""

from typing import NamedTuple

import msgspec
import numpy as np

from mistakebound.model.decided import Receipt, is_sound
from perceptrond.messages.batch import Batch
from perceptrond.messages.headers import Headers, decode_headers

_PREFIX = "perceptrond-"
ANSWER, RECEIPT, LABEL = (_PREFIX + name for name in ("answer", "receipt", "label"))
LABEL_HEADERS: Headers = [(LABEL, b"")]


class Answer(NamedTuple):
    prediction: bytes  # The JSON that the caller got.
    digest: bytes  # Of the record, by which a retry is known.
    receipt: Receipt

    def headers(self, group: str) -> Headers:
        return [
            (ANSWER, self.prediction),
            (RECEIPT, msgspec.msgpack.encode((group, self.digest, self.receipt))),
        ]


class Posted(NamedTuple):
    """By position in a batch."""

    is_label: dict[int, bool]
    answers: dict[int, Answer]
    damaged: int


class _Prediction(msgspec.Struct):
    model: int


_RECEIPT = msgspec.msgpack.Decoder(tuple[str, bytes, Receipt])
_PREDICTION = msgspec.json.Decoder(_Prediction)


def posted_in(batch: Batch, group: str, model: int, forecast: np.dtype[np.void]) -> Posted:
    """A record that another group or model answered is, to this one, a record like any other."""
    is_label, answers, damaged, prefix = {}, {}, 0, _PREFIX.encode()
    for position, encoded in enumerate(batch.headers if any(batch.headers) else ()):
        if not encoded or prefix not in encoded:
            continue
        try:
            headers = dict(decode_headers(encoded))
            if LABEL in headers or RECEIPT in headers:
                is_label[position] = LABEL in headers
            if is_label.get(position) is False:
                of_group, digest, receipt = _RECEIPT.decode(headers[RECEIPT])
                if (of_group, _PREDICTION.decode(headers[ANSWER].decode()).model) != (group, model):
                    continue
                if not is_sound(receipt, forecast):
                    raise ValueError
                answers[position] = Answer(headers[ANSWER], digest, receipt)
        except (msgspec.DecodeError, ValueError, KeyError, RecursionError):
            damaged += 1
    return Posted(is_label, answers, damaged)
