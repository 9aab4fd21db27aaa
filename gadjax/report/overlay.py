"""`groups.mp4`: every frame with its groups drawn on it, and a picture of each group."""

import contextlib
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.footage.base import Footage, Size
from data_pipelines.footage.video import VideoBroke
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.report.canvas import Box, Canvas
from gadjax.report.charts import OUTLIER_COLOUR, colour_of
from gadjax.report.pixels.blurring import recorded_footage
from gadjax.report.pixels.encoding import PLAYING_RATE
from gadjax.report.templates import jpeg_text
from gadjax.results.episode_index import ALONE, EpisodeIndex

LONGEST_BRIDGED_GAP = 2.0  # seconds
_PICTURE_SIZE = (260, 200)
_FRAMES_AT_ONCE = 2000
_LETTERS_IN_A_BODY = 6
_SMALLEST_LETTERS = 12  # pixels


@dataclass
class Overlay:
    pictures: dict[int, str] = field(default_factory=dict)
    """This maps each group's id to its JPEG file in base 64."""
    notes: list[str] = field(default_factory=list)


class _Portrait(NamedTuple):
    """This is a frame in which to picture a group. Of two, the greater is the better."""

    members_shown: int
    frames_with_as_many: int
    frame: int
    place: int
    """It is a place in the grouping's `groups`."""


class _Movement:
    """This gives the boxes of some rows in any frame. Frames must be asked for in rising order."""

    def __init__(self, scene: Scene, rows: slice, step: int, longest_gap: float) -> None:
        self._frame, self._boxes = scene.frames[scene.row_time[rows]], scene.corners(rows)
        self._person = person = scene.row_person[rows]
        by_person = np.argsort(person, kind="stable")
        row, following = by_person[:-1], by_person[1:]
        bridged = person[row] == person[following]
        bridged &= self._frame[following] - self._frame[row] <= longest_gap
        if scene.period:  # a box that crosses a panorama's seam must not sweep over the whole image
            bridged &= np.abs(self._boxes[following, 0] - self._boxes[row, 0]) < scene.period / 2
        # A box moves to the person's next one. Without that, it stays until the next tracked frame.
        self._next, self._end = np.arange(len(by_person)), self._frame + step
        self._next[row[bridged]] = following[bridged]
        self._end[row[bridged]] = self._frame[following[bridged]]
        self._shown, self._reached = np.zeros(0, int), 0

    def at(self, frame: int) -> tuple[Int[np.ndarray, " N"], Float[np.ndarray, "N 4"]]:
        reached = int(self._frame.searchsorted(frame, "right"))
        rows = np.append(self._shown, np.arange(self._reached, reached))
        self._shown = rows = rows[self._end[rows] > frame]
        self._reached = reached
        share = (frame - self._frame[rows]) / (self._end[rows] - self._frame[rows])
        boxes = self._boxes[rows] + share[:, None] * (self._boxes[self._next[rows]] - self._boxes[rows])
        return self._person[rows], boxes


