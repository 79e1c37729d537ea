"""A forgotten span's labels withdraw their records."""

import numpy as np
import pytest

from mistakebound.model.model import Model
from mistakebound.model.timeline import covering, overlap, united
from mistakebound.settings import Settings
from tools.traffic import records, unlabelled

SPAN = 1100, 1200


def fed(settings, timed, spans=(), piece=64):
    model = Model(settings)
    model.forgotten = list(spans)
    for at in range(0, len(timed), piece):
        times, messages = zip(*timed[at : at + piece], strict=True)
        for events in model.encode([messages], times=times):
            list(model.take(events))
        model, times = Model.load(model.save()), model.label_times
        model.label_times = times
    return model


def opinions(model):
    return [each["probability"] for each in model.frozen().predict(records(20, 9000))], model.examples


@pytest.mark.parametrize(
    "settings",
    [Settings(ignore=("id",)), Settings(id="id"), Settings(id="id", label_wait=20, unlabelled_is="negative")],
)
def test_records_with_their_own_labels_are_neither_learned_nor_assumed_negative(settings):
    timed = list(enumerate(records(300), 1000))
    model = fed(settings, timed, [SPAN])
    assert opinions(model) == opinions(fed(settings, timed[:100] + timed[200:]))
    assert model.examples == 200 and not overlap(model.label_times, SPAN)


def test_late_labels_and_corrections_become_withdrawals():
    timed, sent = [], records(300)
    for at, record in enumerate(sent):
        timed.append((1000 + at, unlabelled(record)))
        if at >= 5:
            timed.append((1000 + at, {"id": sent[at - 5]["id"], "label": sent[at - 5]["label"]}))
        if at >= 20 and at % 10 == 0:
            timed.append((1000 + at, {"id": sent[at - 20]["id"], "label": not sent[at - 20]["label"]}))
    withdrawn = [
        (at, each | {"label": None} if "label" in each and 1100 <= at < 1200 else each) for at, each in timed
    ]
    settings = Settings(id="id", label_wait=50, unlabelled_is="negative")
    model = fed(settings, timed, [SPAN], piece=17)
    assert model.report() == fed(settings, withdrawn).report() != fed(settings, timed).report()


def test_a_class_that_only_the_span_has_is_never_known():
    timed = [
        (at, each | {"label": "bad" if 1100 <= at < 1200 else at % 3})
        for at, each in enumerate(records(300), 1000)
    ]
    assert fed(Settings(id="id", multiclass=True), timed, [SPAN]).learner.classes.names == ["1", "2", "0"]


def test_a_label_with_no_time_has_that_of_the_message_before_wherever_batches_end():
    timed = [(at if at % 100 == 0 else -1, each) for at, each in enumerate(records(300), 1000)]
    assert {fed(Settings(id="id"), timed, [SPAN], piece).examples for piece in (7, 300)} == {200}


def test_the_spans_hold_every_time_and_a_wrong_clock_marks_only_its_own():
    times, spans = np.random.default_rng(0).integers(0, 10**6, 2000), []
    times[700] = 10**12
    for part in np.split(times, 40):
        spans = covering(spans, part)
    assert len(spans) <= 16 and spans == united(spans)
    assert all(overlap(spans, (time, time + 1)) for time in times.tolist())
    assert not overlap(spans, (10**6, 10**12))
