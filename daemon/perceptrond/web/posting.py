"""POST /decide and POST /label: each is answered once the broker has what it brought."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import partial

from aiohttp import web

from perceptrond.errors import Failure
from perceptrond.web.deciding import Desk, Sent
from perceptrond.web.predict import SMALL_BODY_BYTES, Lane, Predictor
from perceptrond.web.published import Board
from perceptrond.web.query import choice_of, reasons_asked
from perceptrond.web.refusal import Refusal

LANES = ("small_posts", "large_posts")  # Not those of /predict, which must go on when the broker does not.
WRITE_SECONDS = 5.0  # For a small body. A large one gets three times as long.


class Poster:
    def __init__(self, board: Board, bodies: Predictor, workers: Mapping[str, Executor]) -> None:
        self._board, self._bodies = board, bodies
        self._lanes = [Lane(workers[name]) for name in LANES]
        self._desk: Desk | None = None

    async def decide(self, request: web.Request) -> web.Response:
        choice, explain = choice_of(request, self._board), reasons_asked(request)
        return await self._post(
            request, 200, partial(self._open_desk().decide, choice=choice, explain=explain)
        )

    async def label(self, request: web.Request) -> web.Response:
        choice = choice_of(request, self._board)
        return await self._post(request, 202, partial(self._open_desk().label, choice=choice))

    def _open_desk(self) -> Desk:
        board = self._board
        if board.inlet is None:
            if board.not_ready:
                raise Refusal(503, f"The daemon is not ready: {board.not_ready}. Try again shortly.")
            raise Refusal(
                403, "This route is off, since there is no broker to write to. Use `perceptrond run`."
            )
        self._desk = self._desk or Desk(board, board.inlet)
        return self._desk

    async def _post(self, request: web.Request, status: int, send: Callable[[bytes], Sent]) -> web.Response:
        async with self._bodies.body_of(request) as body:
            is_large, sent = len(body) > SMALL_BODY_BYTES, None
            try:
                async with asyncio.timeout(WRITE_SECONDS * (3 if is_large else 1)):
                    sent = await self._lanes[is_large].run(partial(send, body))
                    for offset in reversed(sent.offsets):
                        offset.result() if offset.done() else await asyncio.wrap_future(offset)
            except (TimeoutError, Failure) as error:
                if self._board.inlet and (sent or isinstance(error, Failure)):
                    self._board.inlet.courier.give_up()
                cause = str(error).rstrip(".") or "The broker has not confirmed the write in time"
                raise Refusal(503, f"{cause}. Send the same body again, which is safe.") from None
        return web.Response(body=sent.body, status=status, content_type="application/json")
