"""POST /predict: answers from a published copy of the model, so it neither changes nor delays learning."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

from aiohttp import web

from mistakebound.model.answers import Prediction
from mistakebound.model.frozen import Frozen
from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from perceptrond.web import scoring
from perceptrond.web.published import Board
from perceptrond.web.refusal import Refusal

MAX_BODY_BYTES = MAX_RECORD_BYTES
MAX_QUEUED = 256
BODY_SECONDS = 10.0
# Bodies in memory at once, over all requests. Only bytes that arrived count, so a slow client holds little.
MAX_HELD_BYTES = 32 * MAX_BODY_BYTES
# One record up to this size costs less to answer on the spot than to hand to another thread.
SMALL_BODY_BYTES = 4096
LANES = ("small", "records", "lists")  # A body over that size is a large record or a long list.

T = TypeVar("T")


class _Together:
    """Single records that arrive in one turn of the event loop. A call to score costs more than a record."""

    def __init__(self, view: Frozen) -> None:
        self.view = view
        self.bodies: list[bytes] = []
        self.answers: list[dict[str, Any] | Rejection] = []


class Lane:
    """A thread and its queue. It works on one body at a time, which bounds its memory."""

    def __init__(self, worker: Executor) -> None:
        self._worker = worker
        self.queued = 0

    async def run(self, work: Callable[[], T]) -> T:
        if self.queued >= MAX_QUEUED:
            raise _busy()
        self.queued += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._worker, work)
        finally:
            self.queued -= 1


class Predictor:
    def __init__(self, board: Board, workers: Mapping[str, Executor]) -> None:
        self._board = board
        self._lanes = {name: Lane(workers[name]) for name in LANES}
        self._held_bytes = 0
        self._together: _Together | None = None

    async def answer(
        self, request: web.Request, model: int, explain: int | None, warning: str | None
    ) -> web.Response:
        async with self.body_of(request) as body:
            return await self._score(view_of(self._board, model), body, explain, warning)

    @asynccontextmanager
    async def body_of(self, request: web.Request) -> AsyncIterator[bytes]:
        _check_headers(request)
        body = bytearray()
        try:
            await self._receive(request, body)
            yield bytes(body)
        finally:
            self._held_bytes -= len(body)

    async def _score(
        self, view: Frozen, body: bytes, explain: int | None, warning: str | None
    ) -> web.Response:
        explain = view.settings.explain if explain is None else explain
        if not (explain or warning) and len(body) <= SMALL_BODY_BYTES and body.startswith(b"{"):
            if answer := await self._on_the_spot(view, body):
                return scoring.one_answer(answer)
        else:
            await asyncio.sleep(0)  # Or a client that pipelines its requests could keep the event loop.

        def score(records: Sequence[Any]) -> list[Prediction | Rejection]:
            return [scoring.warned(answer, warning) for answer in view.predict(records, explain)]

        return await self._lanes[_lane_of(body)].run(partial(scoring.respond, score, body))

    async def _on_the_spot(self, view: Frozen, body: bytes) -> dict[str, Any] | Rejection | None:
        if self._together is None or self._together.view is not view:
            self._together = _Together(view)
        together, place = self._together, len(self._together.bodies)
        together.bodies.append(body)
        await asyncio.sleep(0)  # For others to join.
        self._together = None
        # A view scores for one thread at a time, and the event loop must never wait for a worker.
        if not together.answers and not any(lane.queued for lane in self._lanes.values()):
            together.answers = view.predict(together.bodies, 0)
        return together.answers[place] if together.answers else None

    async def _receive(self, request: web.Request, body: bytearray) -> None:
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.content.iter_any():
                    body += chunk
                    self._held_bytes += len(chunk)
                    if len(body) > MAX_BODY_BYTES:
                        raise _too_large()
                    if self._held_bytes > MAX_HELD_BYTES and len(body) > SMALL_BODY_BYTES:
                        raise _busy()
        except TimeoutError:
            raise Refusal(408, f"The body did not arrive within {BODY_SECONDS:g} seconds.") from None
        except (web.RequestPayloadError, ConnectionError):
            raise Refusal(400, "The body was cut short or badly framed. Send it again.") from None


def view_of(board: Board, model: int) -> Frozen:
    view = board.view(model)
    if view is None:
        why = board.not_ready or "its owner has not committed it"
        raise Refusal(503, f"Model {model} is not here yet: {why.rstrip('.')}. Try again shortly.")
    return view


def _lane_of(body: bytes) -> str:
    if len(body) <= SMALL_BODY_BYTES:
        return "small"
    return "records" if body.lstrip().startswith(b"{") else "lists"


def _check_headers(request: web.Request) -> None:
    # A page of another site cannot send this type without a CORS preflight, which is never granted.
    if request.content_type != "application/json":
        raise Refusal(415, "Send the body as JSON, with 'Content-Type: application/json'.")
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise Refusal(415, "Send the body uncompressed, without a Content-Encoding.")
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise _too_large()


def _busy() -> Refusal:
    return Refusal(503, "Too many requests are waiting. Try again shortly.")


def _too_large() -> Refusal:
    message = f"The body is over the limit of {MAX_BODY_BYTES >> 20} MiB. Send less at a time."
    return Refusal(413, message, reason=Reason.TOO_LARGE)
