"""The few figures that a page leads with, and the charts of how long groups and people stay."""

from collections.abc import Sequence

from gadjax.report.charts import OUTLIER_COLOUR, Chart, ChartBar, bar_chart, colour_of
from gadjax.results.figures.dwelling import Breakdown, Dwell
from gadjax.results.figures.totals import ResultFigures

_TITLES: dict[Breakdown, str] = {
    "size": "by group size",
    "activity": "of groups, by activity",
    "zone": "of groups, by zone",
    "zone_of_people": "of people, by zone",
}
_MOST_BARS, _MOST_ROWS = 20, 500
_MINUTE, _HOUR = 60, 3600


def length_text(length: float, unit: str = "seconds") -> str:
    if unit == "frames":
        return f"{length:,.0f} frame{'s' * (round(length) != 1)}"
    if round(length, 1) < _MINUTE:
        return f"{length:.2f} s" if length < 1 else f"{length:.1f} s"
    if round(length) < _HOUR:
        return "{} min {} s".format(*divmod(round(length), _MINUTE)).removesuffix(" 0 s")
    return "{:,} h {} min".format(*divmod(round(length / _MINUTE), _MINUTE)).removesuffix(" 0 min")


def headline(totals: ResultFigures, has_time: bool = True) -> list[tuple[str, str]]:
    """Each figure comes with the words that follow it. A single frame has no time to speak of."""
    if not totals.people:
        return [("0", "people")]
    answers = [
        (f"{totals.people:,}", f"{_noun(totals.people, False)}, at most {totals.most_people:,} at once"),
        (f"{totals.groups:,}", f"{_noun(totals.groups, True)}, at most {totals.most_groups:,} at once"),
    ]
    if has_time and totals.share_alone is not None:
        answers.append((f"{totals.share_alone:.0%}", "of people's time in view is spent alone"))
    never = f"of people ({totals.never_grouped:,}) are {'never' if has_time else 'not'} in a group"
    answers.append((f"{totals.never_grouped / totals.people:.0%}", never))
    if has_time and totals.mean_group_dwell is not None:
        answers.append((length_text(totals.mean_group_dwell, totals.unit), "is how long a group stays, on average"))
    return answers


def dwell_breakdowns(totals: ResultFigures, by_median: bool = True) -> list[tuple[Chart, list[list[str]]]]:
    """Each breakdown has a chart, and a table with a header."""
    breakdowns = []
    for by, title in _TITLES.items():
        if dwells := [dwell for dwell in totals.dwell if dwell.by == by]:
            charted = _commonest(dwells, _MOST_BARS)
            title = f"{'Median' if by_median else 'Mean'} stay {title}"
            title += f" (the {_MOST_BARS} commonest)" * (len(charted) < len(dwells))
            chart = bar_chart(f"dwell_by_{by}", title, [_bar(dwell, totals.unit, by_median) for dwell in charted])
            header = ["", "Stays", *["Median"] * by_median, "Mean", "In all"]
            rows = [_row(dwell, totals.unit, by_median) for dwell in _commonest(dwells, _MOST_ROWS)]
            breakdowns.append((chart, [header, *rows]))
    return breakdowns


def _commonest(dwells: Sequence[Dwell], most: int) -> list[Dwell]:
    kept = set(sorted(dwells, key=lambda dwell: -dwell.count)[:most])
    return [dwell for dwell in dwells if dwell in kept]


def _is_alone(dwell: Dwell) -> bool:
    return dwell.by == "size" and dwell.value == 1


def _label(dwell: Dwell) -> str:
    if dwell.by == "size":
        return "alone" if _is_alone(dwell) else f"{dwell.value} people"
    return str(dwell.value or ("no activity" if dwell.by == "activity" else "in no zone"))


def _noun(count: int, of_groups: bool) -> str:
    one, many = ("group", "groups") if of_groups else ("person", "people")
    return one if count == 1 else many


def _bar(dwell: Dwell, unit: str, by_median: bool) -> ChartBar:
    length = dwell.median if by_median and dwell.median is not None else dwell.mean
    noun = _noun(dwell.count, of_groups=not (_is_alone(dwell) or dwell.by == "zone_of_people"))
    colour = OUTLIER_COLOUR if _is_alone(dwell) or dwell.value is None else colour_of(0)
    return ChartBar(_label(dwell), length, f"{length_text(length, unit)} ({dwell.count:,} {noun})", colour)


def _row(dwell: Dwell, unit: str, with_median: bool) -> list[str]:
    lengths = [*[dwell.median] * with_median, dwell.mean, dwell.total]
    return [_label(dwell), f"{dwell.count:,}", *("–" if one is None else length_text(one, unit) for one in lengths)]
