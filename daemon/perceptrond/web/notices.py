"""What needs someone's attention now, for the top of the status page."""

from collections import defaultdict
from typing import TypedDict

from mistakebound.model.frozen import Frozen
from mistakebound.monitoring.findings import Level
from mistakebound.rejection import HARMLESS, Reason, quoted
from perceptrond.web.published import Board, Routine
from perceptrond.web.recent import Lately
from perceptrond.wording import Report, advice, promise, rejections
from perceptrond.wording.advice import Found
from perceptrond.wording.spelling import count, percent, sentence

_WORST_FIRST = ("bad", "warn", "advice")
_REJECTIONS_OVER = 200  # Records.
_STEADY_OVER = 1000  # Records. A sound promise, too, has short spells of caution.
_MOST_NAMED = 3


class Notice(TypedDict):
    model: int | None
    level: Level
    text: str


class Notices:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._rejected: defaultdict[int, Lately] = defaultdict(Lately)
        self._blamed: defaultdict[int, Lately] = defaultdict(Lately)
        self._bold: defaultdict[int, Lately] = defaultdict(Lately)

    def sample(self) -> None:
        for model, counters in enumerate(self._board.counters):
            rejected = dict(counters.rejected)
            skipped = sum(rejected.pop(reason, 0) for reason in HARMLESS)
            self._rejected[model].add(counters.records - skipped, rejected)
            self._blamed[model].add(counters.records - skipped, counters.rejected_by_field)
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
            yield from self._of_rejections(model, view, public)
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

    def fields_at_fault(self, model: int, view: Frozen, public: bool) -> dict[str, float]:
        """Those that may be named, each with the share of the latest records that it had rejected."""
        records, fields = self._blamed[model].over(_REJECTIONS_OVER)
        if (
            model not in self._board.owned
            or not records
            or fields.total() <= rejections.NOTABLE_SHARE * records
        ):
            return {}
        named = (each for each in fields.most_common() if not public or each[0] in view.public_names)
        return {name: min(rejected / records, 1.0) for name, rejected in named}

    def _of_rejections(self, model: int, view: Frozen, public: bool) -> Found:
        records, reasons = self._rejected[model].over(_REJECTIONS_OVER)
        rejected = min(reasons.total(), records)  # The loop may have counted one and not yet the other.
        if rejected <= rejections.NOTABLE_SHARE * records:
            return
        [(commonest, _)] = reasons.most_common(1)
        cause, mend = rejections.cause(commonest), rejections.mend(commonest)
        if fields := list(self.fields_at_fault(model, view, public))[:_MOST_NAMED]:
            where = f"field{'s' * (len(fields) > 1)} {', '.join(map(quoted, fields))}"
            if commonest == Reason.BAD_VALUE:
                cause += f", in {where}"
            else:
                mend += f" Other records have values that cannot be used, in {where}."
        text = (
            f"Rejected {rejected:,} of the last {count(records, 'record')} ({percent(rejected / records)}). "
            f"The commonest cause: {cause}. {mend}"
        )
        yield "bad" if 2 * rejected >= records else "warn", f"{text.rstrip()} The log has examples."
