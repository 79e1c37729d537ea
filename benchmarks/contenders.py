"""Us and the peers. Each goes from a stream's JSON Lines to its count of mistakes, predicting first."""

import json
from collections.abc import Callable
from functools import partial

from river import compose, feature_extraction, forest, linear_model, preprocessing, tree

from benchmarks.command_line import vw_features
from benchmarks.streams import Stream
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline

BATCH = 1000
Contender = Callable[[Stream], int | None]  # None where it does not run.


def run_pipeline(stream: Stream, **settings: object) -> dict:
    pipeline = Pipeline(Settings(text=stream.text, **settings))
    for start in range(0, len(stream.lines), BATCH):
        pipeline.process(stream.lines[start : start + BATCH])
    return pipeline.report()


def ours(stream: Stream, **settings: object) -> int:
    return run_pipeline(stream, **settings)["served_mistakes"]


def progressive(model, stream: Stream, prepare: Callable[[dict], dict] | None = None) -> int:
    mistakes = 0
    for line in stream.lines:
        x = json.loads(line)
        y = bool(x.pop("label"))
        if prepare:
            x = prepare(x)
        mistakes += model.predict_one(x) != y
        model.learn_one(x, y)
    return mistakes


def river_features(stream: Stream):
    """What River's guides put before a linear model."""
    if stream.text:
        return feature_extraction.BagOfWords(on=stream.text[0])
    if not stream.categories:
        return preprocessing.StandardScaler()
    categories = compose.Select(*stream.categories) | preprocessing.OneHotEncoder(drop_zeros=True)
    numbers = set(json.loads(stream.lines[0])) - {"label", *stream.categories}
    return categories + (compose.Select(*numbers) | preprocessing.StandardScaler()) if numbers else categories


def river_linear(model: Callable[[], object], stream: Stream) -> int:
    return progressive(river_features(stream) | model(), stream)


def river_trees(model: Callable[..., object], stream: Stream) -> int | None:
    """Trees take raw values, with the categories named. They are not made for text."""
    return None if stream.text else progressive(model(nominal_attributes=list(stream.categories)), stream)


def vowpal_wabbit(options: str, stream: Stream) -> int:
    import vowpalwabbit

    workspace = vowpalwabbit.Workspace(f"--loss_function logistic --quiet {options}")
    mistakes = 0
    for line in stream.lines:
        x = json.loads(line)
        y = 1 if x.pop("label") else -1
        # Learning an example also gives the prediction made before it: one call does both.
        example = workspace.parse(f"{y} | {vw_features(x, stream.text)}")
        workspace.learn(example)
        mistakes += (example.get_simplelabel_prediction() > 0) != (y > 0)
        workspace.finish_example(example)
    workspace.finish()
    return mistakes


OURS, NO_READOUT, LOGISTIC, PERCEPTRON, ARF = "perceptrond", "no readout", "logistic", "Perceptron", "ARF"
CONTENDERS: dict[str, Contender] = {
    OURS: ours,
    NO_READOUT: partial(ours, readout=False),
    LOGISTIC: partial(river_linear, linear_model.LogisticRegression),
    PERCEPTRON: partial(river_linear, linear_model.Perceptron),
    "Hoeffding": partial(river_trees, tree.HoeffdingTreeClassifier),
    ARF: partial(river_trees, partial(forest.ARFClassifier, seed=0)),
    "VW": partial(vowpal_wabbit, ""),
    "VW -q ::": partial(vowpal_wabbit, "-q ::"),
}
