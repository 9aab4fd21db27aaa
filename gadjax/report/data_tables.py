"""A data set's counts: by split, and by place and view as in the Café paper's Tables S1 and S2, or else by video."""

from collections import Counter
from collections.abc import Mapping, Sequence

from data_pipelines.dataset import SPLITS, DataSet
from data_pipelines.datasets.cafe import HELD_OUT, VIDEOS, VIEWS
from data_pipelines.datasets.frame_labels import labelled_times
from data_pipelines.datasets.timed_truth import grouped_times
from data_pipelines.scene import Scene, truth_of
from gadjax.config.activity import ActivityModelSettings
from gadjax.evaluation.comparison import Row, ScoreTable
from gadjax.evaluation.summary import activity_title

_CAFE_VIDEOS = {
    "place": {f"videos {first} to {first + VIEWS - 1}": range(first, first + VIEWS) for first in VIDEOS[::VIEWS]},
    "view": {f"camera {view + 1}": VIDEOS[view::VIEWS] for view in range(VIEWS)},
}
_CAFE_TOTALS = (10_297, 343_459, 3_607_298, 15_971)
"""These are the sums of the columns of the paper's Table S1."""


def counts_of(clips: Sequence[Scene], data: DataSet, model: ActivityModelSettings | None) -> dict[str, int]:
    """A person alone counts as a group, and takes a token, only where the model makes groups of one."""
    truths = [truth_of(clip).at_least(model.min_group_size if model else 2) for clip in clips]
    groups = [group for truth in truths for group in truth.groups]
    by_activity = Counter(name for group in groups for name in data.activities_of(group))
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


def table_by_split(data: DataSet, model: ActivityModelSettings | None) -> ScoreTable:
    columns = [counts_of(clips, data, model) for clips in data.splits.values()]
    rows = [_row(name, [column[name] for column in columns]) for name in columns[0]]
    return _table(data.name, list(data.splits), rows, data.notes)


def cafe_tables(data: DataSet, model: ActivityModelSettings | None) -> list[ScoreTable]:
    """Each table has the benchmark's own split of that name, whichever the config has chosen."""
    tables = []
    for way, videos_by_name in _CAFE_VIDEOS.items():
        split_of = {video: split for split, videos in HELD_OUT[way].items() for video in videos}
        parts = {
            (name, split_of.get(videos[0], "train")): [clip for clip in data.clips if int(clip.video) in videos]
            for name, videos in videos_by_name.items()
        }
        in_order = dict(sorted(parts.items(), key=lambda part: SPLITS.index(part[0][1])))
        quoted = [_row("The paper's (quoted)", _CAFE_TOTALS, "")] if data.protocol else []
        tables.append(_table_of_parts(f"By {way}", in_order, data, model, quoted))
    return tables


def table_by_video(data: DataSet, model: ActivityModelSettings | None) -> ScoreTable:
    parts: dict[tuple[str, str], list[Scene]] = {}
    for split, clips in (data.splits | {"borrowed": list(data.borrowed)}).items():
        for clip in clips:
            parts.setdefault((clip.video, split), []).append(clip)
    return _table_of_parts("By video", parts, data, model)


def _table_of_parts(
    title: str,
    parts: Mapping[tuple[str, str], Sequence[Scene]],
    data: DataSet,
    model: ActivityModelSettings | None,
    quoted: Sequence[Row] = (),
) -> ScoreTable:
    """A part's key is its name and its split."""
    columns = ("Clips", "Frames", "Boxes", "Episodes" if data.benchmark == "episodes" else "Groups")
    counts = {part: counts_of(clips, data, model) for part, clips in parts.items()}
    rows = [_row(name, [own[column] for column in columns], split) for (name, split), own in counts.items()]
    total = _row("All", [sum(own[column] for own in counts.values()) for column in columns], "")
    return _table(title + " (synthetic)" * data.synthetic, columns, [*rows, total, *quoted], (), "Split")


def _table(title: str, columns: Sequence[str], rows: list[Row], notes: Sequence[str], *labels: str) -> ScoreTable:
    titles = {column: column for column in columns}
    return ScoreTable(title, titles, rows, list(notes), labels, shows_seeds=False, are_counts=True)


def _row(title: str, counts: Sequence[int], *labels: str) -> Row:
    return Row(title, [], list(counts), [None] * len(counts), labels)
