"""Charts are SVG files that stand alone, and pages hold them inline. A plotting library would double the time."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from data_pipelines.terminal import printable
from gadjax.report.templates import fill_template

# Okabe and Ito's colours, which stay apart for colour-blind readers, then further strong ones.
_PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#f0e442",
    "#7b3fe4",
    "#e4003a",
    "#7fd400",
)
OUTLIER_COLOUR = "#9a9a9a"
_WIDTH, _PLOT_WIDTH, _PLOT_HEIGHT = 480, 410, 220
_GOLDEN_ANGLE = 137.508  # degrees
_MOST_INTERVALS = 5  # between an axis's ticks
_LETTER_WIDTH, _LONGEST_NAME = 6.8, 24
_SWATCH_WIDTH, _LONGEST_BAR = 30, 300
_COLUMN_SHARE = 0.8  # of a category's width


@dataclass(frozen=True)
class Chart:
    name: str
    """It is the file's name, without a suffix."""
    svg: str

    @classmethod
    def filled(cls, template: str, name: str, **values: object) -> "Chart":
        # XML refuses the control characters that a user's names may hold.
        return cls(name, printable(fill_template(f"drawings/{template}.svg.jinja", **values)))

    @property
    def address(self) -> str:
        """A link to this saves the chart, with no script and no other file."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}"


class Figures(NamedTuple):
    """These are a section of a page."""

    title: str
    charts: Sequence[Chart]
    notes: Sequence[str] = ()
    are_wide: bool = False


class Axis(NamedTuple):
    title: str
    start: float
    end: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def from_zero(cls, title: str, highest: float) -> "Axis":
        """It is marked at round numbers, up to `highest` or just beyond."""
        step = round_step((highest or 1) / _MOST_INTERVALS)
        ticks = (step * np.arange(max(math.ceil(round(highest / step, 9)), 1) + 1)).tolist()
        return cls(title, 0, ticks[-1], [(tick, f"{tick:,.10g}") for tick in ticks])

    def shares(self, values: ArrayLike) -> Float[np.ndarray, " N"]:
        return (np.asarray(values, float) - self.start) / (self.end - self.start)


class ChartBar(NamedTuple):
    label: str
    value: float
    text: str
    """It stands after the bar."""
    colour: str = _PALETTE[0]


def colour_of(number: int) -> str:
    """Past the palette, hues go round by the golden angle, so that no two groups share a colour."""
    if number < len(_PALETTE):
        return _PALETTE[number]
    hue, lightness = number * _GOLDEN_ANGLE % 360, 78 if number % 2 else 30
    return f"hsl({hue:.0f}, 90%, {lightness}%)"


def round_step(least: float) -> float:
    """This returns the smallest of 1, 2 and 5 times a power of ten that is at least so large."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)


def line_chart(
    name: str, title: str, x_axis: Axis | str, series: Mapping[str, tuple[ArrayLike, ArrayLike]], top: float = 0
) -> Chart:
    """An axis that is given by its title starts at 0, as y does, and ends at `top` if given. NaN breaks a line."""
    arrays = [np.array(points, float) for points in series.values()]
    highest = np.nan_to_num(np.hstack([np.zeros((2, 1)), *arrays]), posinf=0).max(1).tolist()
    x_axis = Axis.from_zero(x_axis, top or highest[0]) if isinstance(x_axis, str) else x_axis
    y_axis = Axis.from_zero("", top or highest[1])
    paths = [_svg_path(_PLOT_WIDTH * x_axis.shares(x), _PLOT_HEIGHT * (1 - y_axis.shares(y))) for x, y in arrays]
    return _plot(name, title, x_axis, y_axis, dict(zip(series, paths, strict=True)), is_filled=False)


def column_chart(
    name: str, title: str, x_title: str, categories: Sequence[str], series: Mapping[str, Sequence[float]]
) -> Chart:
    """Each category gets a column, in which the series' values are stacked."""
    edges = np.cumsum([np.zeros(len(categories)), *series.values()], axis=0)
    x_axis = Axis(x_title, -0.5, len(categories) - 0.5, list(enumerate(categories)))
    y_axis = Axis.from_zero("", edges.max(initial=0))
    centres, half_width = _PLOT_WIDTH * x_axis.shares(range(len(categories))), _COLUMN_SHARE / 2
    lefts, rights = (centres + side * half_width * _PLOT_WIDTH / len(categories) for side in (-1, 1))
    heights = _PLOT_HEIGHT * (1 - y_axis.shares(edges))
    paths = {
        label: "".join(
            f"M{left:.1f},{bottom:.1f}V{top:.1f}H{right:.1f}V{bottom:.1f}Z"
            for left, right, bottom, top in zip(lefts, rights, bottoms, tops, strict=True)
            if top < bottom
        )
        for label, bottoms, tops in zip(series, heights[:-1], heights[1:], strict=True)
    }
    return _plot(name, title, x_axis, y_axis, paths, is_filled=True)


def _plot(name: str, title: str, x_axis: Axis, y_axis: Axis, paths: Mapping[str, str], is_filled: bool) -> Chart:
    """It draws each series' SVG path between the axes, with a legend."""
    legend = _legend([*paths])
    return Chart.filled(
        "plot",
        name,
        is_filled=is_filled,
        title=title,
        width=_WIDTH,
        plot=(_PLOT_WIDTH, _PLOT_HEIGHT),
        x_title=x_axis.title,
        x_ticks=[(round(_PLOT_WIDTH * float(x_axis.shares(tick)), 1), text) for tick, text in x_axis.ticks],
        y_ticks=[(round(_PLOT_HEIGHT * float(1 - y_axis.shares(tick)), 1), text) for tick, text in y_axis.ticks],
        series=list(zip(map(colour_of, range(len(paths))), paths.values(), legend, strict=True)),
        legend_rows=legend[-1][2] + 1 if legend else 0,
    )


def bar_chart(name: str, title: str, bars: Sequence[ChartBar]) -> Chart:
    labels = [shortened(bar.label) for bar in bars]
    left = _LETTER_WIDTH * max(map(len, labels), default=0) + 16
    room = min(_WIDTH - left - _LETTER_WIDTH * max((len(bar.text) for bar in bars), default=0) - 10, _LONGEST_BAR)
    lengths = [round(room * bar.value / (max(bar.value for bar in bars) or 1), 1) for bar in bars]
    rows = list(zip(bars, labels, lengths, strict=True))
    return Chart.filled("bars", name, title=title, width=_WIDTH, left=round(left), rows=rows)


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def _legend(names: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each name gets its x and its row."""
    placed, x, row = [], 0, 0
    for name in map(shortened, names):
        width = round(_SWATCH_WIDTH + _LETTER_WIDTH * len(name))
        if x + width > _PLOT_WIDTH:
            x, row = 0, row + 1
        placed.append((name, x, row))
        x += width
    return placed


def _svg_path(x: Float[np.ndarray, " N"], y: Float[np.ndarray, " N"]) -> str:
    """Of consecutive points on one pixel, only the first is kept."""
    is_known = np.isfinite(y)
    lifts = ~np.append(False, is_known)[:-1][is_known]
    pixels = np.stack([x, y], axis=1)[is_known].round()
    kept = lifts | np.diff(pixels, axis=0, prepend=np.nan).any(1)
    # The empty stroke shows a single point as a dot.
    points = zip(pixels[kept].tolist(), lifts[kept], strict=True)
    return "".join(f"M{column:g},{row:g}h0" if lift else f"L{column:g},{row:g}" for (column, row), lift in points)
