"""Each model's curves since this process took it on, so that the status page opens with them drawn."""

from typing import Any, NamedTuple

from perceptrond.wording.quality import mistake_ratios

MAX_POINTS = 400


class Point(NamedTuple):
    examples: int
    mistakes: float
    served: float
    theorem10: float | None
    sharp: float | None
    recent_mistakes: float | None
    recent_served: float | None
    recent_sharp: float | None


class History:
    """A bounded number of points, spread over everything that was seen."""

    def __init__(self) -> None:
        self._points: list[Point] = []

    def add(self, report: dict[str, Any]) -> None:
        if not report["examples"]:
            return
        point = _point(report)
        # A restore takes a model back to its last commit: what came after that never happened.
        while self._points and self._points[-1].examples >= point.examples:
            self._points.pop()
        if len(self._points) >= 2 and self._last_is_crowded():
            self._points.pop()
        self._points.append(point)
        if len(self._points) > MAX_POINTS:
            self._points = self._points[::2]

    def columns(self) -> dict[str, list[float | None]]:
        return {name: [point[i] for point in self._points] for i, name in enumerate(Point._fields)}

    def _last_is_crowded(self) -> bool:
        """The last point is always the newest. It stays only once it is far enough from the one before."""
        first, before, last = self._points[0], self._points[-2], self._points[-1]
        return last.examples - before.examples < 2 * (last.examples - first.examples) / MAX_POINTS


def _point(report: dict[str, Any]) -> Point:
    recent = report["recent"]
    ratios = mistake_ratios(recent)
    return Point(
        examples=report["examples"],
        mistakes=report["mistake_ratio"],
        served=report["served_mistake_ratio"],
        theorem10=_ratio(report["theorem10"]),
        sharp=_ratio(report["sharp"]),
        recent_mistakes=ratios["perceptron"],
        recent_served=ratios["served"],
        recent_sharp=_ratio(recent["sharp"]),
    )


def _ratio(bound: dict[str, Any] | None) -> float | None:
    return bound["ratio"] if bound else None
