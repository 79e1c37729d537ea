"""A setting that is left out keeps its saved value."""

import json
from dataclasses import fields

import pytest

from mistakebound.classifier import KernelPerceptron
from mistakebound.settings import FIXED, Settings
from perceptrond.cli.main import cli
from tests.support.cli import invoke, json_of
from tests.support.programs import ROOT
from tools.traffic import records

FLAGS = "--label fraud --text note --weight w --budget 8 --promise error=0.2 --no-trees --id id --ignore d"


@pytest.fixture
def days(tmp_path):
    rows = [
        f"{each['id']},{each['a']},{each['b']},{each['d']},word{at % 7},{1 + at % 3},{each['label']}\n"
        for at, each in enumerate(records(400))
    ]
    for name, part in ("monday", rows[:200]), ("tuesday", rows[200:]), ("both", rows):
        (tmp_path / name).write_text("id,a,b,d,note,w,fraud\n" + "".join(part))
    json_of("replay", tmp_path / "monday", *FLAGS.split(), "--save", tmp_path / "model")
    return tmp_path


def go_on(days, *flags, **env):
    saving = "--warm-start", days / "model", "--save", days / "model"
    return invoke("replay", days / "tuesday", *saving, *flags, "--json", env=env)


def saved(days):
    return json_of("inspect", days / "model")["models"][0]["settings"]


def test_a_run_with_no_flags_goes_on_as_one_with_them_all(days):
    result = go_on(days)
    assert json.loads(result.stdout) == json_of("replay", days / "both", *FLAGS.split())
    [taken] = [line for line in result.stderr.splitlines() if "taken from the saved model" in line]
    assert all(each in taken for each in ("--label fraud", "--budget 8", "--no-trees", "--promise error=0.2"))
    assert "changed" not in result.stderr


def test_a_given_value_wins_from_any_source_even_the_default_and_is_logged(days):
    (days / "toml").write_text('promise = "none"\ntrees = true')
    log = go_on(days, "--config", days / "toml", "--weight", "none", PERCEPTROND_BUDGET="256").stderr
    for change in "budget from 8 to 256", "promise from error=0.2 to none", "trees from off to on":
        assert f"changed --{change}" in log
    assert saved(days).items() >= {"budget": 256, "promise": None, "weight": None, "ignore": ["d"]}.items()
    assert go_on(days, "--ignore", "none", "--id", "none").exit_code == 0
    assert saved(days).items() >= {"ignore": [], "id": None, "label": "fraud"}.items()


def test_checks_are_of_the_merged_settings(days):
    assert go_on(days, "--promise-slack", 5, "--label-wait", 50, "--unlabelled-is", "negative").exit_code == 0
    assert "The saved model has --unlabelled-is negative" in go_on(days, "--label-wait", 0).stderr
    assert "The saved model has --weight w" in go_on(days, "--ignore", "w").stderr
    assert "--label was 'fraud'" in go_on(days, "--label", "a").stderr
    assert (saved(days)["promise_slack"], saved(days)["label_wait"]) == (5, 50)


def test_rows_to_score_need_no_column_that_only_learning_reads(days):
    (days / "new").write_text("id,a,b,note\nx,0.1,0.2,word1\n")
    result = invoke("replay", days / "new", "--warm-start", days / "model", "--predictions", "-")
    assert (result.exit_code, json.loads(result.stdout)["id"]) == (0, "x")


def test_every_setting_that_may_change_can_be_given_its_default():
    options = {option.name: option for option in cli.get_command(None, "run").params}
    for setting in (each for each in fields(Settings) if each.name not in FIXED):
        option, default = options[setting.name], setting.default
        if isinstance(default, bool):
            assert option.secondary_opts
        elif default in (None, ()):
            assert option.type.convert("none", option, None) is None
        else:
            assert option.type.convert(default, option, None) == default


def test_a_library_model_takes_the_usual_label(tmp_path):
    learner = KernelPerceptron(budget=8)
    learner.learn_one({"a": 1.0}, True)
    learner.save(tmp_path / "model")
    report = json_of("replay", "-", "--warm-start", tmp_path / "model", input='{"a": 2, "label": false}')
    assert (report["examples"], report["budget"]) == (2, 8)


def test_a_released_snapshot_keeps_its_promise():
    old = ROOT / "tests/released/86d1d06/snapshots/promise.snapshot"
    [before] = json_of("inspect", old)["models"]
    line = json.dumps({"id": "new", "a": 1, before["settings"]["label"]: True})
    after = json_of("replay", "-", "--warm-start", old, input=line)
    assert (after["promise"]["target"], after["budget"]) == (before["promise"]["target"], before["budget"])
