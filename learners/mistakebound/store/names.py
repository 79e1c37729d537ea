"""The stored name and type of a learner's arrays, written out, so that the code can change shape.

A stored name, its type, and what shapes its array never change within a version. To change one, raise
VERSION and add a migration. The forest, the classes' weights, the watch and the join list their own.
"""

from mistakebound.numerics.storage import Listing

VERSION = 3
NO_ACCOUNTS = "memory.no_accounts"  # From a migration: a model of many classes must measure them as it opens.

_TALLY = {
    "i8": "rounds mistakes majority_mistakes previous_mistakes true_positive false_positive true_negative "
    "false_negative evictions restarts",
    "f8": "log_loss evicted_weight",
}
_PENDING = {"i8": "products size", "f8": "weights"}
_WEIGHTS = {"f8": "mean certainty"}
# What every model has, however many its classes.
_COMMON: Listing = {
    "memory.status": {
        "i8": "first_width overflowed previous_label rounds_averaged",
        "f8": "average_handicap readout_handicap",
    },
    "memory.tally": _TALLY,
    "memory.marks": _TALLY,
    "memory.features.totals": {"i8": "records", "f8": "mean_squared_norm"},
    "memory.features.vocabulary.counts": {"i8": "names hand recycled"},
    "memory.features.vocabulary.slots": {"u8": "key", "i8": "last_round", "i4": "credit"},
    "memory.features.moments": {
        "i8": "records",
        "i4": "weight trial_weight trial_strays",
        "f8": "mean variance trial_mean trial_variance",
    },
    "memory.support": {"f8": "a average comparator u"},
    "memory.support.inverse": {"f8": "diagonal"},
    "memory.support.inverse.Q": {"f8": "tiles factors"},
    "memory.support.inverse.Q.pending": _PENDING,
    "memory.support.readout": {"f8": "g"},
    "memory.support.readout.covariance": {"f8": "tiles factors"},
    "memory.support.readout.covariance.pending": _PENDING,
    "memory.blend": {"f8": "mean covariance"},
    "memory.epoch": {
        "i8": "start end rounds",
        "f8": "N u_squared_norm u_dot_f0 u_lost hinge closed last_closed",
    },
    "memory": {"f8": "evicted_comparator"},
}
# In a model of version 1, what was added starts from zero, unless its migration knows better.
COMMON_ADDED_IN_2: Listing = {
    "memory.status": {"f8": "mean_weight", "i8": "forest_at"},
    "memory.features.totals": {"i8": "fenced"},
    "memory.features.moments": {"i4": "fence"},
    "memory.features.fences": {"i8": "taken due", "f8": "sample centre spread"},
    "memory.epoch": {"f8": "growth"},
    "memory.budget_mark": _TALLY,
    "memory.promise": {
        "i8": "number kind of_classes W waiting U peak records bold counted bad vetoes unverified "
        "most_U flagged positives caught",
        "f8": "target epsilon S Q K F G surplus doubt m k window_debt worst_window",
    },
}
STEADY: Listing = {"memory.steady": {"u8": "field key", "i8": "streak"}}
_BINARY: Listing = {
    "memory.status": {"f8": "readout_errors"},
    "memory.support": {"f8": "lost"},
    "memory.linear": _WEIGHTS,
    "memory.steady_curves": _WEIGHTS,
    "memory.quick_curves": _WEIGHTS,
    "memory.witnesses.training": {"i8": "rounds rounds_since_sweep work_since_sweep"},
    "memory.witnesses.weights": {"f8": "current average"},
    "memory.witnesses": {"f4": "frozen", "i8": "frozen_at histograms"},
}
BINARY_ADDED_IN_2: Listing = {
    "memory.sums": {"f8": "powers", "i8": "unsummed"},
    "memory.quality": {"f8": "histograms"},
    "memory.quality.spans": {"i8": "positives", "f8": "negative_weight positive_weight log_loss"},
    "memory.codes": {"f4": "mean certainty"},
}
_MULTICLASS: Listing = {
    "memory.classes": {"i8": "examples judged", "f8": "weight found mistaken scored"},
    "memory": {"f8": "log_loss"},
}
MULTICLASS_ADDED_IN_3: Listing = {"memory.classes": {"i2": "taken_for", "i8": "times_taken"}}
BINARY = _COMMON, COMMON_ADDED_IN_2, STEADY, _BINARY, BINARY_ADDED_IN_2
MULTICLASS = _COMMON, COMMON_ADDED_IN_2, STEADY, _MULTICLASS, MULTICLASS_ADDED_IN_3
POINTS = {"starts": "i8", "coordinates": "i4", "values": "f8", "squared_norms": "f8"}
