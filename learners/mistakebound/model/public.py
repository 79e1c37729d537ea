"""A report as anyone may see it: with no record's value, and no name that few records have."""

from collections.abc import Container
from typing import Any

from mistakebound.learner.binary.report import BIAS_NAME, PRESENT
from mistakebound.monitoring.state import FEWEST_TO_NAME
from mistakebound.settings import FIELD_LISTS, Settings


def named_in(settings: Settings) -> set[str]:
    """These come from the operator, not from records."""
    single = settings.label, settings.id, settings.weight, *settings.time_fields(), *settings.entity_fields()
    return {*filter(None, single), *(name for role in FIELD_LISTS for name in getattr(settings, role))}


def with_only(names: Container[str], report: dict[str, Any]) -> dict[str, Any]:
    classes = report["classes"]
    return report | {
        "fields": [field for field in report["fields"] if field["name"] in names],
        "classes": classes and _common(classes),
        "theorem10": _bound(names, report["theorem10"]),
    }


def _common(classes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    common = {each["name"]: each for each in classes if each["examples"] >= FEWEST_TO_NAME}
    return [
        each | {"mistaken_for": [name for name in each["mistaken_for"] if name in common]}
        for each in common.values()
    ]


def _bound(names: Container[str], bound: dict[str, Any] | None) -> dict[str, Any] | None:
    """A category's key is left out too, since a guess at its value could be checked against it."""
    if bound is None:
        return None
    witness = {
        name: weight
        for name, weight in bound["witness"].items()
        if name == BIAS_NAME or name.removesuffix(PRESENT) in names
    }
    inner = {"closed_form": _bound(names, bound["closed_form"])} if "closed_form" in bound else {}
    return bound | inner | {"witness": witness}
