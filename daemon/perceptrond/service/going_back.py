"""What undo and restore share: a model from the past takes the place of the one that is there."""

from collections.abc import Callable, Collection
from contextlib import closing
from typing import NamedTuple

from mistakebound.model.model import Model
from mistakebound.model.timeline import united
from perceptrond import snapshots
from perceptrond.errors import SnapshotError, UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.settings import GroupSettings
from perceptrond.snapshots import Place
from perceptrond.topics.answered import Answered
from perceptrond.topics.layout import Layout, MissingTopic, find_layout, state_topic
from perceptrond.topics.offsets import Offsets
from perceptrond.topics.rewriting import Replacement, holding
from perceptrond.topics.shared_labels import waiting_labels
from perceptrond.topics.state import Contents, Damaged, StateReader
from perceptrond.topics.transactions import Commit


class Present(NamedTuple):
    """A model's last commit. Either is None if it is missing, or cannot be read."""

    model: Model | None = None
    contents: Contents | None = None


class Past(NamedTuple):
    model: Model
    place: Place  # Where it goes on.
    checkpoints: int = 0  # How many of the present's lead up to it.


Finder = Callable[[StateReader, int, Present], Past]  # It raises UsageError if there is no way back.


def layout_of(cluster: Cluster, group: GroupSettings) -> Layout:
    try:
        return find_layout(cluster, group.without_outputs())
    except MissingTopic as missing:
        raise UsageError(f"There is no topic {missing.name}. Create it, or check its name.") from None


def go_back(
    cluster: Cluster, group: GroupSettings, layout: Layout, models: Collection[int], find: Finder
) -> dict[int, Past]:
    """All of them, or none. A refusal comes before any owner is disturbed."""
    with closing(StateReader(cluster, state_topic(group.group))) as reader:
        for model in models:
            find(reader, model, present_of(reader, model))
        pasts, replacements = {}, {}
        with holding(cluster, group, layout, models) as rewrite:
            for model in models:
                present = present_of(reader, model)
                past = pasts[model] = find(reader, model, present)
                commit = _succeeding(cluster, group, layout, past, present.model)
                replacements[model] = Replacement(commit, present.contents, past.checkpoints)
            rewrite.commit(replacements)
    return pasts


def present_of(reader: StateReader, model: int, whole: bool = True) -> Present:
    try:
        stored = reader.read(model, None if whole else snapshots.parts_to_predict)
    except Damaged:
        stored = None
    if stored is None:
        return Present()
    try:
        return Present(snapshots.load(stored.snapshot, number=model, whole=whole), stored.contents)
    except SnapshotError:
        return Present(None, stored.contents)


def _succeeding(
    cluster: Cluster, group: GroupSettings, layout: Layout, past: Past, present: Model | None
) -> Commit:
    """What the group has said, to its readers and among its models, is not taken back."""
    model, place, was = past.model, past.place, present and present.place
    answered = Answered(layout, was.reached if was else {})
    if present and was:
        answered.advance(was, waiting_labels(present))
        model.forgotten = united(model.forgotten + present.forgotten)
        place.given, place.partitioners, place.ledger = was.given, was.partitioners, was.ledger
        if was.ledger:
            model.join.status.unmatched = present.join.status.unmatched
    else:
        mirrored = cluster.group_offsets(group.group)
        answered.pass_over({each: mirrored[each] for each in mirrored.keys() & layout.share(model.number)})
    place.reached = answered.saved()
    place.belong_to(group)
    model.begin_lineage(present.lineage if present else 0)
    offsets: Offsets = {each: place.offsets(each.topic)[each.number] for each in layout.share(model.number)}
    return Commit(model.save(place, whole=False), offsets, place, model.examples)
