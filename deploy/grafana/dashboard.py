"""The Grafana dashboard. `python -m deploy.generate` turns it into perceptrond.json."""

import itertools
from collections.abc import Iterator

from grafana_foundation_sdk.builders import common, timeseries
from grafana_foundation_sdk.builders import dashboard as builders
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models

from deploy.grafana.parts import (
    DASHED,
    RATIO,
    SOURCE,
    gained,
    gauge,
    panel,
    per_example,
    rate,
    series,
    stacked,
    with_limit,
)

COVERS = (
    "A bound covers only the Perceptron's past mistakes, at the moment of learning each label: "
    "not the served predictions, nor the future."
)


def bounds() -> Iterator[timeseries.Panel]:
    first = panel(
        "Mistake rate against its bounds",
        "Dashed lines are ceilings on the Perceptron's line of the same span. The scale is logarithmic. "
        f"Both are proofs, so read the lower. {COVERS} "
        "In the shaded band, at 100% or more, a bound is true but says nothing.",
        RATIO,
        {
            "Theorem 10": gauge("mistake_bound_ratio", bound="theorem10"),
            "Sharp bound": gauge("mistake_bound_ratio", bound="sharp", span="lifetime"),
            "Sharp bound, recent": gauge("mistake_bound_ratio", bound="sharp", span="recent"),
            "Perceptron": gauge("mistake_ratio", predictor="perceptron", span="lifetime"),
            "Perceptron, recent": gauge("mistake_ratio", predictor="perceptron", span="recent"),
        },
        width=24,
    )
    first.scale_distribution(common.ScaleDistributionConfig().type(styles.ScaleDistribution.LOG).log(10))
    first.axis_soft_min(0.01).axis_soft_max(2).override_by_regexp("/^(Theorem|Sharp).*/", [DASHED])
    yield with_limit(first, 1).height(11)
    yield stacked(
        panel(
            "Sharp bound's recent terms",
            "They add up to the recent bound. A jump in noise is drift: the model frozen at the epoch's "
            "start no longer fits. Learning is the cost of tracking it, and budget what evictions took. "
            + COVERS,
            RATIO,
            {"{{term}}": gauge("mistake_bound_term_ratio", by="term", bound="sharp", span="recent")},
            width=12,
        )
    )
    yield stacked(
        panel(
            "Theorem 10's terms",
            "They add up to the bound. Learning shrinks as examples come. Noise stays: it is (1 + alpha) "
            "times the share of examples that the best halfspace found does not separate with a margin. "
            f"Budget is what evictions took. {COVERS}",
            RATIO,
            {"{{term}}": gauge("mistake_bound_term_ratio", by="term", bound="theorem10")},
            width=12,
        )
    )


def promise() -> Iterator[timeseries.Panel]:
    bad, counted = gauge("promise_bad_total"), gauge("promise_counted_total")
    yield panel(
        "Promise: target and achieved",
        "The share of bad decisions: wrong answers, false flags, missed positives, or flags. For precision "
        "and recall that is 1 minus the value given. Lately may pass the target by the slack.",
        RATIO,
        {
            "Target": gauge("promise_target_ratio"),
            "Achieved": f"{bad} / ({counted} > 0)",
            "Lately": f"{gained('promise_bad_total')} / ({gained('promise_counted_total')} > 0)",
        },
    ).override_by_name("Target", [DASHED])
    bold = f"{gained('promise_bold_total')} / ({gained('promise_records_total')} > 0)"
    is_recall = gauge("promise_info", kind="recall")
    yield panel(
        "Share answered or flagged",
        "What the promise costs: answers under error, and flags otherwise. Near 0, or under recall near "
        "100%, the promise is kept only by doing nothing useful.",
        RATIO,
        {"Answered or flagged": f"(1 - {bold} and {is_recall}) or {bold}"},
    )
    yield panel(
        "Promise: slack",
        "In records. Any stretch of the stream may hold as many bad decisions over the target as the slack, "
        "which grows with the labels awaited or corrected, and has what is forgiven. Debt is in use now.",
        "short",
        {
            "Slack": f"{gauge('promise_slack')} + {gauge('promise_forgiven_total')}",
            "Debt": gauge("promise_debt"),
            "Worst stretch so far": gauge("promise_worst_window"),
        },
    ).override_by_name("Slack", [DASHED])
    yield panel(
        "Promise: kept",
        "1 while every stretch of the stream so far is within the slack. 0 is a bug.",
        "none",
        {"Kept": gauge("promise_kept")},
        width=12,
    ).max(1)
    yield panel(
        "The decisions' precision and recall",
        "The promise's price: the share of flags that were right, and of positives caught, since it began. "
        "These are of the decision. Those under Quality are of the prediction.",
        RATIO,
        {"Precision": gauge("promise_precision"), "Recall": gauge("promise_recall")},
        width=12,
    ).max(1)


