"""All that the daemon may use of the library, beside `config` and `rejection`. It is not public."""

from collections.abc import Callable

from mistakebound.config import Config, Roles
from mistakebound.encoding.bags import word_table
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
from mistakebound.encoding.examples import UNLABELLED, Builder, Examples, field_of
from mistakebound.encoding.labels import ClassNames
from mistakebound.encoding.roles import Fields, Id, id_text
from mistakebound.encoding.rows import flatten
from mistakebound.encoding.texts import Texts
from mistakebound.encoding.times import WEEKDAYS
from mistakebound.features.vocabulary import MAX_SLOTS
from mistakebound.learner import Learner, Scorer
from mistakebound.model.tally import Counts
from mistakebound.numerics.compiler import compiled, entry_point, when_compiling
from mistakebound.predictors.decision import Waits
from mistakebound.rounds.forecasts import Forecasts
from mistakebound.schema import VERSION
from mistakebound.snapshot.body import (
    DAMAGE,
    Array,
    Count,
    FirstSettings,
    Settings,
    arrays_of,
    learner_of,
    pack,
    unpack,
)
from mistakebound.snapshot.disk import read_if_marked, replace_file
from mistakebound.snapshot.envelope import unseal


def warm_up(on_compile: Callable[[], None], like: Config | None = None) -> None:
    """Load the compiled code that a model with such a config needs, or call `on_compile` and compile it."""
    like = like or Config()
    config = Config(budget=2, promise="error=0.1", trees=like.trees, multiclass=like.multiclass)
    with when_compiling(on_compile):
        learner, records = Learner(config), [{"x": float(i), "label": i % 2} for i in range(40)]
        for encoded in Encoder(Roles(), config, learner.classes).encode([records]):
            learner.run(encoded.examples)
        Learner.load(config, learner.save()).report()
        texts = Texts.of(["1", "a b"])
        texts.numbers(), texts.distinct, word_table("", texts, {"1": 0, "a": 1, "b": 2})
