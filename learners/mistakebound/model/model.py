"""The whole model: it encodes records, joins labels to them, learns, reports, and is saved and loaded."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from mistakebound.encoding.encoder import Block, Encoder, Keys, Labelling, Record
from mistakebound.encoding.events import UNDATED, Events
from mistakebound.encoding.examples import Builder, Examples
from mistakebound.history.history import History
from mistakebound.history.stored import Journal
from mistakebound.join import delays, stored
from mistakebound.join.findings import findings
from mistakebound.join.join import Join, Origin
from mistakebound.join.state import MODES, RESULTS
from mistakebound.join.unlabelled import share_of_positives
from mistakebound.learner.learner import Learner, Scorer
from mistakebound.learner.steps import at_once
from mistakebound.model import decided, timeline
from mistakebound.model.answers import Answers
from mistakebound.model.classes import numbered, with_one_negative
from mistakebound.model.decided import Receipt
from mistakebound.model.frozen import Frozen
from mistakebound.monitoring.checks.checks import Checks
from mistakebound.monitoring.findings import Finding
from mistakebound.monitoring.reasons import steps_for
from mistakebound.numerics.arrays import Ints, Records
from mistakebound.rejection import Spell, as_argument
from mistakebound.settings import Settings
from mistakebound.store import opening, sections
from mistakebound.store.sections import Head, Library, Section, Snapshot


class Model:
    """One thread owns it. Results never depend on where a batch ends, or on a save and a load."""

    def __init__(
        self, settings: Settings, number: int = 0, learner: Learner | None = None, join: Join | None = None
    ) -> None:
        self.number, self.learner, self.join = number, learner or Learner(settings), join or Join(settings)
        self.rejected: Counter[str] = Counter()
        self.library = Library()
        self.negative: int | None = None  # How that label is written: −1 or 0.
        self.group, self.lineage = "replay", 0  # What its predictions' versions begin with.
        self.place: Any = None  # Where in its input the snapshot that it came from was taken.
        self.journal = Journal(History(settings)) if settings.entity else None
        self.forgotten: list[timeline.Span] = []  # It passes over the labels of these.
        self.label_times: list[timeline.Span] = []  # These hold every label's time. The caller saves them.
        self._last_time = 0
        self._read_as(settings)

    @property
    def history(self) -> History | None:
        return self.journal.history if self.journal else None

    def _read_as(self, settings: Settings) -> None:
        self.settings, self.encoder = settings, Encoder(settings, joins=True)
        self.checks = Checks(settings, self.encoder.fields.labels.seen, self.learner.known_fields)

    def reconfigure(self, settings: Settings, checked: bool = True) -> None:
        """Raises Changed for settings that would give what it has learned another meaning."""
        if checked:
            self.settings.check_change(settings, self.waiting > 0)
        self._read_as(settings)
        self.learner.reconfigure(settings)
        self.join.reconfigure(settings)
        if self.history:
            self.history.limit(settings.max_entities)

    def begin_lineage(self, replaced: int = 0) -> None:
        """Its past is no longer that of the model whose place it takes, which had the lineage `replaced`."""
        self.lineage = max(self.lineage, replaced) + 1

    @property
    def lineage_name(self) -> str:
        return f"{self.group}:{self.lineage}"

    @property
    def examples(self) -> int:
        return int(self.learner.counts().examples)

    @property
    def waiting(self) -> int:
        return int(self.join.status.waiting)

    @property
    def unlabelled_is(self) -> str | None:
        """What a record with no label is taken for just now, where records wait."""
        return MODES[self.join.status.mode] if self.settings.label_wait else None

    @property
    def label_delay(self) -> delays.Delay | None:
        return delays.usual(self.join.status)

    def encode(
        self,
        blocks: Iterable[Block],
        labels: Labelling = "optional",
        times: Sequence[int] = (),
        keys: Keys = (),
    ) -> Iterator[Events]:
        """It touches nothing that `take` does, so it may run ahead on another thread."""
        stamps = np.array(times) if len(times) and not self.settings.event_time else None
        labels = "optional" if self.settings.label_wait else labels
        for events in self.encoder.encode(self.checks.looked_over(blocks), labels, keys):
            if stamps is not None:  # The source's, for a message whose fields give none.
                own, given = events.times, stamps[np.array(events.positions, int)]
                events.times = given if own is None else np.where(own == UNDATED, given, own)
            yield events

    def take(
        self,
        events: Events | None = None,
        explain: int = 0,
        origin: Origin | None = None,
        given: Mapping[int, Receipt] | None = None,
    ) -> Iterator[Answers]:
        """A bounded piece of work at a time. The caller may stop, or save, after any.

        With no events, it only ends the waits that are over. `given` holds, by position, what a copy of the
        model has answered already.
        """
        events = events or Events(0, Builder().examples(), [], [])
        dated = None if events.times is None else timeline.Dated(events, self._last_time, self.forgotten)
        events = dated.events if dated else events
        if self.learner.classes:
            events = numbered(events, self.learner.classes)
        events, self.negative = with_one_negative(events, self.negative)
        self.checks.watch_rejections(len(events.positions) + len(events.rejections), events.rejections)
        points = self.settings.budget or int(self.learner.model.points.counts.points)
        pieces = events.cut(steps_for(events.examples.widths(), points) if explain else [])
        for examples, answers in (
            each
            for piece in pieces
            for each in self._answers(
                piece, explain, origin, decided.by_event(given, piece, self.learner) if given else {}
            )
        ):
            if dated:
                self._last_time, labels = dated.up_to(answers.end)
                self.label_times = timeline.covering(self.label_times, labels)
            self.rejected.update(rejection.reason.value for _, rejection in answers.rejections)
            self.checks.watch(examples, answers.forecasts.known, self.learner.counts().names_recycled)
            yield answers

    def _answers(
        self, events: Events, explain: int, origin: Origin | None, answered: dict[int, Records]
    ) -> Iterator[tuple[Examples, Answers]]:
        """Each with the examples as they were learned."""
        examples, positions, learner, status = (
            events.examples,
            events.positions,
            self.learner,
            self.join.status,
        )
        if self.settings.id is None and status.turn == status.arrivals:  # Every wait has length zero.
            self.join.behind = False
            steps = at_once(examples.labels)
            examples = self._finished(examples, steps, events)
            learned = _learned_before(steps, learner).tolist()
            forecasts = learner.run(examples, steps, explain=explain)
            yield examples, Answers(events.end, forecasts, positions, events.ids, events.rejections, learned)
            return
        start = 0
        for plan in self.join.plans(events, lambda: learner.rounds, origin, list(answered)):
            plan = plan._replace(examples=self._finished(plan.examples, plan.steps, events))
            receipts = (
                decided.held_against(plan.steps, plan.receipts, answered) if answered else plan.receipts
            )
            learned = _learned_before(plan.steps, learner)[plan.steps["serves"]].tolist()
            forecasts = learner.run(plan.examples, plan.steps, receipts, explain)
            self.join.keep(plan, forecasts.records, forecasts.weights)
            if learner.windows.is_crowded:
                self._settle_windows()
            end = positions[plan.taken] if plan.taken < len(positions) else events.end
            rejections = [each for each in events.rejections if start <= each[0] < end]
            rejections += [(positions[event], events.doubts[positions[event]]) for event in plan.rejected]
            rejections.sort(key=lambda each: each[0])
            served, start = plan.steps["serves"].nonzero()[0], end
            sources = plan.steps["event"][served].tolist()
            at, ids = [positions[event] for event in sources], [events.ids[event] for event in sources]
            yield (
                plan.examples,
                Answers(
                    end, forecasts[served.tolist()], at, ids, rejections, learned, plan.unmatched, plan.used
                ),
            )

    def _finished(self, examples: Examples, steps: Records, events: Events) -> Examples:
        if not self.history:
            return examples
        times = events.times[steps["event"]] if events.times is not None and len(events.times) else None
        return self.history.take(examples, steps, times)

    def _settle_windows(self) -> None:
        if self.settings.promise:
            self.learner.windows.settle(self.join.kept_numbers(), int(self.join.status.arrivals))

    def forget_waiting(self) -> int:
        """Drop the waiting records unlearned, where their labels will be skipped. Returns how many."""
        count = self.waiting
        self.join.give_up(True)
        list(self.take())
        self.join.give_up(False)
        return count

    def findings(self) -> list[Finding]:
        of_history = self.history.findings() if self.history else ()
        return [*self.learner.findings(), *of_history, *self.checks.findings(), *findings(self.join.status)]

    def late_labels(self) -> dict[str, int]:
        return {name: int(self.join.status[name]) for name in RESULTS}

    def report(self, spell: Spell = as_argument, more: Sequence[Finding] = ()) -> dict[str, Any]:
        return self._as_frozen(self.learner, spell, more, dict).report()

    def frozen(
        self, spell: Spell = as_argument, more: Sequence[Finding] = (), read: Callable[[Any], Record] = dict
    ) -> Frozen:
        """`more` are the caller's own findings."""
        scorer = self.learner.scorer()
        scorer.prior = share_of_positives.py_func(self.join.status)  # type: ignore[attr-defined]
        return self._as_frozen(scorer, spell, more, read)

    def _as_frozen(
        self, scorer: Scorer, spell: Spell, more: Sequence[Finding], read: Callable[[Any], Record]
    ) -> Frozen:
        counts = {
            "rejected": self.rejected.total(),
            "rejected_by_reason": dict(sorted(self.rejected.items())),
            "waiting_records": self.waiting,
            "unlabelled_is": self.unlabelled_is,
            "late_labels": self.late_labels(),
            "entities": int(self.history.table.status.entities) if self.history else None,
            "entity_evictions": int(self.history.table.status.evictions) if self.history else None,
            "wrong_clocks": int(self.join.status.wrong_clocks),
        }
        return Frozen(
            self.number,
            scorer,
            counts,
            [*self.findings(), *more],
            spell,
            read,
            self.lineage_name,
            journal=self.journal,
            label_delay=self.label_delay,
        )

    def save(self, place: Any = None, whole: bool = True) -> Snapshot:
        """A whole one holds its parts, and equal states then give equal bytes."""
        rejected = dict(sorted(self.rejected.items()))
        head = Head(
            sections.stored_settings(self.settings), self.number, place, rejected, self.library, self.lineage
        )
        head.forgotten, head.last_time = self.forgotten, self._last_time
        self._settle_windows()
        head.negative = self.negative
        learned = {name: Section(arrays) for name, arrays in sections.by_prefix(self.learner.save()).items()}
        learned |= self.journal.save(afresh=whole) if self.journal else ()
        return sections.pack(head, learned | dict(stored.save(self.join, afresh=whole)), whole)

    @classmethod
    def load(
        cls,
        snapshot: Snapshot,
        settings: Settings | None = None,
        whole: bool = True,
        earlier: Journal | None = None,
    ) -> Self:
        """Under `settings`, or its own. Unless `whole`, it is fit only to be frozen.

        A follower passes the journal of its `earlier` copy, which is brought up to date in place.
        Raises Damaged or Changed.
        """
        with opening.reading():
            head, found = opening.opened(snapshot, whole, earlier)
            then = sections.settings_of(head)
            arrays = {
                name: array for each, part in found.items() if "." not in each for name, array in part.items()
            }
            learner = Learner.load(then, arrays)
            if whole:
                join = stored.load(
                    then, found, learner.receipt, len(learner.classes.names) if learner.classes else 0
                )
            else:
                join = Join(then, stored.load_status(found))
            model = cls(then, head.model, learner, join)
            if model.journal:
                model.journal = earlier if earlier and earlier.held(head) else model.journal
                model.journal.load(head, found, whole)
            if whole:
                model._settle_windows()
        model.rejected, model.library, model.place = Counter(head.rejected), head.library, head.place
        model.lineage, model.forgotten, model._last_time = head.lineage, head.forgotten, head.last_time
        model.negative = head.negative
        if settings is not None:
            model.reconfigure(settings)
        return model


def _learned_before(steps: Records, learner: Learner) -> Ints:
    return learner.rounds + steps["learns"].cumsum() - steps["learns"]
