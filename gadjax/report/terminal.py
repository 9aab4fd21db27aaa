"""The tables that the commands print."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.table import Table

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.frame_labels import labelled_times
from data_pipelines.datasets.timed_truth import grouped_times
from data_pipelines.scene import Scene, truth_of
from data_pipelines.terminal import console
from gadjax.config.activity import ActivityModelSettings
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.evaluation.summary import activity_title, caveats, score_table, subject


def _print_table(title: str, rows: Sequence[Sequence[str]], notes: Sequence[str]) -> None:
    table = Table(*rows[0], box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    table.columns[0].no_wrap = True
    for place, column in enumerate(table.columns[1:], 1):
        column.justify = "right"
        # A table that doesn't fit gets longer lines, so that no word or figure is cut short.
        column.min_width = max((len(word) for row in rows for word in row[place].split()), default=None)
    for row in rows[1:]:
        table.add_row(*row)
    console.print(title)
    console.print(table)
    for note in notes:
        console.print(note)


def print_scores(metrics: Metrics, folder: Path) -> None:
    _print_table(subject(metrics), score_table(metrics), [*caveats(metrics), f"Report: {folder / 'report.html'}"])


def _statistics(clips: Sequence[Scene], data: DataSet, model: ActivityModelSettings | None) -> dict[str, int]:
    """A person alone counts as a group, and takes a token, only where the model makes groups of one."""
    truths = [truth_of(clip).at_least(model.min_group_size if model else 2) for clip in clips]
    groups = [group for truth in truths for group in truth.groups]
    by_activity = Counter(group.activity for group in groups)
    counts = {"Clips": len(clips), "  with no group": sum(not truth.groups for truth in truths)}
    if model is not None:
        crowded = sum(len(truth.groups) > model.tokens for truth in truths)
        counts[f"  with more groups than the {model.tokens} tokens"] = crowded
    counts["Frames"] = sum(len(clip.frames) for clip in clips)
    if are_episodes := data.benchmark == "episodes":
        counts["  labelled"] = sum(len(labelled_times(clip)) for clip in clips)
        counts["  with a group"] = sum(len(grouped_times(clip)) for clip in clips)
    return counts | {
        "Boxes": sum(len(clip.row_box) for clip in clips),
        "People": sum(len(clip.ids) for clip in clips),
        "  outliers": sum(len(truth.outliers) for truth in truths),
        "  most in a clip": max((len(clip.ids) for clip in clips), default=0),
        "Largest group": max((len(group.members) for group in groups), default=0),
        "Episodes" if are_episodes else "Groups": len(groups),
        **{f"   {activity_title(activity)}": by_activity[activity] for activity in data.activities},
    }


def print_statistics(data: DataSet, model: ActivityModelSettings | None) -> None:
    columns = [_statistics(clips, data, model) for clips in data.splits.values()]
    rows = [[name, *(f"{column[name]:,}" for column in columns)] for name in columns[0]]
    _print_table(data.name, [["", *data.splits], *rows], data.notes)