def fields() -> Iterator[timeseries.Panel]:
    for title, how_to_read, name in (
        ("Missing fields", "The share of the latest records that lack each field.", "missing_ratio"),
        ("Shifted fields", "From 0, as usual, to 1, nothing in common with the usual values.", "shift"),
        ("Important fields", "Each field's share of what moves the predictions.", "importance"),
    ):
        query = f"topk(8, {gauge(f'field_{name}', by='field')})"
        yield panel(title, f"{how_to_read} The eight highest are shown.", RATIO, {"{{field}}": query})


def classes() -> Iterator[timeseries.Panel]:
    for name, how_to_read in (
        ("precision", "The share of each class's predictions that were right, over the model's life."),
        ("recall", "The share of each class's examples that were found, over the model's life."),
    ):
        queries = {"{{class}}": gauge(f"class_{name}", by="class")}
        yield panel(f"Each class's {name}", how_to_read, RATIO, queries, width=12).max(1)


def quality() -> Iterator[timeseries.Panel]:
    def spans(name: str) -> dict[str, str]:
        return {span.capitalize(): gauge(name, span=span) for span in ("recent", "lifetime")}

    yield panel(
        "Lead on guessing",
        "How much less log loss the model has than guessing each label's usual share. At 0 the fields tell "
        "it nothing. It does not depend on --threshold, and works for rare positives and many classes.",
        RATIO,
        spans("log_loss_skill"),
    )
    yield (
        panel(
            "AUC",
            "How often a positive is ranked above a negative. 1 is perfect, and 0.5 is guessing.",
            "none",
            spans("auc"),
        )
        .axis_soft_min(0.5)
        .max(1)
    )
    yield panel(
        "Average precision",
        "Precision, averaged over every level of recall. 1 is perfect. Guessing gets the share of positives.",
        "none",
        spans("average_precision"),
    )
    yield panel(
        "Served mistakes against the baselines",
        "Two guesses ignore the fields: the commonest label (majority) and the label before (previous). "
        "With rare positives or a low --threshold, go by the lead on guessing instead.",
        RATIO,
        {
            "Served": per_example("mistakes_total", predictor="served"),
            "Perceptron": per_example("mistakes_total", predictor="perceptron"),
            "Majority": per_example("mistakes_total", predictor="majority"),
            "Previous": per_example("mistakes_total", predictor="previous"),
        },
    )
    hits = rate("outcomes_total", outcome="true_positive")
    yield panel(
        "Precision and recall",
        "Precision is the share of positive predictions that were right, and recall the share of positives "
        "found. A lower --threshold trades the first for the second. A gap means no positives. "
        "These are not the figures of a promise's decisions.",
        RATIO,
        {
            "Precision": f"{hits} / ({hits} + {rate('outcomes_total', outcome='false_positive')})",
            "Recall": f"{hits} / ({hits} + {rate('outcomes_total', outcome='false_negative')})",
        },
    ).max(1)
    yield panel(
        "Log loss",
        "How good the served probabilities are. Lower is better, and a coin scores 0.69.",
        "none",
        {"Served": per_example("log_loss_total")},
    )


def budget() -> Iterator[timeseries.Panel]:
    yield panel(
        "Support vectors",
        "The model's size against its budget. A full budget is normal: judge it by the eviction loss.",
        "short",
        {"Held": gauge("support_vectors"), "Budget": gauge("support_budget")},
    ).override_by_name("Budget", [DASHED])
    loss = panel(
        "Eviction loss",
        "The share of what was learned lately that the budget in force threw away. "
        "In the shaded band, raise --budget.",
        RATIO,
        {"Eviction loss": gauge("recent_eviction_loss_ratio")},
    )
    yield with_limit(loss, 0.1).axis_soft_max(0.15)
    yield panel(
        "Evictions",
        "Support vectors absorbed or dropped, a second. With a full budget, about one for each mistake.",
        "cps",
        {"Evictions": rate("evictions_total")},
    )


