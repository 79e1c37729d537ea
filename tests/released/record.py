"""Writes the fixtures, under the release: `python -m tools.released -m tests.released.record`.

They are the record of what was released. If a test of them fails, mend the code and leave them alone.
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

LEARNED, FURTHER, PROBES = 300, 16, range(1000, 1005)

SMALL = ["--budget", "12", "--window", "128"]
WORDS = ["--text", "note", "--categorical", "code", "--ignore", "b", "--positive", "spam"]
WAIT = ["--label-wait", "30"]
SNAPSHOTS = {
    "default": ("mixed", []),
    "no-budget": ("plain", ["--budget", "none"]),
    "no-readout": ("plain", [*SMALL, "--no-readout"]),
    "rbf": ("plain", [*SMALL, "--kernel", "rbf"]),
    "designed": ("plain", [*SMALL, "--kernel", "designed", "--gamma", "0.3", "--alpha", "4"]),
    "unscaled": ("plain", [*SMALL, "--scale", "none"]),
    "words": ("worded", [*SMALL, *WORDS]),
    "nested-label": ("nested", [*SMALL, "--label", "outcome.label"]),
    "late-labels": ("late", [*SMALL, *WAIT]),
    "serving-copy": ("positives", [*SMALL, *WAIT, "--unlabelled-is", "negative"]),
    "unlearned": ("unanswered", [*SMALL, *WAIT]),
}
WORD_ARGUMENTS = {"text": ["note"], "categorical": ["code"], "ignore": ["b"], "positive": "spam"}
PERCEPTRONS = {
    "buffered": (streams.mixed, {}),
    "words": (streams.worded, WORD_ARGUMENTS),
    "designed": (streams.plain, {"kernel": "designed", "gamma": 0.3, "alpha": 4, "scale": "none"}),
}

# As on a broker that gives topics no ids. With one, the model would refuse any input topic but this one.
WITHOUT_TOPIC_IDS = """
from perceptrond.cli.main import main
from perceptrond.service import layout
place = layout.TopicPlace
layout.TopicPlace = lambda _, offsets: place(None, offsets)
main()
"""


def write(name, content):
    path = FIXTURES / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes):
        content = (
            json.dumps(content, ensure_ascii=False, indent=1 if "names" in name else None) + "\n"
        ).encode()
    path.write_bytes(content)


def stream(name):
    """What is learned before the save, the probes, and what follows."""
    make = getattr(streams, name) if name in ("plain", "worded", "nested") else streams.mixed
    if name in ("late", "positives"):
        messages, cut, further = streams.late(LEARNED, name == "positives"), LEARNED, 2 * FURTHER
    elif name == "unanswered":
        records = [make(number) for number in range(4)]
        messages, cut, further = [*map(streams.unlabelled, records), *map(streams.label_of, records)], 4, 4
    else:
        messages, cut, further = [make(number) for number in range(LEARNED + FURTHER)], LEARNED, FURTHER
    return messages[:cut], [streams.unlabelled(make(n)) for n in PROBES], messages[cut : cut + further]


def record_snapshot(folder, name, stream_name, flags):
    learned, probes, further = stream(stream_name)
    write(f"streams/{stream_name}.json", {"probes": probes, "further": further})
    flags, snapshot = ["--id", "id", *flags], folder / "saved.snapshot"
    _, report = replay(folder, [*learned[:2], [], *learned[2:]], *flags, "--save", snapshot)
    predictions, last = replay(folder, further, *flags, "--warm-start", snapshot)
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
    if name != "buffered":
        model.report()  # Any question makes it learn the examples that wait.
    write(f"perceptrons/{name}.pickle.gz", gzip.compress(pickle.dumps(model), mtime=0))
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


def record_state_topic(group):
    """Three commits, so that the waiting records lie in several parts, and some have left theirs."""
    records = [streams.mixed(number) for number in range(120)]
    waiting = records[80::2] + records[111::2]
    flags = [*SMALL, "--label-wait", "100"]
    group.topic = "released-input"
    group.create()
    where = [*group.where, "--topic", group.topic, "--id", "id", "--commit-interval", 0.3]
    program = [sys.executable, "-c", WITHOUT_TOPIC_IDS]
    group.daemons.append(Daemon([*where, *flags, *group.outputs], group.folder / "log", program))
    answered = [streams.label_of(record) for record in records[80:] if record not in waiting]
    first, second = ([*map(streams.unlabelled, part)] for part in (records[80:100], records[100:]))
    for messages in (records[:80] + first, second, answered):
        group.send(messages)
        [report] = group.settle()
    # What compaction leaves: the last message of each key.
    kept = {message.key: message for message in group.read(group.state)}.values()
    read, served = len(group.read(group.topic)), len(group.read(group.predictions))
    further = [*map(streams.label_of, waiting), *map(streams.mixed, range(120, 124))]
    group.send(further)
    [last] = group.settle()
    predictions = [json.loads(each.value) for each in group.read(group.predictions)[served:]]
    write(
        "state-topic.json",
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
    for kernel, scale in (("theorem10", "standard"), ("designed", "none"), ("rbf", "standard")):
        record_svm(kernel, scale)
    write("names/flags.json", surface.flags())
    write("names/reasons.json", surface.reasons())
    write("names/printed.json", surface.printed_keys(folder))
    write("names/python.json", surface.python_names())
    with real_broker() as broker:
        with closing(Group(broker, folder)) as group:
            record_state_topic(group)
        with closing(Group(broker, folder)) as group:
            write("names/served.json", surface.served_names(group))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
