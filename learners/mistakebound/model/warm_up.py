"""Loading the compiled code before it is needed."""

from collections.abc import Callable

from mistakebound.encoding.bags import word_table
from mistakebound.encoding.texts import Texts
from mistakebound.model.model import Model
from mistakebound.numerics.compiler import when_compiling
from mistakebound.settings import Settings


def warm_up(on_compile: Callable[[], None], like: Settings | None = None) -> None:
    """Load the compiled code that a model with such settings needs, or call `on_compile` and compile it."""
    like = like or Settings()
    settings = Settings(
        id="id",
        entity=("who",) if like.entity else (),
        budget=2,
        promise="error=0.1",
        trees=like.trees,
        multiclass=like.multiclass,
    )
    with when_compiling(on_compile):
        model, records = (
            Model(settings),
            [{"id": i, "who": "a", "x": float(i), "label": i % 2} for i in range(40)],
        )
        for events in model.encode([records]):
            list(model.take(events))
        Model.load(model.save()).frozen().predict(records[:1])
        model.report()
        texts = Texts.of(["1", "a b"])
        texts.numbers(), texts.distinct, word_table("", texts, {"1": 0, "a": 1, "b": 2})
