"""After a chaos run: was each message of the input learned, or rejected, exactly once?"""

import json
import subprocess
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tools import traffic
from tools.broker import Broker
from tools.daemon import PERCEPTROND
from tools.load import LABEL_WAIT, LABELS, LATE_MODEL, MODELS, STRAY, TOPIC

GROUP, PREDICTIONS, DEAD_LETTERS = "chaos", "predictions", "dead-letters"
MODEL_FLAGS = ("--id", "id", "--label-wait", str(LABEL_WAIT), "--label-timeout", "600")
# What depends only on the order of the labels, and not on how they fell among the records.
LEARNED_FROM_LABELS = ("examples", "mistakes", "support_vectors", "evictions", "baseline_mistakes")
NOT_LEARNED = {"model", "rejected", "rejected_by_reason", "warnings"}


def audit(broker: Broker, scratch: Path) -> tuple[dict[str, int], dict[str, int]]:
    """Returns the sizes of things, and the counts of defects."""
    messages = traffic.consume(broker, TOPIC)
    bad = Counter(message.value for message in messages if not message.key)
    ids = Counter(message.key.decode() for message in messages if message.key)
    good = [message for message in messages if message.key and not message.key.startswith(STRAY.encode())]
    records = {message.key.decode(): json.loads(message.value) for message in good}
    every_label = [json.loads(message.value) for message in traffic.consume(broker, LABELS)]
    labels = {each["id"]: each["label"] for each in every_label if not each["id"].startswith(STRAY)}
    predictions = [json.loads(message.value) for message in traffic.consume(broker, PREDICTIONS)]
    predicted = Counter(prediction["id"] for prediction in predictions)
    letters = Counter(message.value for message in traffic.consume(broker, DEAD_LETTERS))
    reports = _perceptrond("inspect", "--brokers", broker.address, "--group", GROUP)["models"]
    fed = Counter(message.partition % MODELS for message in good)

    def differs_from_replay(report: dict[str, Any]) -> bool:
        own = [each for each in predictions if each["model"] == report["model"]]
        if report["model"] != LATE_MODEL:
            replayed = _replay((records[each["id"]] for each in own), scratch)
            return any(report[key] != replayed[key] for key in replayed.keys() - NOT_LEARNED)
        replayed = _replay((records[name] | {"label": label} for name, label in labels.items()), scratch)
        served = sum(each["prediction"] != labels[each["id"]] for each in own if each["id"] in labels)
        return report["served_mistakes"] != served or any(
            report[key] != replayed[key] for key in LEARNED_FROM_LABELS
        )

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


def _replay(records: Iterable[dict[str, Any]], scratch: Path) -> Any:
    path = scratch / "replayed.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    report = _perceptrond("replay", str(path), *MODEL_FLAGS[:4])
    path.unlink()
    return report


def _perceptrond(*arguments: str) -> Any:
    return json.loads(
        subprocess.run([*PERCEPTROND, *arguments, "--json"], capture_output=True, check=True).stdout
    )
