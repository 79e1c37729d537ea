"""GET /status.json: the reports of the models that this process has, and how the process is doing."""

import time
from collections import defaultdict, deque
from importlib.metadata import version
from itertools import zip_longest
from typing import Any

from mistakebound.model.frozen import Frozen
from perceptrond.web.history import History
from perceptrond.web.notices import Notices
from perceptrond.web.published import Board, Routine
from perceptrond.wording.summaries import summary_of

PACE_SAMPLES = 6


class Status:
    """Call it from one thread."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._version = version("perceptrond")
        self._notices = Notices(board)
        self._histories: defaultdict[int, History] = defaultdict(History)
        self._progress: deque[tuple[float, list[int]]] = deque(maxlen=PACE_SAMPLES)

    def sample(self) -> None:
        self._progress.append((time.monotonic(), [counters.examples for counters in self._board.counters]))
        self._notices.sample()
        for model, view in (self._board.followed | self._board.owned).items():
            self._histories[model].add(view.report())

    def document(self, curves_of: int | None = None, public: bool = True) -> dict[str, Any]:
        board, owned = self._board, self._board.owned
        views = dict(sorted((board.followed | owned).items()))
        document = {
            "version": self._version,
            "healthy": board.is_turning(),
            "not_ready": board.not_ready and str(board.not_ready),
            "in_transition": isinstance(board.not_ready, Routine),
            "broker_up": board.broker_up,
            "note": board.note,
            "owned": sorted(owned),
            "examples_per_second": self._pace(),
            "lag": sum(board.lag.values()) if board.lag else None,
            "models": [view.report(public) for view in views.values()],
            "notices": self._notices.standing(views, public),
            "summaries": [
                self._summary(model, views.get(model), public) for model in range(len(board.counters))
            ],
        }
        if curves_of is not None and views:
            model = curves_of if curves_of in views else min(views)
            self._histories[model].add(views[model].report())
            document["curves"] = {"model": model, **self._histories[model].columns()}
        return document

    def _summary(self, model: int, view: Frozen | None, public: bool) -> dict[str, Any]:
        board = self._board
        lags = [lag for (owner, _, _), lag in board.lag.items() if owner == model]
        place: dict[str, Any] = {
            "model": model,
            "lag": sum(lags) if lags else None,
            "partitions": board.partitions_of(model),
        }
        place |= {"to_relearn": board.to_relearn(model), "checkpoints": board.checkpoints.get(model)}
        if view is None:
            return place
        report = view.report(public=True)
        return place | {
            "restored": report["examples"] > board.counters[model].examples,
            "version": view.version,
            "fields_at_fault": self._notices.fields_at_fault(model, view, public),
            **summary_of(report, view.label_delay, place["partitions"] != []),
        }

    def _pace(self) -> list[float]:
        """What this process has learned lately, by model."""
        if len(self._progress) < 2:
            return [0.0] * len(self._board.counters)
        (start, before), (end, after) = self._progress[0], self._progress[-1]
        return [round((new - old) / (end - start), 1) for old, new in zip_longest(before, after, fillvalue=0)]
