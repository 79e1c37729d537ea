"""Reading the fixtures, and comparing today's results with the recorded ones."""

import json
from pathlib import Path

import pytest

from tests.support.cli import json_of

FIXTURES = Path(__file__).parent

# What differs between machines.
ROUNDING = {"rel": 1e-6, "abs": 1e-7}
# A saved model's blend may gain a predictor. It starts at no weight, and earns little in a few records.
SERVED_DRIFT = 0.01
# Many classes also learn their common names at another rate. As it opens, such a model predicts exactly.
CLASSES_DRIFT = 0.07


def load(name):
    then = json.loads((FIXTURES / f"{name}.json").read_bytes())
    if name.endswith("/classes"):
        then["went_on"]["drift"] = CLASSES_DRIFT
        report = then["went_on"]["report"]  # Importance follows what is served, and gives the fields' order.
        report["fields"] = {each["name"]: _without(each, "importance") for each in report["fields"]}
    if name.endswith("/unlearned"):  # It now serves the share of positives, in place of 0.5.
        then["probed"] = [_without(each, "probability") for each in then["probed"]]
    if "report" in then and "--text" not in then.get("flags", ()) and "text" not in then.get("arguments", ()):
        # Its notes were categories with capitals. They have new keys, so others stand in for them.
        for report in (then["report"], then.get("went_on", {}).get("report", {})):
            if isinstance(report.get("fields"), list):
                report["fields"] = {each["name"]: _without(each, "importance") for each in report["fields"]}
                report["fields"].get("note", {}).pop("shift", None)
                report["fields"].get("count", {}).pop("kind", None)  # It is now the commonest.
    return _of_the_copy(then) if name.endswith("/serving-copy") else then


def _of_the_copy(then):
    """A model with a serving copy goes on as that copy, whose scores and bounds were never shown.

    From then on, a record is judged at its turn, and an assumed negative is weighed by its chance.
    """
    kept = (
        "rejected",
        "rejected_by_reason",
        "waiting_records",
        "late_labels",
        "wrong_clocks",
        "promise",
        "budget",
    )
    served = ("examples", "served_mistakes", "baseline_mistakes", "outcomes", "log_loss", "auc", "positives")

    def only(report, *keys):
        return {key: report[key] for key in keys if key in report}

    def without_scores(predictions):
        return [_without(each, "score") for each in predictions]

    went_on = {
        "drift": 3 * SERVED_DRIFT,
        "predictions": without_scores(then["went_on"]["predictions"]),
        "report": only(then["went_on"]["report"], *kept),
    }
    report = only(then["report"], *kept, *served) | {"recent": only(then["report"]["recent"], *served)}
    return then | {"report": report, "probed": without_scores(then.get("probed", [])), "went_on": went_on}


def names_in(folder, suffix=".json"):
    """Those of every release, as in `86d1d06/snapshots/default`."""
    found = (path.relative_to(FIXTURES).as_posix() for path in FIXTURES.glob(f"*/{folder}/*{suffix}"))
    return sorted(name.removesuffix(suffix) for name in found)


def replay(folder, messages, *flags):
    """The predictions and the report."""
    source, predictions = folder / "messages.jsonl", folder / "predictions.jsonl"
    source.write_text("".join(json.dumps(message) + "\n" for message in messages))
    predictions.write_text("")
    report = json_of("replay", source, "--format", "jsonl", "--predictions", predictions, *flags)
    report.pop("scored", None)  # It sums up one run, and is no part of the model.
    return [json.loads(line) for line in predictions.read_bytes().splitlines()], report


def probe(folder, snapshot, probes, flags):
    """One at a time, since a record that waits for its label can end another's wait, which may teach."""
    return [replay(folder, [record], *flags, "--warm-start", snapshot)[0][0] for record in probes]


