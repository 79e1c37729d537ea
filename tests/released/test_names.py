"""Every name of the latest release is still there. There may be more."""

import pkgutil

import pytest

from tests.released import recorded, surface
from tools.released import LATEST

SIGNATURES = recorded.load(f"{LATEST}/names/python")


# What the changelog's upgrade steps take away.
WITHDRAWN = ("theorem10_tight", "theorem10.applies", "theorem10.Bx", "theorem10_applies", "settings.reading")


def gone(listing, now):
    missing = set(recorded.load(f"{LATEST}/names/{listing}")) - set(now)
    return sorted(name for name in missing if not any(part in name for part in WITHDRAWN))


def test_flags_and_their_choices():
    assert gone("flags", surface.flags()) == []


def test_rejection_reasons():
    assert gone("reasons", surface.reasons()) == []


def test_keys_of_reports_and_predictions(tmp_path):
    assert gone("printed", surface.printed_keys(tmp_path)) == []


def test_routes_status_keys_metrics_and_headers(group):
    assert gone("served", surface.served_names(group)) == []


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_python_name_takes_the_calls_that_it_took(name):
    then, now = SIGNATURES[name], surface.parameters(pkgutil.resolve_name(name))
    positional = [parameter for parameter in then if parameter[1] == "POSITIONAL_OR_KEYWORD"]
    assert now[: len(positional)] == positional
    changed = [parameter[0] for parameter in then if parameter not in now]
    assert changed == ["own_labels"] * name.endswith("KernelPerceptron")  # Its default is an upgrade step.
    added = [parameter for parameter in now if parameter not in then]
    assert [key for key, kind, default in added if default is None and not kind.startswith("VAR_")] == []
