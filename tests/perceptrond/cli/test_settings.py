import re
import subprocess
import sys

import click
import pytest

from perceptrond.cli.config import Setting
from perceptrond.cli.main import COMMANDS, cli
from tests.support.cli import invoke, json_of
from tests.support.tables import write

RECORD = '{"a": 1, "b b": 2, "c": 3, "label": 1}'
RUN = "run --brokers 127.0.0.1:1 --topic t"


def report(*flags, **env):
    return json_of("replay", "-", *flags, env=env, input=RECORD)


def refusal(*arguments, **env):
    result = invoke(*arguments, env=env, input=RECORD)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def test_flag_then_environment_then_file_then_default(tmp_path):
    config = write(tmp_path, "budget = 3")
    assert report()["budget"] == 256
    assert report("--config", config)["budget"] == report(PERCEPTROND_CONFIG=str(config))["budget"] == 3
    assert report("--config", config, PERCEPTROND_BUDGET="none")["budget"] is None
    assert report("--config", config, "--budget", 1, PERCEPTROND_BUDGET="2")["budget"] == 1


def test_lists_come_from_every_source(tmp_path):
    assert report()["features"] == 3
    assert report("--ignore", "a", "--ignore", "b b")["features"] == 1
    assert report(PERCEPTROND_IGNORE="a, b b")["features"] == 1
    assert report("--config", write(tmp_path, 'ignore = ["a", "b b"]'))["features"] == 1
    assert report("--config", write(tmp_path, 'ignore = "b b"'))["features"] == 2


@pytest.mark.parametrize(
    ("line", "readout"),
    [("no-readout = true", False), ("readout = false", False), ("no_readout = false", True)],
)
def test_a_switch_is_known_by_both_its_names(line, readout, tmp_path):
    arguments = ["-", "--config", str(write(tmp_path, line))]
    root = click.Context(cli)
    assert (
        cli.get_command(root, "replay").make_context("replay", arguments, root).params["readout"] is readout
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_file_serves_every_command(encoding, tmp_path):
    text = 'brokers = ["a:1"]\r\ntopic = "t"\r\ngamma = 0.2\r\nalpha = 5\r\n'
    text += "budget = 7 # é\r\npositive = true\r\n"
    config = write(tmp_path, text.encode(encoding))
    assert report("--config", config)["budget"] == 7
    assert json_of("plan", "--config", config)["B"] == pytest.approx(156.89723)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgte = 3", "nearest is budget"),
        ("commit-intervall = 3", "nearest is commit_interval"),
        ("window = 1.5", "window in"),
        ("budget = true", "from 1 to 4096"),
        ('label = ["a"]', "one value, not a list"),
        ("[run]\nbudget = 3", "Remove [run]"),
        ("label_wait = 1\nlabel-wait = 2", "twice"),
        ("label = spam", "line 1"),
        ('sasl_password = "hunter2"', "sasl_password_file"),
    ],
)
def test_a_wrong_file_is_refused(text, message, tmp_path):
    shown = refusal("replay", "-", "--config", write(tmp_path, text))
    assert message in shown and "hunter2" not in shown


def test_the_variables_of_a_kubernetes_service_are_harmless():
    names = ["PORT", "SERVICE_HOST", "SERVICE_PORT_HTTP", "PORT_8710_TCP", "PORT_8710_TCP_ADDR", "MODEL_PORT"]
    result = invoke(
        "replay", "-", env={f"PERCEPTROND_{name}": "tcp://x:8710" for name in names}, input=RECORD
    )
    assert result.exit_code == 0 and "PERCEPTROND" not in result.stderr


def test_no_other_variable_passes_silently():
    assert "nearest is PERCEPTROND_BUDGET" in refusal("replay", "-", PERCEPTROND_BUGDET="3")
    assert "PERCEPTROND_WINDOW: '0'" in refusal("replay", "-", PERCEPTROND_WINDOW="0")
    result = invoke("replay", "-", env={"PERCEPTROND_VERSION": "1"}, input=RECORD)
    assert result.exit_code == 0 and "PERCEPTROND_VERSION is not a setting" in result.stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("replay - --budget 0", "from 1 to 4096, or none"),
        ("replay - --budget 4097", "from 1 to 4096, or none"),
        ("replay - --threshold nan", "probability"),
        ("replay - --label-wait 5", "needs --id"),
        ("replay - --label-timeout 5", "--label-timeout needs --id"),
        ("replay - --id id --label-timeout 5", "needs --event-time"),
        ("replay - --id id --label-timeout 5 --label-wait 0", "needs --label-wait above 0"),
        ("replay - --id id --label-timeout 3M", "90s, 15m, 12h or 3d"),
        ("replay - --label-delay 3d", "needs --event-time"),
        ("replay - --label-delay 1.5", "a whole number of records"),
        ("replay - --labels -", "--labels needs --id"),
        ("replay - --event-time label", "cannot name the field"),
        ("replay - --unlabelled-is negative", "needs --label-wait"),
        ("replay - --kernel designed --gamma 0.1", "--gamma and --alpha"),
        ("replay - --gamma 0.1", "needs --kernel designed"),
        ("replay - --id label", "both --label and --id"),
        ("replay - --text a --ignore a", "both --ignore and --text"),
        ("replay - --encoding base64", "an encoding's name"),
        ("run --topic t", "--brokers"),
        (f"{RUN} --brokers a:b", "HOST:PORT"),
        (f"{RUN} --listen 8710", "HOST:PORT"),
        (f"{RUN} --group a/b", "topic's name"),
        (f"{RUN} --start-from yesterday", "earliest, latest"),
        (f"{RUN} --dead-letter-topic t", "a topic of its own"),
        (f"{RUN} --multiclass --threshold 0.2", "needs two classes"),
        ("undo --brokers 127.0.0.1:1 --from 2026-01-02 --until 2026-01-01", "later than --from"),
        ("undo --brokers 127.0.0.1:1 --from latest", "a time such as"),
        (f"{RUN} --sasl-username me", "needs --security-protocol"),
        (f"{RUN} --security-protocol sasl_ssl --sasl-mechanism plain --sasl-username me", "password-file"),
    ],
)
def test_a_wrong_call_names_its_mend(call, message):
    assert message in refusal(*call.split())


def test_help_loads_no_heavy_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "perceptrond", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert all(name in shown.stdout for name in COMMANDS)
    assert "click" in shown.stderr and not re.search(
        r"\| +(numpy|numba|kafka|aiohttp|river|scipy)\n", shown.stderr
    )


def test_each_flag_is_a_setting_but_for_those_that_pick_a_model_or_export_it():
    for name in COMMANDS:
        for option in cli.get_command(None, name).params:
            if isinstance(option, click.Option):
                flag_only = name in ("inspect", "restore") and option.name in ("model", "save")
                assert isinstance(option, Setting) != flag_only
