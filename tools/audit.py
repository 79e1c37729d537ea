"""After a chaos run: was each message of the input learned, or rejected, exactly once?"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from tools import released, traffic
from tools.broker import Broker
from tools.daemon import PERCEPTROND
from tools.load import LABEL_WAIT, LABELS, LATE_MODEL, MODELS, STRAY, TOPIC

GROUP, PREDICTIONS, DEAD_LETTERS = "chaos", "predictions", "dead-letters"
MODEL_FLAGS = ("--id", "id", "--label-wait", str(LABEL_WAIT), "--label-timeout", "600")
# What depends only on the order of the labels, and not on how they fell among the records.
LEARNED_FROM_LABELS = ("examples", "mistakes", "support_vectors", "evictions")
NOT_LEARNED = {"model", "rejected", "rejected_by_reason", "warnings"}


def audit(
    broker: Broker, upgraded_at: dict[tuple[str, int], int], scratch: Path
) -> tuple[dict[str, int], dict[str, int]]:
    """Returns the sizes of things, and the counts of defects."""
    messages = traffic.consume(broker, TOPIC)
    bad = Counter(message.value for message in messages if not message.key)
    ids = Counter(message.key.decode() for message in messages if message.key)
    good = [message for message in messages if message.key and not message.key.startswith(STRAY.encode())]
    records = {message.key.decode(): json.loads(message.value) for message in good}
    label_messages = traffic.consume(broker, LABELS)
    every_label = [json.loads(message.value) for message in label_messages]
    labels = {each["id"]: each["label"] for each in every_label if not each["id"].startswith(STRAY)}
    predictions = [json.loads(message.value) for message in traffic.consume(broker, PREDICTIONS)]
    predicted = Counter(prediction["id"] for prediction in predictions)
    letters = Counter(message.value for message in traffic.consume(broker, DEAD_LETTERS))
    reports = _run(*PERCEPTROND, "inspect", "--brokers", broker.address, "--group", GROUP)["models"]
    fed = Counter(message.partition % MODELS for message in good)

    learned_by_the_release = Counter(
        message.partition % MODELS
        for message in (*good, *label_messages)
        if message.offset < upgraded_at[message.topic, message.partition]
        and "label" in json.loads(message.value)
        and not message.key.startswith(STRAY.encode())
    )

    def differs_from_replay(report: dict[str, Any]) -> bool:
        own = [each for each in predictions if each["model"] == report["model"]]
        old = learned_by_the_release[report["model"]]
        if report["model"] != LATE_MODEL:
            replayed = _replay([records[each["id"]] for each in own], old, scratch)
            return _differ(report, replayed, replayed.keys() - NOT_LEARNED)
        labelled = [records[name] | {"label": label} for name, label in labels.items()]
        replayed = _replay(labelled, old, scratch)
        served = sum(each["prediction"] != labels[each["id"]] for each in own if each["id"] in labels)
        # The other baseline repeats the last label that had come when a record was served.
        baselines = report["baseline_mistakes"] | {"majority": replayed["baseline_mistakes"]["majority"]}
        known = {"served_mistakes": served, "baseline_mistakes": baselines}
        return _differ(report, replayed | known, {*LEARNED_FROM_LABELS, *known})

    sizes = {
        "Valid records sent": len(good),
        "Late labels sent": len(labels),
        "Messages sent with a wrong time": ids.total() - len(good) + len(every_label) - len(labels),
        "Bad messages sent": bad.total(),
    }
    late = reports[LATE_MODEL]["late_labels"]
    return sizes, {
        "Records lost": sum(max(0, fed[each["model"]] - each["examples"]) for each in reports),
        "Records learned twice": sum(max(0, each["examples"] - fed[each["model"]]) for each in reports),
        "Late labels lost or repeated": abs(len(labels) - late["matched"]) + late["repeated"],
        "Predictions missing or repeated": (ids - predicted).total() + (predicted - ids).total(),
        "Dead letters missing or repeated": (bad - letters).total() + (letters - bad).total(),
        "Models that differ from an unbroken replay": MODELS
        - sum(not differs_from_replay(r) for r in reports),
    }


def _differ(report: dict[str, Any], replayed: dict[str, Any], keys: set[str]) -> bool:
    differing = sorted(key for key in keys if report[key] != replayed[key])
    for key in differing:
        print(f"Model {report['model']} has {key} {report[key]}, not {replayed[key]}", file=sys.stderr)
    return bool(differing)


def _replay(records: list[dict[str, Any]], old: int, scratch: Path) -> Any:
    """The first `old` by the release, and the rest by this version, which may learn in another way."""
    before, after, saved = scratch / "before.jsonl", scratch / "after.jsonl", scratch / "before.snapshot"
    before.write_text("\n".join(map(json.dumps, records[:old])))
    after.write_text("\n".join(map(json.dumps, records[old:])))
    _run(*released.perceptrond(), "replay", before, *MODEL_FLAGS[:4], "--save", saved)
    return _run(*PERCEPTROND, "replay", after, *MODEL_FLAGS[:4], "--warm-start", saved)


def _run(*command: object) -> Any:
    return json.loads(subprocess.run([*map(str, command), "--json"], capture_output=True, check=True).stdout)