class Positions:
    """This gives everyone's box in any frame, also between tracked ones. Frames must be asked for in rising order."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._step = scene, scene.frame_step
        self._longest_gap = max(2 * self._step, math.floor(LONGEST_BRIDGED_GAP * (scene.fps or PLAYING_RATE)))
        self._prepare(0)

    def _prepare(self, frame: int) -> None:
        """Only the rows around the next frames are held, however long the recording is."""
        self._until = frame + _FRAMES_AT_ONCE
        times = self._scene.frames.searchsorted([frame - self._longest_gap, self._until + self._longest_gap])
        self._movement = _Movement(self._scene, self._scene.rows_between(*times), self._step, self._longest_gap)

    def at(self, frame: int) -> tuple[Int[np.ndarray, " N"], Float[np.ndarray, "N 4"]]:
        """This returns the shown people's places in the scene's ids, and their boxes."""
        if frame >= self._until:
            self._prepare(frame)
        return self._movement.at(frame)


def write_overlay(
    path: Path, scene: Scene, footage: Footage, found: Grouping, pictured: Collection[int] | None = None
) -> Overlay:
    """The groups whose ids are `pictured` get a picture, and by default all do."""
    overlay, positions, numbers = Overlay(), Positions(scene), found.numbers
    episodes, portraits = EpisodeIndex(scene, found.groups), _portraits(scene, found, pictured)
    heights, letters = scene.sampled().heights, 0
    try:
        with contextlib.closing(recorded_footage(path, footage, scene.fps)) as canvases:
            for number, canvas in canvases:
                scale = np.tile(np.divide(canvas.size, scene.size_of_image()), 2)
                letters = letters or _letter_height(heights * scale[1], canvas.size)
                people, boxes = positions.at(number)
                names = [str(scene.ids[person]) for person in people]
                outlines = _draw(canvas, names, boxes * scale, episodes.at(people, number), found, numbers, letters)
                for group in outlines.keys() & portraits.get(number, ()):
                    overlay.pictures[numbers[group]] = _picture(canvas, outlines[group], letters)
    except VideoBroke as error:
        overlay.notes.append(str(error))
    return overlay


def _letter_height(body_heights: Float[np.ndarray, " R"], size: Size) -> int:
    """Letters grow with the people, within what suits the frame. The canvas needs an even height."""
    wanted = np.median(body_heights) / _LETTERS_IN_A_BODY if len(body_heights) else 0
    largest = _SMALLEST_LETTERS + max(size) / 50
    return 2 * round(np.clip(wanted, _SMALLEST_LETTERS, largest) / 2)


def _portraits(scene: Scene, found: Grouping, pictured: Collection[int] | None) -> dict[int, list[int]]:
    """For some frames, this returns the places in `found.groups` of the episodes to picture there."""
    best: dict[int, _Portrait] = {}
    for place, (number, (frames, counts)) in enumerate(zip(found.numbers, scene.attendance(found.groups), strict=True)):
        if len(frames) and (pictured is None or number in pictured):
            fullest = frames[counts == counts.max()]
            portrait = _Portrait(counts.max(), len(fullest), int(fullest[len(fullest) // 2]), place)
            best[number] = max(best.get(number, portrait), portrait)
    portraits: dict[int, list[int]] = {}
    for portrait in best.values():
        portraits.setdefault(portrait.frame, []).append(portrait.place)
    return portraits


def _draw(
    canvas: Canvas,
    people: list[str],
    boxes: Float[np.ndarray, "N 4"],
    groups: Int[np.ndarray, " N"],
    found: Grouping,
    numbers: list[int],
    letters: int,
) -> dict[int, Box]:
    """This returns the outline of each group that it drew."""
    thickness, outlines = 2 * max(letters // 14, 1), {}
    colours = {group: colour_of(numbers[group] - 1) for group in set(groups.tolist()) - {ALONE}}
    for person in np.argsort(groups, kind="stable"):
        left, top, right, bottom = boxes[person].tolist()
        colour = colours.get(groups[person], OUTLIER_COLOUR)
        canvas.outline((left, top, right, bottom), colour, thickness)
        canvas.label(people[person], left, bottom - letters, colour, letters)
    for group, colour in colours.items():
        members, margin = boxes[groups == group], letters / 2
        left, top = members[:, :2].min(0) - margin
        right, bottom = members[:, 2:].max(0) + margin
        outlines[group] = left, top, right, bottom
        canvas.outline(outlines[group], colour, thickness)
        activity, title_height = found.groups[group].activity, letters + 2
        title = f"Group {numbers[group]}: {activity}" if activity else f"Group {numbers[group]}"
        canvas.label(title, left, top - title_height, colour, title_height)
    return outlines


def _picture(canvas: Canvas, outline: Box, letters: int) -> str:
    margin = 2 * letters
    top_left = np.subtract(outline[:2], margin).clip(0, np.subtract(canvas.size, 2))
    bottom_right = np.add(outline[2:], margin).clip(top_left + 2, canvas.size)
    picture = canvas.frame.to_image().crop((*top_left, *bottom_right))
    # A browser shows a JPEG's pixels as squares.
    picture = picture.resize((max(round(picture.width * canvas.pixel_aspect), 1), picture.height))
    picture.thumbnail(_PICTURE_SIZE)
    return jpeg_text(picture)
