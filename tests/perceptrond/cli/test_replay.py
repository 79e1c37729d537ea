import json
import os
import pty
import resource
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.cli import invoke, json_of
from tests.support.programs import PERCEPTROND
from tests.support.tables import as_lines, as_table, people, write

ROWS = people(600)


def summary(rows, *flags):
    result = invoke("replay", "-", *flags, input=as_lines(rows))
    assert result.exit_code == 0, result.stderr
    return " ".join(result.stdout.split())


@pytest.mark.parametrize("cut", [1, 31, 32, 33, 300, 599])
@pytest.mark.parametrize("flags", [["--budget", 16, "--window", 64], ["--budget", "none"]], ids=str)
def test_two_halves_equal_one_unbroken_run(cut, flags, tmp_path):
    def run(name, rows, *more):
        outputs = ["--save", tmp_path / name, "--predictions", tmp_path / f"{name}.jsonl"]
        report = json_of("replay", "-", *flags, *outputs, *more, input=as_table(rows))
        predictions = map(json.loads, (tmp_path / f"{name}.jsonl").read_text().splitlines())
        return report, (tmp_path / name).read_bytes(), [each | {"line": None} for each in predictions]

    report, snapshot, predictions = run("whole", ROWS)
    first = run("first", ROWS[:cut])
    second = run("second", ROWS[cut:], "--warm-start", tmp_path / "first")
    assert len(predictions) == len(ROWS)
    assert (second[0], second[1], first[2] + second[2]) == (report, snapshot, predictions)


def test_a_saved_model_scores_a_table_with_no_labels(tmp_path):
    model = tmp_path / "model"
    json_of("replay", "-", "--save", model, input=as_table(ROWS))
    table = "who,age,income\nold,88,10\nyoung,18,8000\n"
    result = invoke("replay", "-", "--id", "who", "--warm-start", model, "--predictions", "-", input=table)
    scored = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["id"], each["prediction"]) for each in scored] == [("old", True), ("young", False)]
    changed = invoke("replay", "-", "--warm-start", model, "--kernel", "rbf", input=as_table(ROWS))
    assert changed.exit_code == 2 and "leave out --warm-start" in changed.stderr


def test_the_first_rejected_rows_are_shown_with_their_lines():
    result = invoke("replay", "-", "--json", input="x,label\n1,1\n\n" + "2,spam\n" * 50)
    assert json.loads(result.stdout)["rejected_by_reason"] == {"bad_label": 50}
    assert "line 4: the label 'spam'" in result.stderr and "--positive" in result.stderr
    assert result.stderr.count("rejected line") == 10


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("age,Labels\n1,1\n", "columns found: 'age', 'Labels'"),
        ('{"x": {"age": 1}, "y": 1}\n', "fields found: 'x.age', 'y'"),
        ("x,label\n", "holds no records"),
        ("x,label\n1,a\n2,b\n", "all 2 were rejected. The first is on line 2"),
        ('{"x": 1, "label": null}\n', "no usable row"),
    ],
)
def test_a_file_with_nothing_to_learn_is_a_wrong_call_and_writes_nothing(content, message, tmp_path):
    result = invoke("replay", "-", "--save", tmp_path / "model", input=content)
    assert (result.exit_code, result.stdout, os.listdir(tmp_path)) == (2, "", [])
    assert message in result.stderr


def test_outputs_are_checked_before_the_work(tmp_path):
    path = write(tmp_path, as_table(ROWS))
    for flags in (["--save", path], ["--predictions", path], ["--save", tmp_path / "no" / "model"]):
        assert invoke("replay", path, *flags).exit_code == 2
    assert path.read_text() == as_table(ROWS)


def test_the_summary_agrees_with_the_report():
    report, text = json_of("replay", "-", "--budget", 2, input=as_lines(ROWS)), summary(ROWS, "--budget", 2)
    found = report["outcomes"]["true_positive"]
    assert f"Mistakes {report['served_mistake_ratio']:.1%}" in text
    assert f"caught {found / (found + report['outcomes']['false_negative']):.1%}" in text
    assert f"right in {found / (found + report['outcomes']['false_positive']):.1%}" in text
    assert report["theorem10"]["ratio"] > 1 and "Theorem 10" not in text and "try --budget 4" in text


def test_the_summary_calls_a_proof_a_proof():
    separable = [{"x": 0.9 * sign, "label": sign} for sign in [1, 1, -1] * 2000]
    text = summary(separable, "--scale", "none")
    assert "Proven: at most" in text and "by the sharp bound" in text and "by Theorem 10" in text
    assert "Every label was negative" in summary([row | {"label": 0} for row in ROWS])


def test_a_terminal_gets_a_bar_and_no_escapes_from_the_file(tmp_path):
    path = write(tmp_path, as_table(ROWS) + "1,1,x,\x1b]0;title\x07\n")
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        [PERCEPTROND, "replay", path], stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while more := terminal.read(4096):
                shown += more
    assert process.returncode == 0
    assert b"601 rows" in shown and b"warning rejected line 602" in shown and b"\x1b]" not in shown


@pytest.mark.parametrize("ending", ["ctrl-c", "closed pipe"])
def test_an_early_end_is_quiet(ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    line = as_lines(ROWS[:1]).encode()
    with subprocess.Popen([PERCEPTROND, "replay", "-", "--predictions", "-"], bufsize=0, **pipes) as process:
        process.stdin.write(line)
        assert b"probability" in process.stdout.readline()  # A pipe flows from its first line.
        if ending == "ctrl-c":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            process.stdin.write(line)
        assert process.wait(60) == (130 if ending == "ctrl-c" else 1)
        assert [line for line in process.stderr if b"compiling" not in line] == []


def test_the_summary_survives_an_ascii_locale():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    table = as_table(ROWS).encode()
    shown = subprocess.run([PERCEPTROND, "replay", "-"], input=table, capture_output=True, env=environment)
    assert shown.returncode == 0 and b"The Perceptron erred" in shown.stdout


def test_a_full_disk_names_the_file_and_the_cause():
    result = invoke("replay", "-", "--predictions", "/dev/full", input=as_table(ROWS))
    assert result.exit_code == 1 and "/dev/full: No space left on device" in result.stderr


@pytest.mark.parametrize(("flags", "shown"), [([], "600 examples"), (["--json"], '"examples":600')])
def test_a_disk_with_no_room_for_the_model_leaves_the_summary_and_the_old_file(flags, shown, tmp_path):
    json_of("replay", "-", "--save", tmp_path / "model", input=as_lines(ROWS[:50]))
    old, limits = (tmp_path / "model").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(old), limits[1]))
    try:
        result = invoke("replay", "-", "--save", tmp_path / "model", *flags, input=as_lines(ROWS))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.exit_code == 1 and "cannot write" in result.stderr
    assert shown.replace(" ", "") in result.stdout.replace(" ", "")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]