def stream() -> Iterator[timeseries.Panel]:
    yield panel(
        "Throughput",
        "Records a second. Those taken in and not learned were rejected, or had no label yet.",
        "cps",
        {"Taken in": rate("records_total"), "Learned": rate("examples_total")},
    )
    yield panel(
        "Lag",
        "Records not yet read, by topic. If it keeps growing, the model is slower than its producers.",
        "short",
        {"{{topic}}": f"sum by (topic) ({gauge('consumer_lag_records', by='topic, partition')})"},
    )
    yield panel(
        "Time since the last commit",
        "It stays near --commit-interval while records come, and an idle model commits hourly. "
        "If it climbs under load, commits are failing: the log says why.",
        "s",
        {
            "Age": f"max(timestamp({series('last_commit_timestamp_seconds')}) - "
            f"{series('last_commit_timestamp_seconds')})"
        },
    )
    yield stacked(
        panel(
            "Rejections",
            "Records refused a second, by reason. It should be flat at 0. The log names each field.",
            "cps",
            {"{{reason}}": rate("rejected_total", by="reason")},
        )
    )
    yield panel(
        "Late labels",
        "Events a second, under --label-wait. If expired and unmatched rise together, the wait is too short.",
        "cps",
        {"{{result}}": rate("late_labels_total", by="result"), "wrong clock": rate("wrong_clocks_total")},
    )
    yield panel(
        "Records waiting for a label",
        "Once this reaches --label-wait, each new record ends the oldest one's wait.",
        "short",
        {"Waiting": gauge("waiting_records")},
    )
    yield panel(
        "Entities",
        "Under --entity. If active ones are being forgotten, raise --max-entities.",
        "short",
        {"Remembered": gauge("entities"), "Forgotten a second": rate("entity_evictions_total")},
    )


def groups() -> Iterator[timeseries.Panel]:
    def of_each_job(name: str, labels: str = "") -> str:
        return f"sum by (job) (rate(perceptrond_{name}{labels}[$__rate_interval]))"

    examples = f"({of_each_job('examples_total')} > 0)"
    same = "One line for each Prometheus job, over all its models. Compare them only once neither is behind."
    served = of_each_job("mistakes_total", '{predictor="served"}')
    yield panel("Served mistakes, by group", same, RATIO, {"{{job}}": f"{served} / {examples}"})
    loss = f"{of_each_job('log_loss_total')} / {examples}"
    yield panel("Log loss, by group", f"Lower is better. {same}", "short", {"{{job}}": loss})
    yield panel(
        "Behind, by group",
        "Offsets left to read, and those that are being read again after an undo or a restore.",
        "short",
        {
            "{{job}}": "sum by (job) (perceptrond_consumer_lag_records)",
            "{{job}}, relearning": "sum by (job) (perceptrond_relearning_records)",
        },
    )


def variable(name: str, query: str) -> builders.QueryVariable:
    return (
        builders.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(query)
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.NUMERICAL_ASC)
    )


def dashboard() -> models.Dashboard:
    built = (
        builders.Dashboard("perceptrond")
        .uid("perceptrond")
        .tags(["perceptrond"])
        .time("now-1h", "now")
        .refresh("10s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(builders.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(variable("job", "label_values(perceptrond_build_info, job)"))
        .with_variable(variable("model", 'label_values(perceptrond_model_owned{job="$job"}, model)'))
    )
    numbers = itertools.count(1)
    for each in bounds():
        built.with_panel(each.id(next(numbers)))
    for title, panels, needs in (
        ("Quality", quality, None),
        ("Promise", promise, "--promise"),
        ("Fields", fields, None),
        ("Stream", stream, None),
        ("Budget", budget, None),
        ("Classes", classes, "--multiclass"),
        ("Groups side by side", groups, None),
    ):
        built.with_row(builders.Row(title).id(next(numbers)))
        for each in panels():
            built.with_panel((each.no_value(f"Only with {needs}") if needs else each).id(next(numbers)))
    return built.build()
