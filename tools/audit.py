"""After a chaos run: was each message of the input learned, or rejected, exactly once?"""

import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from tools import traffic
from tools.broker import Broker
from tools.daemon import PERCEPTROND

GROUP, TOPIC, PREDICTIONS, DEAD_LETTERS = "chaos", "events", "predictions", "dead-letters"
MODELS = 2


def audit(broker: Broker, scratch: Path) -> tuple[dict[str, int], dict[str, int]]:
    """Returns the sizes of things, and the counts of defects."""
    messages = traffic.consume(broker, TOPIC)
    good = [message for message in messages if message.key]
    bad = Counter(message.value for message in messages if not message.key)
    ids = Counter(message.key.decode() for message in good)
    predictions = [json.loads(message.value) for message in traffic.consume(broker, PREDICTIONS)]
    predicted = Counter(prediction["id"] for prediction in predictions)
    letters = Counter(message.value for message in traffic.consume(broker, DEAD_LETTERS))
    reports = _perceptrond("inspect", "--brokers", broker.address, "--group", GROUP)["models"]
    fed = Counter(message.partition % MODELS for message in good)
    values = {message.key.decode(): message.value for message in good}

    def differs_from_replay(report: dict[str, Any]) -> bool:
        order = [prediction["id"] for prediction in predictions if prediction["model"] == report["model"]]
        path = scratch / "replayed.jsonl"
        path.write_bytes(b"\n".join(values[identity] for identity in order))
        replayed = _perceptrond("replay", str(path), "--id", "id")
        path.unlink()
        learned = replayed.keys() - {"model", "rejected", "rejected_by_reason"}
        return any(report[key] != replayed[key] for key in learned)

    sizes = {"Valid records sent": len(good), "Bad messages sent": bad.total()}
    return sizes, {
        "Records lost": sum(max(0, fed[each["model"]] - each["examples"]) for each in reports),
        "Records learned twice": sum(max(0, each["examples"] - fed[each["model"]]) for each in reports),
        "Predictions missing or repeated": (ids - predicted).total() + (predicted - ids).total(),
        "Dead letters missing or repeated": (bad - letters).total() + (letters - bad).total(),
        "Models that differ from an unbroken replay": MODELS
        - sum(not differs_from_replay(r) for r in reports),
    }


def _perceptrond(*arguments: str) -> Any:
    return json.loads(
        subprocess.run([*PERCEPTROND, *arguments, "--json"], capture_output=True, check=True).stdout
    )
