"""All that the daemon may use of the library, beside `config` and `rejection`. It is not public."""

from collections.abc import Callable

from mistakebound.config import Config, Roles
from mistakebound.encoding.columns import Columns
from mistakebound.encoding.encoder import (
    LONGEST_RUN,
    SHORTEST_RUN,
    Backoff,
    Block,
    Encoded,
    Encoder,
    Record,
    Table,
)
from mistakebound.encoding.examples import UNLABELLED, Builder, Examples
from mistakebound.encoding.roles import Fields, Id, id_text
from mistakebound.encoding.rows import flatten
from mistakebound.features.vocabulary import MAX_SLOTS
from mistakebound.learner import Forecasts, Learner, Scorer
from mistakebound.model.tally import Counts
from mistakebound.numerics.compiler import when_compiling
from mistakebound.predictors.decision import Waits
from mistakebound.schema import VERSION, is_receipt


def warm_up(on_compile: Callable[[], None]) -> None:
    """Load the compiled code, or call `on_compile` and compile it."""
    with when_compiling(on_compile):
        learner, records = (
            Learner(Config(budget=2, promise="error=0.1")),
            [{"x": float(i), "label": i % 2} for i in range(40)],
        )
        for encoded in Encoder(Roles(), Config()).encode([records]):
            learner.run(encoded.examples)
        Learner.load(learner.config, learner.save()).report()
