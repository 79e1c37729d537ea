"""Each experiment's command, at a smaller size: its claim holds, and it draws its plot."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.paper import linear_barrier, malicious_noise, online_bound


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(experiment, **sizes):
        for name, size in sizes.items():
            monkeypatch.setattr(experiment, name, size)
        result = CliRunner().invoke(
            experiment.main, ["--plot", tmp_path / "plot.png"], catch_exceptions=False
        )
        assert result.exit_code == 0, result.stderr
        assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
        names, *rows = (re.split(r" {3,}", line.strip()) for line in result.stdout.splitlines())
        return dict(zip(names, np.char.replace(rows, ",", "").astype(float).T, strict=True))

    return run


def test_a_kernel_breaks_the_linear_barrier(run):
    table = run(linear_barrier, NOISE_SHARES=(0.01, 0.02), TRAIN=800, SEEDS=1)
    assert table["linear hinge"] == pytest.approx(table["L*"] / (2 * linear_barrier.GAMMA), rel=0.2)
    for kernel in ("Equation 5, least B", "designed kernel"):
        assert (table[kernel] <= (1 + linear_barrier.ALPHA) * table["L*"]).all()


def test_malicious_noise_does_harm_within_theorem_11(run):
    table = run(malicious_noise, SHARES=(0.02, 0.05), TRAIN=500, SEEDS=1)
    assert (table["flip one region"] > table["η"] / 2).all()
    for attack in malicious_noise.ATTACKS:
        assert (table[attack] <= table["(2 + α) η"]).all()


def test_theorem_10_stays_above_the_mistakes_and_falls(run):
    table = run(online_bound, ROUNDS=(100, 1_000, 10_000))
    assert (table["mistakes"] < table["with the least B"]).all()
    assert (table["with the least B"] < table["Theorem 10"]).all()
    assert table["Theorem 10"][-1] < 0.2 < 1 < table["Theorem 10"][0]
