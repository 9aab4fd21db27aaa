"""How large a data set's groups and crowds are, as in Figure 2 of the Café paper."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from data_pipelines.dataset import DataSet
from data_pipelines.scene import truth_of
from gadjax.evaluation.summary import activity_title
from gadjax.report.charts import Chart, column_chart, round_step

_MOST_COLUMNS, _MOST_WIDE_COLUMNS = 16, 9
_MEMBERS, _LARGE_GROUP = "Members", 12


class Distribution(NamedTuple):
    name: str
    title: str
    measure: str
    counts: Mapping[str, Counter[int]]
    """Each series says how often it has each value of the measure."""
    in_percent: bool


def distributions(data: DataSet) -> list[Distribution]:
    by_activity: defaultdict[str, Counter[int]] = defaultdict(Counter)
    sizes, crowds = Counter[int](), {split: Counter[int]() for split, clips in data.splits.items() if clips}
    for split, clips in data.splits.items():
        for clip in clips:
            truth = truth_of(clip).at_least(2)
            for group in truth.groups:
                for activity in data.activities_of(group):
                    by_activity[activity][len(group.members)] += 1
            sizes.update(len(group.members) for group in truth.without_outliers().groups)
            crowds[split].update(np.bincount(clip.row_time, minlength=len(clip.frames)).tolist())

    activities = {activity_title(name): by_activity[name] for name in data.activities if name in by_activity}
    groups = "Episodes" if data.benchmark == "episodes" else "Groups"
    by_size = f"{groups} by size, once for each activity" if data.multi_label else f"{groups} by size and activity"
    found = [
        Distribution("groups_by_size", by_size, _MEMBERS, activities, in_percent=False),
        Distribution("people_in_a_frame", "Frames by their number of people, in %", "People", crowds, in_percent=True),
        Distribution(
            "share_of_sizes", f"{groups} and people alone, in %", _MEMBERS, {"all splits": sizes}, in_percent=True
        ),
    ]
    return [one._replace(title=one.title + " (synthetic)" * data.synthetic) for one in found]


def distribution_chart(distribution: Distribution) -> Chart:
    name, title, measure, counts, in_percent = distribution
    pooled = sum(counts.values(), Counter[int]())
    columns_of = _size_columns if measure == _MEMBERS else _even_columns
    columns = columns_of(min(pooled, default=0), max(pooled, default=0))
    scale = 100 / max(pooled.total(), 1) if in_percent else 1
    series = {
        label: [scale * sum(own[value] for value in values) for values in columns.values()]
        for label, own in counts.items()
    }
    return column_chart(name, title, measure, list(columns), series)


def _size_columns(least: int, most: int) -> dict[str, range]:
    """Large groups are rare, so they share the last column."""
    columns = {str(size): range(size, size + 1) for size in range(least, min(most + 1, _LARGE_GROUP))}
    return columns | ({f"{_LARGE_GROUP}+": range(_LARGE_GROUP, most + 1)} if most >= _LARGE_GROUP else {})


def _even_columns(least: int, most: int) -> dict[str, range]:
    """Where the values spread too far for a column each, neighbouring ones share a column."""
    step = 1 if most - least < _MOST_COLUMNS else int(round_step((most - least) / (_MOST_WIDE_COLUMNS - 1)))
    starts = range(least // step * step, most + 1, step)
    return {str(start) if step == 1 else f"{start}–{start + step - 1}": range(start, start + step) for start in starts}
