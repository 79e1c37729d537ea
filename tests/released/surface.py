"""The names that users' programs rely on, as the code that is running gives them."""

import importlib
import inspect
import json
import urllib.request

import click
from prometheus_client.parser import text_string_to_metric_families

import mistakebound
from tests.released import recorded, streams
from tests.support.cli import cli, json_of

MODULES = ("mistakebound.theory.design", "mistakebound.theory.guarantees", "mistakebound.theory.svm")
PAGES = ("/", "/healthz", "/metrics", "/readyz", "/status.json")

# Under these, the keys or values come from the data or the machine.
_DATA_KEYS = ("witness", "rejected_by_reason", "topics")
# The manual does not offer these, or says that they may change with the page.
_UNPROMISED = ("summaries", "require_between", "worded")
_DATA_LABELS = ("topic", "version", "python")


def flags():
    """As `replay --budget`, and for each of a flag's choices as `replay --scale none`."""
    found, context = [], click.Context(cli)
    for name in cli.list_commands(context):
        for parameter in cli.get_command(context, name).params:
            if isinstance(parameter, click.Option):
                found += [f"{name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts)]
                found += [f"{name} {parameter.opts[0]} {c}" for c in getattr(parameter.type, "choices", ())]
    return sorted(found)


def reasons():
    try:
        mistakebound.KernelPerceptron().learn_one({"a": 1}, None)
    except mistakebound.Rejection as rejection:
        return sorted(map(str, type(rejection.reason)))


def printed_keys(folder):
    """The keys of all that the commands and the estimator give as JSON."""
    records, snapshot = [streams.plain(number) for number in range(100)], folder / "model.snapshot"
    predictions, report = recorded.replay(folder, records, "--id", "id", "--save", snapshot)
    data, theory = folder / "messages.jsonl", ["--gamma", 0.3, "--alpha", 5]
    model = mistakebound.KernelPerceptron(ignore=["id"])
    recorded.teach(model, [(streams.unlabelled(record), record["label"]) for record in records])
    printed = {
        "prediction": predictions,
        "replay": report,
        "inspect": json_of("inspect", snapshot),
        "plan": [json_of("plan", *theory[:2]), json_of("plan", *theory, "--margin-error-ratio", 0.01)],
        "fit": json_of("fit", data, "--test", data, "--id", "id", *theory),
        "report()": model.report(),
    }
    return sorted(set(_paths(printed)))


def served_names(group):
    """The routes, keys, metrics and headers of a daemon that has learned and rejected."""
    group.create()
    group.send([*map(streams.plain, range(100)), b"bad"])
    daemon = group.start(*group.outputs).until_ready()
    group.settle()
    daemon.until(lambda: daemon.examples() == 100 and daemon.status()["lag"] is not None, "the status")
    daemon.until(lambda: "last_commit_timestamp" in daemon.get("/metrics")[1], "the commit's metric")
    request = urllib.request.Request(
        f"{daemon.url}/predict?model=0", b'{"a": 0.1}', {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
        answer = json.load(response)
    documents = {
        "POST /predict": answer,
        "/status.json": json.loads(daemon.get("/status.json?curves=0")[1]),
        "predictions topic": json.loads(group.read(group.predictions)[0].value),
        "dead letter headers": dict(group.read(group.dead_letters)[0].headers),
        "inspect --group": {"place": json_of("inspect", *group.where)["models"][0]["place"]},
    }
    routes = [f"GET {path}" for path in PAGES if daemon.get(path)[0] == 200]
    return sorted({*routes, *_paths(documents), *_metrics(daemon.get("/metrics")[1])})


def python_names():
    """Each public function, class and method, with its parameters."""
    found = {f"mistakebound:{name}": getattr(mistakebound, name) for name in mistakebound.__all__}
    for path in MODULES:
        for name, value in vars(importlib.import_module(path)).items():
            if not name.startswith("_") and getattr(value, "__module__", None) == path:
                found[f"{path}:{name}"] = value
    for name, owner in list(found.items()):
        if inspect.isclass(owner):
            methods = (each for each in vars(owner).items() if inspect.isfunction(each[1]))
            found |= {f"{name}.{method}": value for method, value in methods if not method.startswith("_")}
    return {name: parameters(found[name]) for name in sorted(found) if not name.endswith(_UNPROMISED)}


def parameters(function):
    """Each as its name, its kind and its default, which is None if it is required."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # An exception that adds nothing to the built-in one.
        return []
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in found]


def _paths(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            if key not in (*_DATA_KEYS, *_UNPROMISED):
                yield from _paths(item, f"{prefix}{key}.")


def _metrics(exposition):
    for family in text_string_to_metric_families(exposition):
        for sample in family.samples:
            if sample.name.startswith("perceptrond_"):
                yield f"{sample.name} {family.type}"
                for label, value in sample.labels.items():
                    yield f"{sample.name} {label}" + ("" if label in _DATA_LABELS else f"={value}")
