"""The classifier's arguments as a model's settings, and back."""

from typing import Any

from mistakebound.model.model import Model
from mistakebound.settings import FIELD_LISTS, USUAL_WAIT, read_duration

SETTINGS = (
    *("budget", "scale", "window", "kernel", "gamma", "alpha", "threshold", "readout", "trees"),
    *("multiclass", "max_classes", "promise", "promise_slack", "positive", *FIELD_LISTS),
    *("label_wait", "label_timeout", "unlabelled_is", "event_time", "date_order", "entity", "max_entities"),
)
_LISTS = (*FIELD_LISTS, "entity")


def as_parameter(name: str, value: Any) -> Any:
    """No fields are None, since River cannot clone an empty tuple."""
    if name not in _LISTS:
        return value
    return (value,) if isinstance(value, str) else tuple(map(str, () if value is None else value)) or None


def as_settings(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value or () if name in _LISTS else value for name, value in parameters.items()}


def parameters_of(model: Model) -> dict[str, Any]:
    parameters = {name: as_parameter(name, getattr(model.settings, name)) for name in SETTINGS}
    guess = {"positive": None} if model.library.guessed_positive else {}
    parameters["label_wait"] = model.settings.label_wait or None
    return parameters | guess | {"own_labels": model.library.own_labels}


def wait_settings(label_wait: int | None, label_timeout: object, id_field: str | None) -> dict[str, Any]:
    """A timeout turns waiting on."""
    try:
        timeout = None if label_timeout is None else read_duration(label_timeout)
    except ValueError as error:
        raise ValueError(f"label_timeout: {error}") from None
    wait = USUAL_WAIT * bool(timeout) if label_wait is None else label_wait
    return {"label_wait": wait, "label_timeout": timeout, "id": id_field or ("" if wait else None)}
