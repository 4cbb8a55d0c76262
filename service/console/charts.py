"""The geometry of the charts, which the templates draw as SVG."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from service.console.rendering import percent
from service.results import counted
from service.usecases.feedback.live import LiveDay
from service.usecases.quality.report import Curve, Figures, ReliabilityBin
from service.usecases.quality.traffic import TrafficDay

_MAX_DAYS = 90

type Ticks = list[tuple[float, str]]


class Cell(NamedTuple):
    row: int
    column: int
    documents: int
    shade: float


class HeatMap(NamedTuple):
    """A row per true label and a column per answer. Empty cells are left out."""

    labels: list[str]
    cells: list[Cell]


class Point(NamedTuple):
    """A dot on a plot. `x` and `y` run from 0 to 1."""

    x: float
    y: float
    radius: float
    title: str


class Series(NamedTuple):
    """Points of one colour. A plot of several series has a legend with their names."""

    points: list[Point]
    name: str = ""
    is_joined: bool = True


def heat_map(evaluation: Figures, max_labels: int) -> HeatMap:
    """The confusion matrix of all labels if they fit, or else of those most often confused."""
    samples = {label.label: label.sample for label in evaluation.labels or ()}
    labels = list(samples)
    if len(labels) > max_labels:
        mixed_up = [label for pair, _ in evaluation.mix_ups() for label in pair]
        labels = list(dict.fromkeys([*mixed_up, *labels]))[:max_labels]
    indices = {label: index for index, label in enumerate(labels)}
    cells = [
        Cell(
            indices[cell.label],
            indices[cell.predicted],
            cell.documents,
            # The square root keeps rare mistakes visible.
            round((cell.documents / samples[cell.label]) ** 0.5, 2),
        )
        for cell in evaluation.confusion or ()
        if cell.label in indices and cell.predicted in indices
    ]
    return HeatMap(labels, cells)


def reliability(bins: Sequence[ReliabilityBin]) -> list[Series]:
    """The calibration plot: accuracy against confidence, with larger dots for fuller bins."""
    largest = max(each.documents for each in bins)
    points = [
        Point(
            each.probability,
            each.accuracy,
            3 + 6 * (each.documents / largest) ** 0.5,
            f"{percent(each.probability)} sure and right {percent(each.accuracy)} of the "
            f"time, on {counted(each.documents, 'document')}",
        )
        for each in bins
    ]
    return [Series(points, is_joined=False)]


def precision_and_recall(curve: Curve) -> list[Series]:
    """One label's, against the threshold."""

    def series(name: str, shares: list[float]) -> Series:
        points = [
            Point(
                at.threshold, share, 3, f"{name} from {percent(at.threshold, 1)}: {percent(share)}"
            )
            for at, share in zip(curve, shares, strict=True)
        ]
        return Series(points, name)

    return [
        series("Answers that are right (precision)", [point.precision for point in curve]),
        series("Texts caught (recall)", [point.recall for point in curve]),
    ]


def timeline(days: Sequence[LiveDay]) -> tuple[list[Series], Ticks]:
    """A point for each recent day with feedback."""
    days = days[-_MAX_DAYS:]
    xs, ticks = _day_axis([day.day for day in days])
    points = [
        Point(
            x,
            day.accuracy or 0,
            4,
            f"{day.day}: right {percent(day.accuracy)} of {counted(day.feedback, 'time')}",
        )
        for x, day in zip(xs, days, strict=True)
    ]
    return [Series(points)], ticks


def traffic(days: Sequence[TrafficDay]) -> tuple[list[Series], Ticks]:
    xs, ticks = _day_axis([day.day for day in days])

    def series(name: str, shares: list[float]) -> Series:
        points = [
            Point(x, share, 3, f"{day.day}, {counted(day.texts, 'text')}. {name}: {percent(share)}")
            for x, share, day in zip(xs, shares, days, strict=True)
        ]
        return Series(points, name)

    return [
        series("How sure it was", [day.mean_probability for day in days]),
        series("Words that it knew", [day.mean_coverage for day in days]),
        series("Texts answered", [1 - day.abstentions / day.texts for day in days]),
    ], ticks


def _day_axis(days: Sequence[str]) -> tuple[list[float], Ticks]:
    """Each day's place, and ticks for the first and the last."""
    dates = list(map(date.fromisoformat, days))
    span = (dates[-1] - dates[0]).days
    xs = [(each - dates[0]).days / span if span else 0.5 for each in dates]
    ends = {xs[index]: f"{dates[index].day} {dates[index]:%b}" for index in (0, -1)}
    return xs, list(ends.items())
