"""A request's body into its answers, a slice at a time, so that no list keeps the model or the memory."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from aiohttp import web

from mistakebound.model.answers import Prediction
from mistakebound.rejection import Reason, Rejection
from perceptrond.messages.batch import Payload
from perceptrond.messages.json import parse
from perceptrond.web.refusal import Refusal, json_response

MAX_RECORDS = 10_000
LIST_SECONDS = 5.0  # Of its thread's CPU time.
SLICE_SECONDS = 0.004  # About the longest that a single record waits for the model.

Score = Callable[[Sequence[Payload]], list[Prediction | Rejection]]


def respond(score: Score, body: bytes) -> web.Response:
    try:
        parsed = parse(body)
    except Rejection as rejection:
        raise _refusal(rejection) from None
    if not isinstance(parsed, list):
        return one_answer(score([_as_record(parsed)])[0])
    if len(parsed) > MAX_RECORDS:
        raise _too_long(f"{MAX_RECORDS:,} records")
    answers = []
    for index, answer in enumerate(_in_slices(score, parsed)):
        if isinstance(answer, Rejection):
            raise _refusal(answer, index=index)
        answers.append(answer)
    return json_response(answers)


def one_answer(answer: Prediction | Rejection) -> web.Response:
    if isinstance(answer, Rejection):
        raise _refusal(answer)
    return json_response(answer)


def _in_slices(score: Score, values: list[Any]) -> Iterator[Prediction | Rejection]:
    """A record may cost a microsecond or a second, so each slice is sized by how long the last one took."""
    done, size, deadline = 0, 1, time.thread_time() + LIST_SECONDS
    while done < len(values):
        started = time.thread_time()
        if started > deadline:
            raise _too_long(f"{LIST_SECONDS:g} seconds' work, which scored {done:,} of its records")
        yield from score([_as_record(value) for value in values[done : done + size]])
        done += size
        size = 2 * size if time.thread_time() - started < SLICE_SECONDS else max(size // 2, 1)


def _as_record(value: Any) -> dict[str, Any] | Rejection:
    if isinstance(value, dict):
        return value
    return Rejection(Reason.NOT_OBJECT, 'a record must be a JSON object, such as {"amount": 12.5}')


def _refusal(rejection: Rejection, **place: int) -> Refusal:
    return Refusal(400, str(rejection), reason=rejection.reason, **place)


def _too_long(limit: str) -> Refusal:
    message = f"The list is over the limit of {limit}. Send fewer at a time."
    return Refusal(413, message, reason=Reason.TOO_LARGE)
