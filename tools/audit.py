"""After a chaos run: was each message of the input learned, or rejected, exactly once?"""

import json
import subprocess
import sys
from collections import Counter
from itertools import pairwise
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
NOT_LEARNED = {"model", "rejected", "rejected_by_reason", "warnings", "wrong_clocks"}


def audit(
    broker: Broker, upgraded_at: dict[tuple[str, int], int], answers: dict[str, str | None], scratch: Path
) -> tuple[dict[str, int], dict[str, int]]:
    """Returns the sizes of things, and the counts of defects."""
    messages = traffic.consume(broker, TOPIC)
    bad = Counter(message.value for message in messages if not message.key)
    first = {message.key: message for message in reversed(messages) if message.key}  # /decide is retried.
    retries = sum(1 for message in messages if message.key) - len(first)
    ids = Counter(key.decode() for key in first)
    good = [message for key, message in first.items() if not key.startswith(STRAY.encode())]
    records = {message.key.decode(): json.loads(message.value) for message in good}
    label_messages = traffic.consume(broker, LABELS)
    every_label = [json.loads(message.value) for message in label_messages]
    sound = [each for each in every_label if not each["id"].startswith(STRAY)]
    given = [each for each in sound if each["label"] is not None]
    labels = {each["id"]: each["label"] for each in given}
    changes = {"corrected": len(given) - len(labels), "withdrawn": len(sound) - len(given)}
    served_texts = [message.value.decode() for message in traffic.consume(broker, PREDICTIONS)]
    predictions = list(map(json.loads, served_texts))
    predicted = Counter(prediction["id"] for prediction in predictions)
    dead = traffic.consume(broker, DEAD_LETTERS)
    unmatched = Counter(each.key for each in dead if dict(each.headers)["reason"] == b"unmatched")
    letters = Counter(each.value for each in dead if each.key not in unmatched)
    reports = _run(*PERCEPTROND, "inspect", "--brokers", broker.address, "--group", GROUP)["models"]
    fed = Counter(message.partition % MODELS for message in good)
    fed[LATE_MODEL] -= changes["withdrawn"]

    learned_by_the_release = _learned_by_the_release([*good, *label_messages], upgraded_at)

    def differs_from_replay(report: dict[str, Any]) -> bool:
        own = [each for each in predictions if each["model"] == report["model"]]
        old = learned_by_the_release[report["model"]]
        if report["model"] != LATE_MODEL:
            replayed = _replay([records[each["id"]] for each in own], old, scratch)
            return _differ(report, replayed, replayed.keys() - NOT_LEARNED)
        labelled = [records[each["id"]] | each for each in given]
        replayed = _replay(labelled, old, scratch)
        served = sum(each["prediction"] != labels[each["id"]] for each in own if each["id"] in labels)
        # The other baseline repeats the last label that had come when a record was served.
        baselines = report["baseline_mistakes"] | {"majority": replayed["baseline_mistakes"]["majority"]}
        known = {"served_mistakes": served, "baseline_mistakes": baselines}
        return _differ(report, replayed | known, {*LEARNED_FROM_LABELS, *known})

    sizes = {
        "Valid records sent": len(good),
        "Late labels sent": len(labels),
        "Messages sent with a wrong time": ids.total() - len(good) + len(every_label) - len(sound),
        "Corrections sent": changes["corrected"],
        "Withdrawals sent": changes["withdrawn"],
        "Records sent through /decide": len(answers),
        "Of those, written again by a retry": retries,
        "Bad messages sent": bad.total(),
    }
    late = reports[LATE_MODEL]["late_labels"]
    return sizes, {
        "Records lost": sum(max(0, fed[each["model"]] - each["examples"]) for each in reports),
        "Records learned twice": sum(max(0, each["examples"] - fed[each["model"]]) for each in reports),
        "Late labels lost or repeated": abs(len(labels) - late["matched"]) + abs(late["repeated"] - retries),
        "Corrections and withdrawals lost or repeated": sum(
            abs(late[name] - sent) for name, sent in changes.items()
        ),
        "Labels wrongly set aside": sum(
            times - key.startswith(STRAY.encode()) for key, times in unmatched.items()
        ),
        "Answers that are not on record as given": len(set(answers.values()) - {None, *served_texts}),
        "Predictions missing or repeated": (ids - predicted).total() + (predicted - ids).total(),
        "Dead letters missing or repeated": (bad - letters).total() + (letters - bad).total(),
        "Models that differ from an unbroken replay": MODELS
        - sum(not differs_from_replay(r) for r in reports),
    }


def span_to_undo(broker: Broker, after: int) -> tuple[int, int]:
    """A third of the labels since then. It parts no label from its correction."""
    labels = traffic.consume(broker, LABELS)
    times = [each.timestamp for each in labels if each.timestamp > after and _is_sound(each)]
    pauses = [time for before, time in pairwise(times) if time - before > 20]
    return pauses[len(pauses) // 3], pauses[2 * len(pauses) // 3]


def audit_undo(
    broker: Broker, upgraded_at: dict[tuple[str, int], int], span: tuple[int, int], scratch: Path
) -> dict[str, int]:
    """Is each model one that never saw the span's labels, and has nothing been said twice?"""
    messages = [
        each for topic in (TOPIC, LABELS) for each in traffic.consume(broker, topic) if _is_sound(each)
    ]
    messages = sorted(messages, key=lambda each: (each.timestamp, each.offset))
    values = [json.loads(each.value) for each in messages]
    records = {each["id"]: each for each in values if each.keys() - {"id", "label"}}
    labelled: list[list[dict[str, Any]]] = [[] for _ in range(MODELS)]
    for message, value in zip(messages, values, strict=True):
        if value.get("label") is not None and not span[0] <= message.timestamp < span[1]:
            labelled[message.partition % MODELS].append(records[value["id"]] | value)
    old = _learned_by_the_release(messages, upgraded_at)
    reports = _run(*PERCEPTROND, "inspect", "--brokers", broker.address, "--group", GROUP)["models"]
    predicted = Counter(json.loads(each.value)["id"] for each in traffic.consume(broker, PREDICTIONS))
    letters = Counter((each.key, each.value) for each in traffic.consume(broker, DEAD_LETTERS))
    return {
        "After the undo, predictions or dead letters repeated": sum(
            each.total() - len(each) for each in (predicted, letters)
        ),
        "After the undo, models that differ from a replay without its labels": sum(
            _differ(report, _replay(labelled[model], old[model], scratch), set(LEARNED_FROM_LABELS))
            for model, report in enumerate(reports)
        ),
    }


def _is_sound(message: Any) -> bool:
    return bool(message.key) and not message.key.startswith(STRAY.encode())


def _learned_by_the_release(messages: list[Any], upgraded_at: dict[tuple[str, int], int]) -> Counter[int]:
    return Counter(
        message.partition % MODELS
        for message in filter(_is_sound, messages)
        if message.offset < upgraded_at[message.topic, message.partition]
        and "label" in json.loads(message.value)
    )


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
