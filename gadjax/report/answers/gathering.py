"""Where groups gather: the time that members spend at each place, on the camera's image or on the ground."""

import base64
import contextlib
import io
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float
from PIL import Image, ImageColor

from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage, Size
from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.geometry.zones import Zones
from data_pipelines.scene import Scene
from gadjax.report.charts import Chart, round_step
from gadjax.report.templates import jpeg_text
from gadjax.results.figures.counting import Tally

_LARGEST, _CELL = (960, 640), 4  # pixels of the drawing
_SPREAD_IN_HEIGHTS, _SPREAD_IN_CELLS = 0.12, (1.5, 5)
_COLOURS = ("#ffe66e", "#fdae45", "#f2622e", "#cf1c4a", "#7a0a6b")
_OPACITIES = (0, 170, 205, 225, 235)
_LATEST_BACKGROUND = 250
"""A video is decoded from its start, so its picture is one of so many first frames."""


class MapView(NamedTuple):
    """This part of the tracks' plane is drawn at this size."""

    corner: Float[np.ndarray, " 2"]
    extent: Float[np.ndarray, " 2"]
    """It is negative in y on the ground, where y points up."""
    size: Size

    def places(self, points: Float[np.ndarray, "N 2"]) -> Float[np.ndarray, "N 2"]:
        return (points - self.corner) / self.extent * self.size


def map_view(scene: Scene) -> MapView:
    """It is the image, or else all that people's boxes cover. The scene must have a row."""
    if scene.image_size and not scene.on_ground:
        corner, extent = np.zeros(2), np.array(scene.image_size, float)
    else:
        sample = scene.sampled()
        boxes, margin = sample.corners(slice(None)), max(np.median(sample.heights) / 2, 1)
        corner = boxes[:, :2].min(0) - margin
        extent = boxes[:, 2:].max(0) + margin - corner
    width, height = (max(round(side / _CELL), 1) * _CELL for side in extent * min(_LARGEST / extent))
    if scene.on_ground:
        corner, extent = corner + extent * [0, 1], extent * [1, -1]
    return MapView(corner, extent, (width, height))


def time_in_groups(scene: Scene, counted: Tally, view: MapView) -> Float[np.ndarray, "H W"]:
    """Each cell gets the time for which members' feet are in it. Feet beyond the view count at its edge."""
    columns, rows = (side // _CELL for side in view.size)
    cells = np.zeros(rows * columns)
    for chunk in row_chunks(len(scene.row_time)):
        grouped = chunk.start + np.flatnonzero(counted.row_is_grouped[chunk])
        left, _, right, bottom = scene.corners(grouped).T
        x = (left + right) / 2 % scene.period if scene.period else (left + right) / 2
        column = ((x - view.corner[0]) * (columns / view.extent[0])).clip(0, columns - 1).astype(int)
        row = ((bottom - view.corner[1]) * (rows / view.extent[1])).clip(0, rows - 1).astype(int)
        cells += np.bincount(row * columns + column, counted.spans.length[scene.row_time[grouped]], len(cells))
    return cells.reshape(rows, columns)


def gathering_map(scene: Scene, counted: Tally, zones: Zones | None, footage: Footage | None) -> Chart:
    """Someone must be in a group."""
    view = map_view(scene)
    scale = view.size[0] / view.extent[0]
    spread = np.clip(_SPREAD_IN_HEIGHTS * np.median(scene.sampled().heights) * scale / _CELL, *_SPREAD_IN_CELLS)
    heat = cv2.GaussianBlur(time_in_groups(scene, counted, view), (0, 0), float(spread))
    metres = round_step(view.extent[0] / 12)
    return Chart.filled(
        "map",
        "where_groups_gather",
        title="Where groups gather",
        size=view.size,
        background=footage and _background(footage, int(scene.frames[0]), view.size),
        heat=_heat_png(heat / heat.max()),
        colours=_COLOURS,
        zones=_outlines(zones, view) if zones and (scene.on_ground or not zones.in_metres) else [],
        ruler=(round(metres * scale), f"{metres:g} m") if scene.on_ground else None,
    )


def _background(footage: Footage, first_tracked: int, size: Size) -> str | None:
    """The overlay notes a damaged video, so here it only costs the picture."""
    early = footage.numbers[:_LATEST_BACKGROUND]
    with contextlib.suppress(InputError):
        for image in footage.read([first_tracked if first_tracked in early else early[-1]], size):
            return jpeg_text(image.convert("L"))  # grey, so that all colour means groups
    return None


def _heat_png(heat: Float[np.ndarray, "H W"]) -> str:
    """The colours follow the square root, so that a path still shows beside a table where people sit for long."""
    stops = np.linspace(0, 1, len(_COLOURS))
    channels = [*np.array([ImageColor.getrgb(colour) for colour in _COLOURS]).T, _OPACITIES]
    rgba = np.stack([np.interp(np.sqrt(heat.clip(0)), stops, channel) for channel in channels], axis=-1)
    Image.fromarray(rgba.astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _outlines(zones: Zones, view: MapView) -> list[tuple[str, str, list[float]]]:
    """Each has its zone's name, its SVG path, and a place for the name."""
    drawn = []
    for outline in zones.outlines:
        rings = [view.places(ring).round(1) for ring in (outline.corners, *outline.holes)]
        path = "".join("M" + "L".join(f"{x:g},{y:g}" for x, y in ring.tolist()) + "Z" for ring in rings)
        drawn.append((outline.zone, path, rings[0].clip(0, view.size).mean(0).round().tolist()))
    return drawn
