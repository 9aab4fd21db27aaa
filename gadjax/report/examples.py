"""Frames with their true and predicted groups, laid out for the template."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from data_pipelines.datasets.frame_labels import UNLABELLED
from data_pipelines.grouping import Group, Grouping, TrackId, group_iou
from data_pipelines.scene import Scene, truth_of
from data_pipelines.scene.scene import USUAL_FPS
from gadjax.evaluation.misplaced import worst_frames
from gadjax.report.charts import OUTLIER_COLOUR, colour_of
from gadjax.report.pixels.blurring import with_heads_blurred
from gadjax.report.templates import jpeg_text
from gadjax.report.trajectories import svg_path

_EXAMPLES, _WORST_CASES, _LABEL_EXAMPLES = 8, 6, 24
_WIDTH, _BADGE_RADIUS = 720, 15
_PATH_SECONDS, _PATH_POINTS = 3, 12


class LegendEntry(NamedTuple):
    colour: str
    activity: str
    score: float
    number: str
    """Only a true group has one. It is its name in the labels, if they give any."""
    place: list[float]
    """The number stands here."""


@dataclass(frozen=True)
class Side:
    title: str
    boxes: list[tuple[str, str, list[float]]]
    """Each person's id, colour and (x, y, width, height)."""
    legend: list[LegendEntry]
    paths: list[str]
    """Where there are no pixels, each box has the SVG path by which its person came there."""


@dataclass(frozen=True)
class Example:
    clip: str
    frame: int
    title: str
    size: tuple[int, int]
    jpeg: str | None
    """In base 64."""
    sides: list[Side]
    on_ground: bool


