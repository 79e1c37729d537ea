import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from mistakebound.theory.svm import KernelSVM
from tests.support.cli import invoke, json_of

THEOREM = "--gamma", 0.2, "--alpha", 5


def data(count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 3))
    return X * [100, 1, 0.01] + 7, (X[:, 0] * X[:, 1] + 0.2 * rng.normal(size=count) > 0).astype(int)


def as_csv(X, y):
    rows = (f"{a},{b},{c},{label}\n" for (a, b, c), label in zip(X.tolist(), y, strict=True))
    return "a,b,c,label\n" + "".join(rows)


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def train(write):
    return write("train.csv", as_csv(*data(300, seed=0)))


@pytest.mark.parametrize("kernel", ["theorem10", "designed", "rbf"])
def test_it_reports_what_the_estimator_does(train, write, kernel):
    test = data(500, seed=1)
    report = json_of("fit", train, *THEOREM, "--kernel", kernel, "--test", write("test.csv", as_csv(*test)))
    svm = KernelSVM(0.2, 5, kernel=kernel).fit(*data(300, seed=0))
    assert {name: report[name] for name in svm.report_} == pytest.approx(svm.report_)
    assert report["test_error"] == pytest.approx(1 - svm.score(*test))
    assert report["converged"]


@pytest.mark.parametrize(("choice", "B"), [("paper", 156.897), ("least", 49.995), ("12.5", 12.5)])
def test_the_norm_bound_can_be_chosen(train, choice, B):
    report = json_of("fit", train, *THEOREM, "--norm-bound", choice)
    assert report["B"] == pytest.approx(B, rel=1e-4)
    assert report["squared_norm"] == pytest.approx(B, rel=1e-3)


def test_test_rows_change_neither_the_model_nor_the_scaling(train, write):
    X, y = data(200, seed=1)
    parts = {"plain": (X, y), "wild": (X * 1e4, y), "both": (np.vstack([X * 1e4, X]), np.append(y, y))}
    plain, wild, both = (
        json_of("fit", train, *THEOREM, "--test", write(f"{name}.csv", as_csv(*rows)))
        for name, rows in parts.items()
    )
    assert plain["objective"] == both["objective"] == json_of("fit", train, *THEOREM)["objective"]
    assert both["test_error"] == pytest.approx((plain["test_error"] + wild["test_error"]) / 2)
    assert plain["test_error"] < 0.25 < wild["test_error"]


def test_json_lines_on_standard_input_give_the_same_fit(train):
    X, y = data(300, seed=0)
    records = [{"label": bool(label), "c": c, "b": b, "a": a} for (a, b, c), label in zip(X, y, strict=True)]
    lines = "\n".join(map(json.dumps, records))
    assert json_of("fit", "-", *THEOREM, input=lines) == json_of("fit", train, *THEOREM)


def test_text_and_named_labels_mean_what_they_do_in_replay(write):
    rows = "".join(f"{n},win cash {n}x,spam\n{-n},see you {n}y,ham\n" for n in range(1, 30))
    train, test = "n,body,kind\n" + rows, "n,body,kind\n-5,CASH now,spam\n5,you there?,ham\n"
    roles = "--label", "kind", "--positive", "spam", "--text", "body", "--id", "n"
    report = json_of("fit", write("a.csv", train), "--test", write("b.csv", test), *THEOREM, *roles)
    assert (report["test_examples"], report["test_error"]) == (2, 0)


def test_bad_rows_are_counted_and_shown(write):
    file = write("rows.csv", "x,label\n0.5,1\n-0.5,0\n3,1\n0.1,maybe\n0.2,\n")
    result = invoke("fit", file, *THEOREM, "--scale", "none")
    assert "0.00% on 2 examples (3 rejected)" in result.stdout
    assert "(vacuous)" in result.stdout
    assert all(f"line {line}" in result.stderr for line in (4, 5, 6))


@pytest.mark.parametrize(
    ("rows", "warning"),
    [("x,label\n1,1\n2,1\n", "has the same label"), ("x,label\n1,1\n2,0\n", "no feature that")],
)
def test_likely_slips_get_a_warning(train, write, rows, warning):
    result = invoke("fit", write("rows.csv", rows), *THEOREM, "--test", train)
    assert result.exit_code == 0
    assert warning in result.stderr


def test_past_its_size_it_stops_reading_and_points_to_replay(write):
    result = invoke("fit", write("long.csv", "x,label\n" + "1,1\n2,0\n" * 500_000 + "3,maybe\n"), *THEOREM)
    assert result.exit_code == 2
    assert "at most 10,000 examples" in result.stderr
    assert "perceptrond replay" in result.stderr
    assert "maybe" not in result.stderr


@pytest.mark.parametrize(
    ("text", "named"),
    [("x,y\n1,2\n", "--label"), ('{"x": 1}\n', "--label"), ("x,label\n1,cat\n", "--positive")],
)
def test_an_unusable_file_is_refused_in_either_role(train, write, text, named):
    file = write("unusable", text)
    for result in (invoke("fit", file, *THEOREM), invoke("fit", train, *THEOREM, "--test", file)):
        assert result.exit_code == 2
        assert named in result.stderr.split("Error:")[1]


@pytest.mark.parametrize(
    ("gamma", "alpha", "named"),
    [(0.6, 5, "gamma < 0.5"), (0.2, 3, "alpha ≥ 5"), (0.001, 5, "no float holds")],
)
def test_values_outside_theorem_1_are_refused(train, gamma, alpha, named):
    result = invoke("fit", train, "--gamma", gamma, "--alpha", alpha)
    assert result.exit_code == 2
    assert named in result.stderr
    assert "--norm-bound" in result.stderr


def test_a_terminal_gets_a_progress_bar_and_the_result_stays_clean(train):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "perceptrond", "fit", train, *map(str, THEOREM), "--json"]
    shown = b""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as fit:
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends it with EIO.
            while chunk := terminal.read(4096):
                shown += chunk
        assert json.load(fit.stdout)["converged"]
    assert b"Fitting: objective" in shown
