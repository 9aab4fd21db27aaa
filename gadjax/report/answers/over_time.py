"""People, groups and the share of people alone, from the first tracked frame to the last."""

import datetime
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from gadjax.report.answers.headline import length_text
from gadjax.report.charts import Axis, Chart, line_chart, round_step
from gadjax.results.clock_times import StartTime
from gadjax.results.figures.counting import Tally, totals_between

_MOST_BINS, _MOST_TICKS = 120, 6
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_ROUND_SECONDS = (15, 30, *(_MINUTE * n for n in (1, 2, 5, 10, 15, 30)), *(_HOUR * n for n in (1, 2, 3, 4, 6, 12)))


@dataclass(frozen=True)
class TimeScale:
    """This names the times of a recording: on the clock if its start is known, else as the video's or as frames."""

    unit: str
    start_time: StartTime | None = None

    @property
    def offset(self) -> float:
        """Times are round once this is added."""
        start = self.start_time
        return (
            0 if start is None else _HOUR * start.hour + _MINUTE * start.minute + start.second + start.microsecond / 1e6
        )

    def step(self, least: float) -> float:
        if self.unit == "frames":
            return round_step(max(least, 1))
        if least <= 10:
            return round_step(least)
        return next((step for step in _ROUND_SECONDS if step >= least), _DAY * round_step(max(least / _DAY, 1)))

    def round_times(self, start: float, end: float, step: float) -> Float[np.ndarray, " N"]:
        first, last = (round((time + self.offset) / step, 6) for time in (start, end))
        return step * np.arange(math.ceil(first), math.floor(last) + 1) - self.offset

    def text(self, time: float, step: float = 0.1) -> str:
        """It is as exact as times that are a `step` apart need."""
        if self.unit == "frames":
            return f"{time:.0f}"
        decimals = max(-math.floor(math.log10(step)), 0)
        minutes, seconds = divmod(round(time + self.offset, decimals), _MINUTE)
        hours, minutes = divmod(int(minutes), _MINUTE)
        seconds_text = f"{seconds:0{decimals + 2 + bool(decimals)}.{decimals}f}"
        if self.start_time is None:
            return f"{hours}:{minutes:02}:{seconds_text}" if hours or step >= _MINUTE else f"{minutes}:{seconds_text}"
        days, hours = divmod(hours, 24)
        if step >= _DAY:
            return f"day {days + 1}"
        return f"{hours:02}:{minutes:02}" + f":{seconds_text}" * (step < _MINUTE)

    def axis(self, start: float, end: float, bin_length: float) -> Axis:
        step = self.step((end - start) / _MOST_TICKS)
        title = "Frame" if self.unit == "frames" else "Time in the recording"
        if isinstance(self.start_time, datetime.datetime):
            title = f"Clock time, from {self.start_time:%Y-%m-%d}"
        elif self.start_time is not None:
            title = "Clock time"
        if bin_length < end - start:
            title += f" (means over {length_text(bin_length, self.unit)})"
        return Axis(title, start, end, [(time, self.text(time, step)) for time in self.round_times(start, end, step)])


def charts_over_time(counted: Tally, scale: TimeScale) -> list[Chart]:
    """The recording must have a tracked frame."""
    spans = counted.spans
    start, end = float(spans.start[0]), float(spans.start[-1] + spans.length[-1])
    bin_length = scale.step(max((end - start) / _MOST_BINS, round(float(spans.length[-1]), 6)))
    inner = scale.round_times(start, end, bin_length)
    # A sliver at either end would show nothing but rounding.
    edges = np.array([start, *inner[(inner - start > bin_length / 1000) & (end - inner > bin_length / 1000)], end])
    people, alone, groups = (
        totals_between(spans, one, edges) for one in (counted.people, counted.alone, counted.groups)
    )
    is_anyone = people > 1e-6 * np.diff(edges)
    percent_alone = np.divide(100 * alone, people, out=np.full(len(people), np.nan), where=is_anyone)

    def steps(values: Float[np.ndarray, " B"]) -> tuple[Float[np.ndarray, " _"], Float[np.ndarray, " _"]]:
        return edges.repeat(2)[1:-1], values.round(6).repeat(2)

    in_view = {"People": steps(people / np.diff(edges)), "Groups": steps(groups / np.diff(edges))}
    axis = scale.axis(start, end, bin_length)
    return [
        line_chart("in_view", "People and groups in view", axis, in_view),
        line_chart("share_alone", "Share of people who are alone", axis, {"Percent": steps(percent_alone)}, top=100),
    ]