def examples(
    clips: Sequence[Scene], predictions: Sequence[Grouping], at_instants: bool = False, blur: bool = False
) -> list[Example]:
    """Where groups change and there are few clips, each shows several of its frames."""
    shown = evenly([pair for pair in zip(clips, predictions, strict=True) if len(pair[0].row_box)], _EXAMPLES)
    return _drawn(shown, _EXAMPLES // max(len(shown), 1) if at_instants else 1, blur)


def worst_cases(
    clips: Sequence[Scene], predictions: Sequence[Grouping], at_instants: bool = False, blur: bool = False
) -> list[Example]:
    cases = []
    for worst in worst_frames(clips, predictions, at_instants, _WORST_CASES):
        example = example_at(clips[worst.clip], worst.time, predictions[worst.clip], blur)
        cases.append(replace(example, title=f"{example.title}: {worst.misplaced} of {worst.people} people misplaced"))
    return cases


def label_examples(clips: Sequence[Scene], blur: bool = False) -> list[Example]:
    """Where there are few clips, each shows several of its frames."""
    shown = evenly([(clip, None) for clip in clips if len(clip.row_box)], _LABEL_EXAMPLES)
    return _drawn(shown, min(_LABEL_EXAMPLES // max(len(shown), 1), _EXAMPLES), blur)


def _drawn(shown: Sequence[tuple[Scene, Grouping | None]], frames_each: int, blur: bool) -> list[Example]:
    """Each clip shows evenly spaced frames among those that have labels."""
    drawn = []
    for clip, prediction in shown:
        times = clip.row_time if clip.row_group is None else clip.row_time[clip.row_group != UNLABELLED]
        if len(times):
            places = ((np.arange(frames_each) + 0.5) / frames_each * len(times)).astype(int)
            drawn += [example_at(clip, time, prediction, blur) for time in np.unique(times[places]).tolist()]
    return drawn


def evenly[Item](items: Sequence[Item], count: int) -> list[Item]:
    """So that none is picked for looking good."""
    return [items[place] for place in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def example_at(clip: Scene, time: int, prediction: Grouping | None, blur: bool) -> Example:
    rows, frame = clip.row_time == time, int(clip.frames[time])
    boxes, image_size = clip.row_box, clip.image_size
    if clip.on_ground:
        # A map, with y upwards and a person as wide as their shoulders.
        corner = np.array([boxes[:, 0].min(), -boxes[:, 1].max()]) - 1
        boxes, image_size = boxes * [1, -1, 1, -1] - np.tile(corner, 2) + [-0.2, -0.2, 0.2, 0.2], None
    width, height = image_size or np.maximum(boxes[:, 2:].max(0) + clip.on_ground, 1)
    size = _WIDTH, max(round(_WIDTH * height / width), 1)
    corners = boxes[rows] * _WIDTH / width
    rectangles = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).round(1).tolist()
    people = [clip.ids[person] for person in clip.row_person[rows]]

    box_of = dict(zip(people, corners, strict=True))

    def below(group: Group) -> list[float]:
        members = np.array([box_of[member] for member in group.members if member in box_of])
        place = np.array([members[:, ::2].mean(), members[:, 3].max() + _BADGE_RADIUS])
        return list(place.clip(_BADGE_RADIUS, np.subtract(size, _BADGE_RADIUS)).round().tolist())

    jpeg = None
    if (footage := (with_heads_blurred(clip) if blur else clip).footage) is not None and not clip.on_ground:
        jpeg = jpeg_text(next(footage.read([frame], size)))
    paths = [] if jpeg else _paths(clip, time, boxes, _WIDTH / width)

    def side(title: str, grouping: Grouping, numbers: Sequence[int], scored: bool) -> Side:
        coloured = [(colour_of(n), group) for n, group in zip(numbers, grouping.groups, strict=True)]
        colours = {member: colour for colour, group in coloured for member in group.members}
        return Side(
            title,
            [(str(one), colours.get(one, OUTLIER_COLOUR), box) for one, box in zip(people, rectangles, strict=True)],
            [
                LegendEntry(colour, group.activity, group.score, "" if scored else group.name, below(group))
                for colour, group in coloured
                if not set(people).isdisjoint(group.members)
            ],
            paths,
        )

    truth = _as_shown(_named(truth_of(clip)), frame, people)
    truth = truth.at_least(1 if any(group.activity for group in truth.groups) else 2)
    sides = [side("Truth", truth, range(len(truth.groups)), scored=False)]
    if prediction is not None:
        prediction = _as_shown(prediction, frame, people)
        sides.append(side("Predicted", prediction, _colour_numbers(truth, prediction), scored=True))
    return Example(clip.name, frame, f"Clip {clip.name}, frame {frame}", size, jpeg, sides, clip.on_ground)


def _paths(clip: Scene, time: int, boxes: Float[np.ndarray, "R 4"], scale: float) -> list[str]:
    """Each person in view gets the way that their feet, or on the ground their centre, took in the last seconds."""
    start = int(clip.frames.searchsorted(clip.frames[time] - _PATH_SECONDS * (clip.fps or USUAL_FPS)))
    recent = clip.rows_between(start, time + 1)
    left, top, right, bottom = scale * boxes[recent].T.astype(float)
    points = np.stack([(left + right) / 2, (top + bottom) / 2 if clip.on_ground else bottom], axis=1).round(1)
    longest_step = _WIDTH / 2 if clip.panorama else np.inf
    paths = []
    for person in clip.row_person[clip.rows_between(time, time + 1)]:
        own = np.array(evenly(points[clip.row_person[recent] == person].tolist(), _PATH_POINTS))
        paths.append(svg_path(own, np.zeros(len(own), int), longest_step))
    return paths


def _named(truth: Grouping) -> Grouping:
    """A group has the same number in every frame of its clip."""
    numbered = zip(truth.groups, truth.numbers, strict=True)
    return replace(truth, groups=tuple(replace(group, name=group.name or str(number)) for group, number in numbered))


def _as_shown(grouping: Grouping, frame: int, people: Sequence[TrackId]) -> Grouping:
    """Of groups with spans, a frame shows those that hold then and have two members in view."""
    return grouping.at(frame).within(people) if any(group.frames for group in grouping.groups) else grouping


def _colour_numbers(truth: Grouping, prediction: Grouping) -> list[int]:
    """A predicted group takes the colour of the true group that it mostly is, and otherwise a new one."""
    free, numbers, spare = dict(enumerate(truth.groups)), [], len(truth.groups)
    true_group = {member: number for number, true in free.items() for member in true.members}
    for group in prediction.groups:
        overlapping = sorted(number for member in group.members if (number := true_group.get(member, -1)) in free)
        twin = next((number for number in overlapping if group_iou(group.members, free[number].members) >= 0.5), None)
        if twin is None:
            twin, spare = spare, spare + 1
        free.pop(twin, None)
        numbers.append(twin)
    return numbers
