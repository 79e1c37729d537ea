"""The Grafana dashboard. `python -m deploy.generate` turns it into perceptrond.json."""

from collections.abc import Iterator

from grafana_foundation_sdk.builders import common, prometheus, timeseries
from grafana_foundation_sdk.builders import dashboard as builders
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models

SOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
RATIO = "percentunit"
DASHED = models.DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [10, 8]})
# The status page's colours.
COLOURS = {"Theorem 10": "purple", "Sharp bound": "orange", "Perceptron": "blue", "Served": "green"}
COLOURS |= {"Sharp bound, recent": "super-light-orange", "Perceptron, recent": "super-light-blue"}


def series(name: str, **labels: str) -> str:
    matchers = {"job": "$job", "model": "$model", **labels}
    return f"perceptrond_{name}{{" + ", ".join(f'{key}="{value}"' for key, value in matchers.items()) + "}"


def gauge(name: str, by: str = "", **labels: str) -> str:
    """One line, whichever process owns the model. Never a rate: a gauge survives a restart."""
    return f"max{f' by ({by}) ' if by else ''}({series(name, **labels)})"


def rate(name: str, by: str = "", **labels: str) -> str:
    """The rate is taken before the sum, so that each process's restart is seen as a reset."""
    return f"sum{f' by ({by}) ' if by else ''}(rate({series(name, **labels)}[$__rate_interval]))"


def per_example(name: str, **labels: str) -> str:
    return f"{rate(name, **labels)} / ({rate('examples_total')} > 0)"


def panel(
    title: str, how_to_read: str, unit: str, queries: dict[str, str], width: int = 8
) -> timeseries.Panel:
    built = (
        timeseries.Panel()
        .title(title)
        .description(how_to_read)
        .datasource(SOURCE)
        .unit(unit)
        .span(width)
        .height(8)
        .line_width(2)
        .axis_soft_min(0)
        .show_points(styles.VisibilityMode.NEVER)
        .legend(common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM))
        .tooltip(
            common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING)
        )
    )
    for letter, (legend, query) in zip("ABCDEFGH", queries.items(), strict=False):
        built.with_target(prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend).range())
        if colour := COLOURS.get(legend):
            fixed = models.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour})
            built.override_by_name(legend, [fixed])
    return built


def with_limit(built: timeseries.Panel, limit: float) -> timeseries.Panel:
    steps = [models.Threshold(color="transparent"), models.Threshold(value=limit, color="red")]
    shading = common.GraphThresholdsStyleConfig().mode(styles.GraphThresholdsStyleMode.DASHED_AND_AREA)
    thresholds = builders.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
    return built.thresholds(thresholds).thresholds_style(shading)


def stacked(built: timeseries.Panel) -> timeseries.Panel:
    return built.stacking(common.StackingConfig().mode(styles.StackingMode.NORMAL)).fill_opacity(30)


def bounds() -> Iterator[timeseries.Panel]:
    first = panel(
        "Mistake rate against its bounds",
        "Dashed lines are ceilings on the Perceptron's line of the same span. The scale is logarithmic. "
        "In the shaded band, at 100% or more, a bound is true but says nothing. "
        "Theorem 10 is a proof only until the first eviction; the sharp bound always is.",
        RATIO,
        {
            "Theorem 10": gauge("mistake_bound_ratio", bound="theorem10", span="lifetime"),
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
            "start no longer fits. Learning is the cost of tracking it, and budget what evictions took.",
            RATIO,
            {"{{term}}": gauge("mistake_bound_term_ratio", by="term", bound="sharp", span="recent")},
            width=9,
        )
    )
    yield stacked(
        panel(
            "Theorem 10's terms",
            "They add up to the bound. Learning shrinks as examples come. Noise stays: it is (1 + alpha) "
            "times the share of examples that the best halfspace found does not separate with a margin.",
            RATIO,
            {"{{term}}": gauge("mistake_bound_term_ratio", by="term", bound="theorem10")},
            width=9,
        )
    )
    yield (
        panel(
            "Theorem 10 is a proof",
            "Yes until the budget first evicts a support vector. After that its value is only a reference.",
            "bool_yes_no",
            {"Theorem 10": gauge("theorem10_applies")},
            width=6,
        )
        .axis_soft_max(1)
        .decimals(0)
    )


def quality() -> Iterator[timeseries.Panel]:
    yield panel(
        "Served mistakes against the baselines",
        "Served should lie below both guesses that ignore the features: "
        "the commoner label (majority) and the label before (previous).",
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
        "found. A lower --threshold trades the first for the second. A gap means no positives.",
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
        "The share of what was learned that the budget threw away. In the shaded band, raise --budget.",
        RATIO,
        {"Eviction loss": gauge("eviction_loss_ratio")},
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
        {"{{result}}": rate("late_labels_total", by="result")},
    )
    yield panel(
        "Records waiting for a label",
        "Once this reaches --label-wait, each new record ends the oldest one's wait.",
        "short",
        {"Waiting": gauge("waiting_records")},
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
    for number, each in enumerate([*bounds(), *quality(), *budget(), *stream()], start=1):
        built.with_panel(each.id(number))
    return built.build()
