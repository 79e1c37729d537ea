"""Making a group forget the labels of a span of time."""

import time
from contextlib import closing
from dataclasses import replace
from functools import partial

from mistakebound.model.model import Model
from mistakebound.model.timeline import Span, overlap, united
from perceptrond import snapshots
from perceptrond.counters import Counters
from perceptrond.errors import UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.service.backup import saved_models
from perceptrond.service.going_back import Past, Present, go_back, layout_of, present_of
from perceptrond.settings import SAVED_WITH_THE_GROUP, GroupSettings
from perceptrond.snapshots import Place
from perceptrond.topics.checkpoints import as_text
from perceptrond.topics.layout import Layout, state_topic
from perceptrond.topics.offsets import Lost, resumed_offsets, set_aside
from perceptrond.topics.state import Damaged, StateReader

_INSTEAD = "Nothing has changed. Restore an older backup and undo again, or start afresh with a new --group."


def undo(cluster: Cluster, name: str, start: int, end: int | None) -> tuple[Span, dict[int, Past]]:
    """Returns the span. It ends no later than now or the latest label, so that no slip stops all learning."""
    with closing(StateReader(cluster, state_topic(name))) as reader:
        models = range(saved_models(cluster, name))
        places = [_usable(model, present_of(reader, model, whole=False))[1] for model in models]
    now = round(1000 * time.time())
    latest = max([now, *(until for place in places for _, until in place.label_times or ())])
    span = start, now if end is None else min(end, latest)
    if span[0] >= span[1]:
        raise UsageError(f"--from is in the future: it is now {as_text(now / 1000)}.")
    place = places[0]
    group = GroupSettings(place.topic or "", name, len(models), labels_topic=place.labels_topic)
    group = replace(group, **{each: place.settings[each] for each in SAVED_WITH_THE_GROUP})
    layout = layout_of(cluster, group)
    return span, go_back(cluster, group, layout, models, partial(_before, cluster, group, layout, span))


def _usable(model: int, present: Present) -> tuple[Model, Place]:
    if present.model is None or present.model.place is None:
        raise UsageError(f"Model {model} has no saved state that can be read. Nothing has changed.")
    if present.model.place.group is None:
        raise UsageError(f"Model {model} was saved by a release that kept no checkpoints. {_INSTEAD}")
    return present.model, present.model.place


def _before(
    cluster: Cluster,
    group: GroupSettings,
    layout: Layout,
    span: Span,
    reader: StateReader,
    number: int,
    present: Present,
) -> Past:
    """The latest state that has taken no label of the span, under today's settings."""
    model, was = _usable(number, present)
    checkpoints = present.contents.checkpoints if present.contents else ()
    place, kept, today = was, len(checkpoints), model.settings
    try:
        while overlap(place.label_times or [], span):
            if (kept := kept - (place is not was)) == 0:
                oldest = (
                    f"its oldest is from {as_text(checkpoints[0].time)}" if checkpoints else "it has none"
                )
                raise UsageError(
                    f"No checkpoint of model {number} is from before the span: {oldest}. {_INSTEAD}"
                )
            head = reader.read_checkpoint(number, checkpoints[kept - 1], whole=False)
            place = snapshots.place_of(head) or was
        if place is not was:
            model = snapshots.load(reader.read_checkpoint(number, checkpoints[kept - 1]), number=number)
            model.reconfigure(today, checked=False)
        now = int(model.join.status.now)
        offsets, epochs = resumed_offsets(cluster, group, layout, number, place, Counters(), now)
    except Lost as lost:
        raise UsageError(
            f"The input no longer reaches back to the checkpoint of model {number}: {lost.cause}. "
            "Nothing has changed. To go on from what there is, export a checkpoint, and restore it."
        ) from None
    except Damaged as error:
        raise UsageError(f"A checkpoint of model {number} cannot be used: {error}. {_INSTEAD}") from None
    model.forgotten = united([*model.forgotten, span])
    going_on = layout.place(offsets, epochs, set_aside(place, group))
    going_on.label_times = place.label_times
    return Past(model, going_on, kept)
