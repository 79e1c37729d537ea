"""The compiled join against the slow one, on random streams of every kind of message."""

from unittest import mock

import numpy as np
import pytest

from mistakebound.learner.learner import Learner
from mistakebound.model.model import Model
from mistakebound.settings import Settings
from tests.support.slow_join import SlowJoin

KINDS = ["record", "labelled", "no_id", "label", "again", "again_labelled", "reuse", "withdrawal", "early"]


def random_stream(rng, waits):
    stream, contents, shares = [], {}, rng.dirichlet([6, 2, 0.3, 5, 0.5, 0.5, 0.5, 0.5, 0.5])
    reach, positives, pace = rng.choice([3, 30]), rng.choice([0.5, 1.0]), rng.choice([1, 3])
    for n in range(rng.choice([100, 1500], p=[0.8, 0.2])):
        kind, label = rng.choice(KINDS, p=shares), 1 if rng.random() < positives else -1
        new, old = len(contents), max(len(contents) - 1 - int(rng.exponential(reach)), 0)
        if kind in ("record", "labelled", "reuse") or not contents:
            identity = old if kind == "reuse" else new
            contents[identity] = n
            message = identity, n, label if kind == "labelled" or (kind == "reuse" and n % 2) else None
        elif kind.startswith("again"):
            message = old, contents[old], label if kind == "again_labelled" else None
        elif kind == "no_id":
            message = None, n, label
        else:
            message = new + n % 3 if kind == "early" else old, None, 0 if kind == "withdrawal" else label
        stream.append((*message, 10**12 + int(pace * n * waits)))
    return stream


def as_record(identity, content, label, _):
    fields = {} if content is None else {f"f{k}": float(content) for k in range(40)}
    return {"id": identity, **fields} | ({} if label is None else {"label": label or None})


def fast(stream, settings, rng):
    model, served, changes, unmatched, run = Model(settings), [], [], [], Learner.run

    def watched(learner, examples, steps, *rest):
        contents = examples.rows.values[examples.rows.starts[:-1]].tolist()
        changes.extend(
            (at, step["taught"], step["label"])
            for at, step in zip(contents, steps, strict=True)
            if step["judges"]
        )
        return run(learner, examples, steps, *rest)

    start = 0
    with mock.patch.object(Learner, "run", watched):
        while part := stream[start : start + rng.choice([1, 7, 400])]:
            for events in model.encode(
                [[as_record(*each) for each in part]], times=[each[3] for each in part]
            ):
                for answers in model.take(events, origin=lambda at, start=start: b"%d" % (start + at)):
                    assert not answers.rejections
                    served += [start + at for at in answers.positions]
                    unmatched += [int(origin) for _, origin in answers.unmatched]
            start += len(part)
            if rng.random() < 0.3:
                model = Model.load(model.save(whole=rng.random() < 0.5))
    return model, served, changes, unmatched


@pytest.mark.parametrize("seed", range(60))
def test_it_does_what_the_slow_one_does(seed):
    rng = np.random.default_rng(seed)
    wait = int(rng.choice([0, 2, 20, 5000]))
    timeout, assumes = (int(rng.choice([0, 300])), rng.random() < 0.5) if wait else (0, False)
    stream, slow = random_stream(rng, wait > 0), SlowJoin(wait, timeout, assumes)
    for position, message in enumerate(stream):
        slow.take(position, *message)
    unlabelled_is = "negative" if assumes else "dropped"
    settings = Settings(
        id="id",
        budget=2,
        trees=False,
        label_wait=wait,
        label_timeout=timeout / 1000 or None,
        unlabelled_is=unlabelled_is,
    )
    model, *done = fast(stream, settings, rng)
    assert done == [slow.served, slow.changes, slow.unmatched]
    report = model.report()
    assert {name: count for name, count in report["late_labels"].items() if count} == slow.counts
    believed = {content: label for content, _, label in slow.changes}
    assert report["rounds"] == sum(label != 0 for *_, label in slow.changes)
    assert (
        report["examples"]
        == sum(bool(new) - bool(old) for _, old, new in slow.changes)
        >= sum(map(bool, believed.values()))
    )
    assert report["positives"] == sum((new > 0) - (old > 0) for _, old, new in slow.changes)
