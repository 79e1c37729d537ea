import json
import math
import sys

import pytest

from perceptrond.cli.plan_text import magnitude
from tests.support.cli import invoke, json_of

# γ, α, the paper's B, and the least B and ‖β‖₁ as solved on a grid.
REFERENCE = [
    (0.4, 5, 19.769356, 12.42, 2.5),
    (0.2, 5, 156.89723, 50.0, 5),
    (0.1, 10, 627.58890, 200, 10),
    (0.1, 5, 5.3316963e7, 471.4, 16.094),
    (0.05, 20, 2510.3556, 800, 20),
    (0.05, 10, 2.1326785e8, 1850.5, 31.935),
    (0.05, 5, 1.4964358e29, 66_976, 112.454),
    (0.02, 10, 4.0321757e45, 3.38e6, 546.8),
]


@pytest.mark.parametrize(("gamma", "alpha", "B", "least_B", "norm1"), REFERENCE)
def test_the_reference_values(gamma, alpha, B, least_B, norm1):
    plan = json_of("plan", "--gamma", gamma, "--alpha", alpha)
    assert plan["B"] == pytest.approx(B, rel=1e-7)
    assert plan["least_B"] == pytest.approx(least_B, rel=0.01)
    assert plan["kernel"]["norm1"] == pytest.approx(norm1, rel=0.01)
    assert plan["kernel"]["least_from_gamma"] >= 1
    assert plan["kernel"]["greatest"] <= alpha


def test_each_sample_size_uses_its_own_constant():
    plan = json_of("plan", "--gamma", 0.05, "--alpha", 6, "--epsilon", 0.1)
    samples = plan["samples"]
    assert samples["theorem1"] == pytest.approx(1600 * 2 * plan["B"])
    assert samples["corollary6"] == pytest.approx(1600 * 2 * plan["least_B"], abs=1)
    assert samples["theorem3"] == pytest.approx(1600 * plan["kernel"]["norm1"] ** 2, abs=1)
    assert samples["theorem11"] == pytest.approx(6400 * 2 * plan["B"])
    assert samples["theorem11_least_B"] == pytest.approx(6400 * 2 * plan["least_B"], abs=1)


def test_it_says_when_the_online_bound_reaches_a_target():
    arguments = "plan", "--gamma", 0.2, "--alpha", 5, "--margin-error-ratio", 0.01, "--target", 0.0646529
    examples = json_of(*arguments)["online"]["examples"]
    assert examples["theorem10"] == pytest.approx(1e6, rel=1e-4)
    assert examples["kernel"] == pytest.approx(1e6 * 5**2 / (2 * 156.89723), rel=1e-4)
    assert f"{examples['theorem10']:,}" in invoke(*arguments).stdout


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [("--alpha", 5), ()])
def test_nothing_overflows_at_a_tiny_margin(alpha):
    arguments = "plan", "--gamma", 0.001, *alpha, "--margin-error-ratio", 0.001
    result = json.loads(invoke(*arguments, "--json").stdout, parse_constant=pytest.fail)
    plan = result if alpha else next(plan for plan in result["trade_off"] if plan["alpha"] == 5)
    assert plan["B"] is None
    assert plan["log_B"] == pytest.approx(math.log(100) + 3600 * math.log(40_000) + 5)
    assert plan["samples"]["log_theorem1"] > plan["log_B"]
    assert "3.87e16571" in invoke(*arguments).stdout


def test_the_trade_off_ends_at_the_plain_hinge_loss():
    plans = json_of("plan", "--gamma", 0.05)["trade_off"]
    assert [plan["alpha"] for plan in plans] == [1.5, 2, 3, 5, 7, 10, 15, 20]
    costs = [plan["kernel"]["norm1"] for plan in plans]
    assert costs == sorted(costs, reverse=True)
    assert plans[-1]["kernel"]["coefficients"] == [20]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("--gamma", 0.6, "--alpha", 5), "needs 0 < gamma < 0.5"),
        (("--gamma", 0.2, "--alpha", 3), "needs alpha ≥ 5"),
        (("--gamma", 0.3, "--alpha", 6), "Theorem 11 needs 0 < gamma < 0.25"),
        (("--gamma", 0.2, "--alpha", 5), "Theorem 11 needs alpha > 5"),
        (("--gamma", 0.7, "--alpha", 5), "Lemma 4 needs 0 < gamma < 0.6667"),
        (("--gamma", 0.3, "--alpha", 5, "--epsilon", 0.6), "Theorem 1 needs 0 < epsilon < 0.5"),
        (("--gamma", 0.3, "--alpha", 5, "--margin-error-ratio", 0.1, "--target", 0.5), "which is 0.6"),
    ],
)
def test_a_theorem_out_of_range_is_named_and_the_others_still_answer(arguments, named):
    text = invoke("plan", *arguments).stdout
    assert named in text
    assert "Malicious" not in text
    plan = json_of("plan", *arguments)
    assert named in " ".join(plan["notes"])
    assert plan["least_B"] > 0


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("--gamma", 0), "gamma < 1"),
        (("--gamma", "nan"), "gamma < 1"),
        (("--gamma", 0.1, "--alpha", 1), "1 < alpha"),
        (("--gamma", 0.1, "--delta", 1), "below 1"),
        (("--gamma", 0.1, "--target", 0.1), "--margin-error-ratio"),
        (("--gamma", 0.1, "--plot", "plan.txt"), ".png"),
        (("--gamma", 0.1, "--plot", "nowhere/plan.png"), "no folder"),
    ],
)
def test_a_wrong_call_is_refused(arguments, named):
    result = invoke("plan", *arguments)
    assert result.exit_code == 2
    assert named in result.stderr


def test_plot_draws_the_trade_off(tmp_path):
    assert json_of("plan", "--gamma", 0.1, "--alpha", 6, "--plot", tmp_path / "plan.svg")["alpha"] == 6
    assert "The designed kernel (Theorem 3)" in (tmp_path / "plan.svg").read_text()


def test_plot_names_the_extra_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = invoke("plan", "--gamma", 0.1, "--plot", tmp_path / "plan.png")
    assert result.exit_code == 2
    assert "plot extra" in result.stderr


@pytest.mark.parametrize(("value", "text"), [(2.5, "2.5"), (66_977.6, "66,978"), (9.999e20, "1.00e21")])
def test_magnitudes(value, text):
    assert magnitude(math.log(value)) == text
