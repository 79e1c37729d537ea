"""Loading the compiled code before it is needed."""

from collections.abc import Callable
from typing import Any

from mistakebound.encoding.bags import word_table
from mistakebound.encoding.texts import Texts
from mistakebound.history import rules as history_rules
from mistakebound.join import rules as join_rules
from mistakebound.learner.binary import loop as binary_loop
from mistakebound.learner.multiclass import loop as multiclass_loop
from mistakebound.model.model import Model
from mistakebound.monitoring import windows
from mistakebound.numerics.compiler import when_compiling
from mistakebound.promise import decision
from mistakebound.settings import Settings

EVERY_PART = Settings(id="id", promise="error=0.1")  # That a model of two classes and no entities may have.


def warm_up(on_compile: Callable[[int], None], like: Settings = EVERY_PART) -> None:
    """Load the compiled code that a model with such settings needs, or compile it and say how far it is."""
    settings = Settings(
        id="id" if like.id else None,
        entity=("who",) if like.entity else (),
        budget=2,
        promise="error=0.1" if like.promise else None,
        trees=like.trees,
        multiclass=like.multiclass,
    )
    with when_compiling(on_compile, _loops(settings)):
        model, records = (
            Model(settings),
            [{"id": i, "who": "a", "x": float(i), "label": i % 2} for i in range(40)],
        )
        for events in model.encode([records]):
            list(model.take(events))
        Model.load(model.save()).frozen().predict(records[:1])
        model.report()
        texts = Texts.of(["1", "a b"])
        texts.numbers(), texts.distinct, word_table("", texts, [])


def _loops(settings: Settings) -> list[Any]:
    """These take most of the time to compile."""
    optional = {
        join_rules.run: settings.id,
        history_rules.run: settings.entity,
        decision.run: settings.promise,
    }
    own = multiclass_loop.run if settings.multiclass else binary_loop.run
    return [own, windows.run, *(loop for loop, wanted in optional.items() if wanted)]
