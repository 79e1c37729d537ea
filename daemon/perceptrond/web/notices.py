"""What needs someone's attention now, for the top of the status page."""

from collections import defaultdict
from typing import TypedDict

from mistakebound.model.frozen import Frozen
from mistakebound.monitoring.findings import Level
from mistakebound.rejection import HARMLESS
from perceptrond.web.published import Board, Routine
from perceptrond.web.recent import Lately
from perceptrond.wording import Report, advice, promise, rejections
from perceptrond.wording.advice import Found
from perceptrond.wording.spelling import count, percent, sentence

_WORST_FIRST = ("bad", "warn", "advice")
_REJECTIONS_OVER = 200  # Records.
_STEADY_OVER = 1000  # Records. A sound promise, too, has short spells of caution.
_REJECTED_SHARE = 0.01  # As in the alert.


class Notice(TypedDict):
    model: int | None
    level: Level
    text: str


class Notices:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._rejected: defaultdict[int, Lately] = defaultdict(Lately)
        self._bold: defaultdict[int, Lately] = defaultdict(Lately)

    def sample(self) -> None:
        for model, counters in enumerate(self._board.counters):
            rejected = dict(counters.rejected)
            skipped = sum(rejected.pop(reason, 0) for reason in HARMLESS)
            self._rejected[model].add(counters.records - skipped, rejected)
            if (view := self._board.view(model)) and (made := view.report()["promise"]):
                self._bold[model].add(made["records"], {"bold": made["bold"]})

    def standing(self, views: dict[int, Frozen], public: bool) -> list[Notice]:
        self.sample()
        notices = [Notice(model=None, level=level, text=text) for level, text in self._of_process()]
        for model, view in views.items():
            notices += (
                Notice(model=model, level=level, text=text) for level, text in self._of(model, view, public)
            )
        return sorted(notices, key=lambda notice: _WORST_FIRST.index(notice["level"]))

    def _of_process(self) -> Found:
        board = self._board
        not_ready, registry = board.not_ready, dict.fromkeys(board.awaiting_registry.values())
        if not board.is_turning():
            yield "bad", "The daemon's loop has stopped turning, so nothing is being learned. Restart it."
        for reason in registry:
            yield "bad", f"{sentence(reason)} Records wait in Kafka meanwhile, and none is lost."
        if not_ready and not isinstance(not_ready, Routine) and not_ready not in registry:
            yield "bad" if board.broker_up is False else "warn", sentence(not_ready)

    def _of(self, model: int, view: Frozen, public: bool) -> Found:
        board = self._board
        if model in board.owned:
            yield from self._of_rejections(model)
        if board.partitions is not None and not board.partitions_of(model):
            cause = f"the topic has {count(board.partitions, 'partition')} for {len(board.counters)} models"
            yield "warn", f"It gets no records, since {cause}. Add partitions to the topic."
        if left := board.to_relearn(model):
            yield (
                "advice",
                (
                    f"An undo or a restore is under way, with {count(left, 'offset')} left to read again. "
                    "Until then it answers from an earlier state, and new records wait in the topic."
                ),
            )
        for finding, text in zip(view.findings, view.warnings(public), strict=True):
            if finding.code != "rejections":  # The page says more of those itself.
                yield finding.level, sentence(text)
        report = view.report()
        yield from advice.troubles(report)
        if report["promise"]:
            yield from self._of_promise(model, report)

    def _of_promise(self, model: int, report: Report) -> Found:
        if chances := promise.chances_a_record(report):
            records, gains = self._bold[model].over(promise.ENOUGH_CHANCES / chances + _STEADY_OVER)
            if hollow := promise.hollowness(report, records, gains["bold"]):
                yield "warn", hollow

    def _of_rejections(self, model: int) -> Found:
        records, reasons = self._rejected[model].over(_REJECTIONS_OVER)
        rejected = min(reasons.total(), records)  # The loop may have counted one and not yet the other.
        if rejected <= _REJECTED_SHARE * records:
            return
        [(commonest, _)] = reasons.most_common(1)
        text = (
            f"Rejected {rejected:,} of the last {count(records, 'record')} ({percent(rejected / records)}). "
            f"The commonest cause: {rejections.cause(commonest)}. {rejections.mend(commonest)}"
        )
        yield "bad" if 2 * rejected >= records else "warn", f"{text.rstrip()} The log has examples."
