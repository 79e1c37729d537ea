"""Writes the fixtures, under the latest release: `python -m tools.released 86d1d06 -m tests.released.record`.

They are the record of what was released. If a test of them fails, mend the code and leave them alone.
Those of an earlier release were written by this file as it then was.
"""

import base64
import gzip
import json
import pickle
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import mistakebound
from mistakebound.theory.svm import KernelSVM
from tests.released import streams, surface
from tests.released.recorded import FIXTURES, ask, probe, replay, teach
from tests.support.fixtures import real_broker
from tests.support.group import Group
from tools import released
from tools.daemon import Daemon

LEARNED, FURTHER, PROBES = 300, 16, range(9000, 9005)

SMALL = ["--budget", "12", "--window", "128"]
WORDS = ["--text", "note", "--categorical", "code", "--ignore", "b", "--positive", "spam"]
WAIT = ["--label-wait", "30"]
NEGATIVE = ["--unlabelled-is", "negative"]
SNAPSHOTS = {
    "prompt": ("mixed", SMALL),
    "waiting": ("weighted", [*SMALL, *WAIT, *WORDS, "--weight", "weight"]),
    "forest": ("long", [*SMALL, *WAIT]),
    "promise": ("late", [*SMALL, *WAIT, "--promise", "error=0.2"]),
    "serving-copy": ("positives", [*SMALL, *WAIT, *NEGATIVE, "--promise", "flags=0.3"]),
    "classes": ("routed", [*SMALL, *WAIT, "--multiclass", "--text", "note"]),
    "upgraded": ("later", [*SMALL, *WAIT]),  # From format 1, so it has the first reading of values.
}
STATE_TOPICS = {"promise": ["--text", "note", "--promise", "error=0.2"], "serving-copy": NEGATIVE}
WORD_ARGUMENTS = {"text": ["note"], "categorical": ["code"], "ignore": ["b"], "positive": "spam"}
PERCEPTRONS = {
    "words": (streams.worded, WORD_ARGUMENTS | {"promise": "error=0.2"}),
    "own-labels": (streams.named, {"text": ["note"], "own_labels": True}),
    "classes": (streams.routed, {"multiclass": True}),
}

# As on a broker that gives topics no ids. With one, the model would refuse any input topic but this one.
WITHOUT_TOPIC_IDS = """
from perceptrond.cli.main import main
from perceptrond.topics import layout
place = layout.TopicPlace
layout.TopicPlace = lambda _, *rest: place(None, *rest)
main()
"""


def write(name, content):
    path = FIXTURES / released.LATEST / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes):
        content = (
            json.dumps(content, ensure_ascii=False, indent=1 if "names" in name else None) + "\n"
        ).encode()
    path.write_bytes(content)


def stream(name):
    """What is learned before the save, the probes, and what follows."""
    make, cut = {
        "weighted": (streams.weighted, LEARNED),
        "routed": (streams.routed, LEARNED),
        "long": (streams.plain, 2800),  # The forest is weighed after 1,024 examples.
        "later": (lambda number: streams.mixed(number + 2000), LEARNED),
    }.get(name, (streams.mixed, LEARNED))
    probes = [streams.unlabelled(make(n)) for n in PROBES]
    if name == "mixed":
        messages = [make(number) for number in range(cut + FURTHER)]
        return messages[:cut], probes, messages[cut:]
    messages = streams.late(make, cut, name == "positives")
    while "label" not in messages[cut - 1] or not messages[cut - 1]["id"].endswith("0"):
        cut += 1  # Up to a label that has come early.
    return messages[:cut], probes, messages[cut : cut + 2 * FURTHER]


def check_queues(snapshot, flags):
    """A sample that waits must have something in each of the format's queues."""
    from perceptrond.snapshots import _decode

    _, body = _decode(snapshot)
    if "--label-wait" in flags:
        assert all(queue.entries for queue in body.queues), flags
    if "--unlabelled-is" in flags:
        assert body.serving.queue.entries, flags


def record_snapshot(folder, name, stream_name, flags):
    learned, probes, further = stream(stream_name)
    write(f"streams/{stream_name}.json", {"probes": probes, "further": further})
    flags, snapshot = ["--id", "id", *flags], folder / "saved.snapshot"
    start = ["--warm-start", FIXTURES / "792d756/snapshots/late-labels.snapshot"] * (name == "upgraded")
    _, report = replay(folder, [*learned[:2], [], *learned[2:]], *flags, *start, "--save", snapshot)
    predictions, last = replay(folder, further, *flags, "--warm-start", snapshot)
    check_queues(snapshot.read_bytes(), flags)
    write(f"snapshots/{name}.snapshot", snapshot.read_bytes())
    write(
        f"snapshots/{name}.json",
        {
            "flags": flags,
            "stream": stream_name,
            "report": report,
            "probed": probe(folder, snapshot, probes, flags),
            "went_on": {"predictions": predictions, "report": last},
        },
    )


