"""Frames that show where each predicted group's token looks, laid out for the template."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from gadjax.report.examples import Example, evenly, example_at

if TYPE_CHECKING:
    from gadjax.models.activity.attention_maps import AttentionMaps

_CLIPS, _GROUPS_OF_CLIP = 4, 4
_LOWEST_PEAK = 4
"""The brightest colour needs this many times an even spread's weight, so a token that looks nowhere stays dark."""
_RGBA_BY_LEVEL = {0.0: (0, 0, 30, 140), 0.25: (130, 20, 120, 120), 0.6: (250, 110, 10, 150), 1.0: (255, 255, 150, 190)}


class Gaze(NamedTuple):
    """It is one group's picture."""

    group: Group
    png: str
    """The map's colours in base 64, with a pixel for each cell."""
    size: tuple[float, float]
    """That of the part of the picture which the map covers."""
    boxes: list[list[float]]
    """Each member's (x, y, width, height)."""
    weight_on_members: float
    area_of_members: float
    """It is the weight that an even spread would put on them."""


class AttentionExample(NamedTuple):
    example: Example
    gazes: list[Gaze]


def attention_examples(
    clips: Sequence[Scene], predictions: Sequence[Grouping], maps_of: Callable[[Scene], "AttentionMaps"], blur: bool
) -> list[AttentionExample]:
    """They are evenly spaced among the clips in which a group was found."""
    shown = evenly([pair for pair in zip(clips, predictions, strict=True) if pair[1].groups], _CLIPS)
    drawn = (_drawn(clip, prediction, maps_of(clip), blur) for clip, prediction in shown)
    return [one for one in drawn if one.gazes]


def _drawn(clip: Scene, prediction: Grouping, maps: "AttentionMaps", blur: bool) -> AttentionExample:
    assert maps.tokens_to_frame is not None and maps.extent is not None
    middle = len(maps.times) // 2
    example = example_at(clip, int(maps.times[middle]), prediction, blur)
    box_of = {person: box for person, _, box in example.sides[-1].boxes}
    width, height = np.multiply(example.size, maps.extent).round(1).tolist()
    of_tokens = maps.tokens_to_frame[middle, -1].mean(0)

    gazes = []
    for group in sorted(prediction.groups, key=lambda group: -group.score):
        if boxes := [box_of[str(member)] for member in group.members if str(member) in box_of]:
            membership = np.asarray(maps.scores.membership)[:, [clip.ids.index(member) for member in group.members]]
            weights = of_tokens[membership.sum(1).argmax()]
            covered = _covered_shares(boxes, (width, height), weights.shape)
            on_members, area = float((weights * covered).sum()), float(covered.mean())
            gazes.append(Gaze(group, _coloured(weights), (width, height), boxes, on_members, area))
    return AttentionExample(example, gazes[:_GROUPS_OF_CLIP])


def _covered_shares(
    boxes: Sequence[Sequence[float]], size: tuple[float, float], cells: tuple[int, ...]
) -> Float[np.ndarray, "h w"]:
    """They say how much of each cell lies in any of the boxes."""
    inside = np.zeros((round(size[1]), round(size[0])), np.float32)
    for x, y, width, height in boxes:
        left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + width, y + height))
        inside[top:bottom, left:right] = 1
    return np.asarray(Image.fromarray(inside).resize((cells[1], cells[0]), Image.Resampling.BOX))


def _coloured(weights: Float[np.ndarray, "h w"]) -> str:
    levels = weights / max(weights.max(), _LOWEST_PEAK * weights.mean())
    channels = [np.interp(levels, list(_RGBA_BY_LEVEL), ramp) for ramp in np.transpose(list(_RGBA_BY_LEVEL.values()))]
    Image.fromarray(np.stack(channels, axis=-1).round().astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()
