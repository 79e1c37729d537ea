"""The routes. The event loop only moves bytes: real work goes to a thread for each kind of request."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from perceptrond.web import metrics, page, posting
from perceptrond.web.auth import Access
from perceptrond.web.connections import note_request_in_hand
from perceptrond.web.predict import LANES, Predictor
from perceptrond.web.published import Board
from perceptrond.web.query import model_asked, reasons_asked, whole_number
from perceptrond.web.refusal import Refusal, json_response
from perceptrond.web.status import Status

SAMPLE_SECONDS = 1.0

T = TypeVar("T")

log = logging.getLogger(__name__)


def application(board: Board, access: Access) -> web.Application:
    routes = _Routes(board, access)
    app = web.Application(middlewares=[note_request_in_hand, _answer])
    app.add_routes(
        [
            web.get("/", routes.page),
            web.get("/status.json", routes.status),
            web.get("/metrics", routes.metrics),
            web.get("/healthz", routes.healthz),
            web.get("/readyz", routes.readyz),
            web.get("/readyz/predict", routes.readyz_predict),
            web.post("/predict", routes.predict),
            web.post("/decide", routes.decide),
            web.post("/label", routes.label),
        ]
    )
    app.cleanup_ctx.append(routes.background)
    return app


@web.middleware
async def _answer(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        response = await handler(request)
    except Refusal as refusal:
        response = refusal.response()
    response.headers.update(
        {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Server": "perceptrond"}
    )
    return response


def _readiness(why_not: str | None) -> web.Response:
    return web.Response(text="ready\n") if why_not is None else web.Response(status=503, text=f"{why_not}\n")


class _Routes:
    def __init__(self, board: Board, access: Access) -> None:
        self._board = board
        self._access = access
        # A queue each, so that no kind of request waits behind another.
        kinds = ("metrics", "status", *LANES, *posting.LANES)
        self._workers = {kind: ThreadPoolExecutor(1, kind) for kind in kinds}
        self._predictor = Predictor(board, self._workers)
        self._can_predict = False
        self._poster = posting.Poster(board, self._predictor, self._workers)
        self._counters = {route: metrics.RouteCounters(success) for route, success in metrics.ROUTES.items()}
        self._registry = metrics.registry(board, self._counters)
        self._status = Status(board)
        self._page = page.assemble()

    async def page(self, request: web.Request) -> web.Response:
        headers = {"Content-Security-Policy": self._page.content_security_policy}
        return web.Response(body=self._page.html, content_type="text/html", charset="utf-8", headers=headers)

    async def status(self, request: web.Request) -> web.Response:
        self._access.check_host(request)
        model = whole_number(request.query.get("curves", ""))
        public = not self._access.has_token(request)
        access = {"withheld": public, "takes_token": self._access.takes_token}
        return await self._on("status", lambda: json_response(self._status.document(model, public) | access))

    async def metrics(self, request: web.Request) -> web.Response:
        body = await self._on("metrics", lambda: generate_latest(self._registry))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def healthz(self, request: web.Request) -> web.Response:
        if self._board.is_turning():
            return web.Response(text="ok\n")
        seconds = self._board.seconds_since_turn()
        return web.Response(status=503, text=f"the loop has not turned for {seconds:.0f} seconds\n")

    async def readyz(self, request: web.Request) -> web.Response:
        return _readiness(self._board.not_ready)

    async def readyz_predict(self, request: web.Request) -> web.Response:
        board = self._board
        here = len(board.owned | board.followed)
        # A process that is still reading its other models would refuse requests that its peers can answer.
        loading = here < len(board.counters) and board.not_ready is not None and board.broker_up is not False
        self._can_predict = here > 0 and (self._can_predict or not loading)
        why = board.not_ready or "no owner has committed one"
        return _readiness(None if self._can_predict else f"no model to answer from yet: {why}")

    async def predict(self, request: web.Request) -> web.Response:
        return await self._counted("predict", self._access.check_predict, self._predict, request)

    async def decide(self, request: web.Request) -> web.Response:
        return await self._counted("decide", self._access.check_writing, self._poster.decide, request)

    async def label(self, request: web.Request) -> web.Response:
        return await self._counted("label", self._access.check_writing, self._poster.label, request)

    async def _predict(self, request: web.Request) -> web.Response:
        model, warning = model_asked(request, self._board)
        return await self._predictor.answer(request, model, reasons_asked(request), warning)

    async def _counted(
        self,
        route: str,
        admit: Callable[[web.Request], None],
        answer: Callable[[web.Request], Awaitable[web.Response]],
        request: web.Request,
    ) -> web.Response:
        started = time.perf_counter()
        try:
            admit(request)
            response = await answer(request)
        except Refusal as refusal:
            response = refusal.response()
        self._counters[route].requests[response.status] += 1
        self._counters[route].seconds += time.perf_counter() - started
        return response

    async def background(self, app: web.Application) -> AsyncIterator[None]:
        sampler = asyncio.create_task(self._keep_sampling())
        yield
        sampler.cancel()
        await asyncio.wait([sampler])
        for worker in self._workers.values():
            worker.shutdown(wait=False, cancel_futures=True)

    async def _keep_sampling(self) -> None:
        failing = False
        while True:
            try:
                await self._on("status", self._status.sample)
                failing = False
            except Exception:
                if not failing:
                    log.exception("cannot sample the models for the status page, and will keep trying")
                failing = True
            await asyncio.sleep(SAMPLE_SECONDS)

    async def _on(self, worker: str, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._workers[worker], work)