def assert_holds(now, then, where="result"):
    """All that was recorded is there, to within rounding. There may be more keys."""
    if isinstance(then, dict):
        assert isinstance(now, dict), where
        for key, value in then.items():
            assert key in now, f"{where}.{key} is gone"
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{where}[{index}]")
    else:
        assert now == (pytest.approx(then, **ROUNDING) if isinstance(then, float) else then), where


def assert_report(now, then):
    """The sharp bound may have been tightened, so long as it is still a bound."""
    if isinstance(then.get("fields"), dict):
        now = now | {"fields": {each["name"]: each for each in now["fields"]}}
    then = _with_one_theorem10(now, with_records_order(now, then))
    for span, old in ((now, then), (now["recent"], then["recent"])):
        if old.get("sharp"):
            ceiling = old["sharp"]["ratio"] * (1 + ROUNDING["rel"])
            assert span["mistakes"] / span["rounds"] <= span["sharp"]["ratio"] <= ceiling
    assert_holds(now, _without(then, "sharp") | {"recent": _without(then["recent"], "sharp")}, "report")


def with_records_order(now, then):
    """A promise's slack no longer shrinks, and its worst window no longer follows the labels' order."""
    if not (old := then.get("promise")):
        return then
    assert now["promise"]["kept"] and now["promise"]["slack"] >= old["slack"]
    return then | {"promise": _without(old, "slack", *["worst_window"] * (old["slack"] > old["allowance"]))}


def _with_one_theorem10(now, then):
    """It is no looser than any form that was a proof. The paper's is kept for as long as it is one."""
    paper, tight = then.get("theorem10"), then.get("theorem10_tight")
    if not paper:
        return _without(then, "theorem10_tight")
    closed = _without(paper, "applies", "witness") if paper["applies"] else None
    if closed:  # Its weights are the same, but only common fields keep their names.
        weights = (sorted(each["witness"].values()) for each in (now["theorem10"]["closed_form"], paper))
        assert_holds(*weights, "witness")
    ceiling = min((bound["ratio"] for bound in (closed, tight) if bound), default=float("inf"))
    assert now["mistake_ratio"] <= now["theorem10"]["ratio"] <= ceiling * (1 + ROUNDING["rel"])
    return _without(then, "theorem10_tight") | {"theorem10": {"closed_form": closed}}


def assert_went_on(predictions, report, then):
    """The Perceptron goes on exactly as it did, and what is served stays within SERVED_DRIFT."""
    assert_holds(
        predictions,
        [_without(each, "probability", "probabilities", "prediction") for each in then["predictions"]],
    )
    flipped, drift = 0, then.get("drift", SERVED_DRIFT)
    for new, old in zip(predictions, then["predictions"], strict=True):
        assert new["probability"] == pytest.approx(old["probability"], abs=drift)
        assert new.get("probabilities", {}) == pytest.approx(old.get("probabilities", {}), abs=drift)
        if new["prediction"] != old["prediction"]:
            assert old["probability"] == pytest.approx(0.5, abs=drift)
            flipped += 1
    old = then["report"]
    if "examples" not in old:
        return assert_holds(report, with_records_order(report, old))
    assert report["log_loss"] == pytest.approx(old["log_loss"], abs=SERVED_DRIFT)
    assert report["outcomes"] == pytest.approx(old["outcomes"], abs=flipped)
    for span, old_span in ((report, old), (report["recent"], old["recent"])):
        assert span["served_mistakes"] == pytest.approx(old_span["served_mistakes"], abs=flipped)
    served = ("log_loss", "outcomes", "served_mistakes", "served_mistake_ratio")
    assert_report(report, _without(old, *served) | {"recent": _without(old["recent"], *served)})


def ask(model, record):
    """A KernelPerceptron's answer, with the probability of the label that sorts last, such as True."""
    chances = model.predict_proba_one(record)
    return {"prediction": model.predict_one(record), "probability": chances[max(chances)]}


def teach(model, examples):
    """Its answer to each example before it learns it."""
    answers = []
    for record, label in examples:
        answers.append(ask(model, record))
        model.learn_one(record, label)
    return answers


def _without(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}
