"""What the dashboard's panels and their queries are built from."""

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


def gained(name: str) -> str:
    """Of a total that is saved with the model. A restart can take it back a little, which is no reset."""
    return f"({gauge(name)} - max({series(name)} offset $__rate_interval) >= 0)"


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
