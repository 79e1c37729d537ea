"""A request's body into its answers, a slice at a time, so that no list keeps the model or the memory."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from aiohttp import web

from mistakebound.model.answers import Prediction
from mistakebound.rejection import Reason, Rejection
from perceptrond.messages.batch import Payload
from perceptrond.messages.json import parse
from perceptrond.web.refusal import Refusal, json_response

MAX_RECORDS = 10_000
LIST_SECONDS = 5.0  # Of its thread's CPU time.
SLICE_SECONDS = 0.004  # About the longest that a single record waits for the model.

T = TypeVar("T")
Score = Callable[[Sequence[Payload]], list[Prediction | Rejection]]


def respond(score: Score, body: bytes) -> web.Response:
    values, is_list = values_in(body)
    answers = each_of(score, values, is_list)
    return json_response(answers if is_list else answers[0])


def values_in(body: bytes) -> tuple[list[Any], bool]:
    """And whether they came as a list."""
    try:
        parsed = parse(body)
    except Rejection as rejection:
        raise _refusal(rejection) from None
    if not isinstance(parsed, list):
        return [parsed], False
    if len(parsed) > MAX_RECORDS:
        raise _too_long(f"{MAX_RECORDS:,} records")
    return parsed, True


def each_of(
    work: Callable[[Sequence[Any]], Sequence[T | Rejection]], values: list[Any], is_list: bool
) -> list[T]:
    """Raises Refusal for the first that is rejected."""
    results = []
    for index, result in enumerate(_in_slices(work, values)):
        if isinstance(result, Rejection):
            raise _refusal(result, index=index) if is_list else _refusal(result)
        results.append(result)
    return results


def warned(answer: T, warning: str | None) -> T:
    if warning and isinstance(answer, dict):
        answer["warning"] = "; ".join(filter(None, [answer.get("warning"), warning]))
    return answer


def one_answer(answer: Prediction | Rejection) -> web.Response:
    if isinstance(answer, Rejection):
        raise _refusal(answer)
    return json_response(answer)


def _in_slices(score: Callable[[Sequence[Any]], Sequence[T]], values: list[Any]) -> Iterator[T]:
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
