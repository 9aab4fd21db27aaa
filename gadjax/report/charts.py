"""Line charts, laid out for the template to draw as SVG. A plotting library would double the time to score a file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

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
WIDTH, HEIGHT = 400, 240


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[tuple[str, str, str]]
    """Each line's name, colour and SVG points."""


def colour_of(number: int) -> str:
    """Past the palette, hues go round by the golden angle, so that no two groups share a colour."""
    if number < len(_PALETTE):
        return _PALETTE[number]
    return f"hsl({number * 137.508 % 360:.0f}, 90%, {(30, 78)[number % 2]}%)"


def _ticks(highest: float) -> np.ndarray:
    """Round numbers from 0 to `highest` or just beyond."""
    unit = 10 ** math.floor(math.log10((highest or 1) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= highest)
    return step * np.arange(max(math.ceil(highest / step), 1) + 1)


def line_chart(
    title: str, x_title: str, series: Mapping[str, tuple[ArrayLike, ArrayLike]], top: float | None = None
) -> Chart:
    """Both axes start at 0, and end at `top` if it is given."""
    arrays = {name: np.array(points, float) for name, points in series.items()}
    x_ticks, y_ticks = (
        _ticks(top or max((points[axis].max(initial=0) for points in arrays.values()), default=1)) for axis in range(2)
    )
    x_scale, y_scale = WIDTH / x_ticks[-1], HEIGHT / y_ticks[-1]
    lines = []
    for place, (name, (x, y)) in enumerate(arrays.items()):
        points = list(
            dict.fromkeys(zip((x * x_scale).round().tolist(), (HEIGHT - y * y_scale).round().tolist(), strict=True))
        )
        # The last point comes twice, so that a line of one point still shows as a dot.
        lines.append((name, colour_of(place), " ".join(f"{x:g},{y:g}" for x, y in points + points[-1:])))
    return Chart(
        title,
        x_title,
        [(round(tick * x_scale, 1), f"{tick:g}") for tick in x_ticks],
        [(round(HEIGHT - tick * y_scale, 1), f"{tick:g}") for tick in y_ticks],
        lines,
    )