def record_perceptron(name, make, arguments):
    def example(number):
        record = make(number)
        return {key: record[key] for key in record if key not in ("id", "label")}, record["label"]

    model = mistakebound.KernelPerceptron(12, window=128, **arguments)
    for number in range(LEARNED):
        model.learn_one(*example(number))
    write(f"perceptrons/{name}.pickle.gz", gzip.compress(pickle.dumps(model), mtime=0))
    if arguments.get("own_labels") or arguments.get("multiclass"):
        model.save(FIXTURES / released.LATEST / f"perceptrons/{name}.snapshot")
    probes, further = [example(n)[0] for n in PROBES], [example(LEARNED + n) for n in range(FURTHER)]
    write(
        f"perceptrons/{name}.json",
        {
            "arguments": {"budget": 12, "window": 128, **arguments},
            "probes": probes,
            "further": further,
            "report": model.report(),
            "probed": [ask(model, record) for record in probes],
            "went_on": {"predictions": teach(model, further), "report": model.report()},
        },
    )


def record_svm(kernel, scale):
    records = [streams.plain(number) for number in range(50)]
    rows, labels = [[r["a"], r["b"]] for r in records], [["no", "yes"][r["label"]] for r in records]
    svm = KernelSVM(0.3, 5, kernel=kernel, scale=scale).fit(rows[:40], labels[:40])
    write(f"svms/{kernel}.pickle.gz", gzip.compress(pickle.dumps(svm), mtime=0))
    write(
        f"svms/{kernel}.json",
        {
            "arguments": svm.get_params(),
            "report": svm.report_,
            "dual_coef": svm.dual_coef_.tolist(),
            "probes": rows[40:],
            "scores": svm.decision_function(rows[40:]).tolist(),
            "predictions": svm.predict(rows[40:]).tolist(),
        },
    )


def record_state_topic(group, name, flags):
    """Three commits, so that the waiting records lie in several parts, and some have left theirs."""
    records = [streams.mixed(number) for number in range(120)]
    waiting = records[80::2] + records[111::2]
    flags = [*SMALL, "--label-wait", "100", *flags]
    group.topic = f"released-{name}"
    group.create()
    where = [*group.where, "--topic", group.topic, "--id", "id", "--commit-interval", 0.3]
    program = [sys.executable, "-c", WITHOUT_TOPIC_IDS]
    group.daemons.append(Daemon([*where, *flags, *group.outputs], group.folder / "log", program))
    answered = [streams.label_of(record) for record in records[80:] if record not in waiting]
    early, ahead, held = map(streams.mixed, range(124, 127))
    waiting.append(ahead)  # A serving copy holds the labelled record that comes behind it.
    third = [*answered, streams.label_of(early), streams.unlabelled(ahead), held]
    first, second = ([*map(streams.unlabelled, part)] for part in (records[80:100], records[100:]))
    for messages in (records[:80] + first, second, third):
        group.send(messages)
        [report] = group.settle()
    # What compaction leaves: the last message of each key.
    kept = {message.key: message for message in group.read(group.state)}.values()
    read, served = len(group.read(group.topic)), len(group.read(group.predictions))
    further = [
        *map(streams.label_of, waiting),
        *map(streams.mixed, range(120, 124)),
        streams.unlabelled(early),
    ]
    group.send(further)
    [last] = group.settle()
    predictions = [json.loads(each.value) for each in group.read(group.predictions)[served:]]
    write(
        f"state-topics/{name}.json",
        {
            "flags": flags,
            "topic": group.topic,
            "next_offset": read,
            "messages": sorted(
                [each.offset, each.key.decode(), base64.b64encode(each.value).decode()]
                for each in kept
                if each.value
            ),
            "report": report,
            "further": further,
            "went_on": {"predictions": predictions, "report": last},
        },
    )


def main(folder):
    if not Path(mistakebound.__file__).is_relative_to(released.unpacked()):
        sys.exit(__doc__)
    for name, (stream_name, flags) in SNAPSHOTS.items():
        record_snapshot(folder, name, stream_name, flags)
    for name, (make, arguments) in PERCEPTRONS.items():
        record_perceptron(name, make, arguments)
    for kernel, scale in (("theorem10", "standard"), ("designed", "none")):
        record_svm(kernel, scale)
    write("names/flags.json", surface.flags())
    write("names/reasons.json", surface.reasons())
    write("names/printed.json", surface.printed_keys(folder))
    write("names/python.json", surface.python_names())
    with real_broker() as broker:
        for name, flags in STATE_TOPICS.items():
            with closing(Group(broker, folder)) as group:
                record_state_topic(group, name, flags)
        with closing(Group(broker, folder)) as group:
            write("names/served.json", surface.served_names(group))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
