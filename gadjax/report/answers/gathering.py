"""Where groups gather: the time that members spend at each place, on the camera's image or on the ground."""

import base64
import contextlib
import dataclasses
import io
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float
from PIL import Image, ImageColor

from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage, Size
from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.geometry.ground_plane import GroundPlane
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


def keeps_its_view(scene: Scene) -> bool:
    """The camera stays near enough to its first frame's view for every place to be drawn in that."""
    try:
        scene.feet_in_first_frame(slice(0))
    except InputError:
        return False
    return True


def time_in_groups(scene: Scene, counted: Tally, view: MapView) -> Float[np.ndarray, "H W"]:
    """Each cell gets the time for which members' feet are in it. Feet beyond the view count at its edge."""
    columns, rows = (side // _CELL for side in view.size)
    cells = np.zeros(rows * columns)
    scene = scene if keeps_its_view(scene) else dataclasses.replace(scene, camera=None)
    for chunk in row_chunks(len(scene.row_time)):
        grouped = chunk.start + np.flatnonzero(counted.row_is_grouped[chunk])
        x, y = scene.feet_in_first_frame(grouped).T
        column = ((x - view.corner[0]) * (columns / view.extent[0])).clip(0, columns - 1).astype(int)
        row = ((y - view.corner[1]) * (rows / view.extent[1])).clip(0, rows - 1).astype(int)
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
        background=footage and _background(footage, None if scene.camera_moves else int(scene.frames[0]), view.size),
        heat=_heat_png(heat / heat.max()),
        colours=_COLOURS,
        zones=_outlines(scene, zones, view) if zones else [],
        ruler=(round(metres * scale), f"{metres:g} m") if scene.on_ground else None,
    )


def _background(footage: Footage, wanted: int | None, size: Size) -> str | None:
    """It is the wanted frame, or else the first. A damaged video, which the overlay notes, only costs the picture."""
    early = footage.numbers[:_LATEST_BACKGROUND]
    with contextlib.suppress(InputError):
        for image in footage.read([wanted if wanted is not None and wanted in early else early[0]], size):
            return jpeg_text(image.convert("L"))  # grey, so that all colour means groups
    return None


def _heat_png(heat: Float[np.ndarray, "H W"]) -> str:
    """The colours follow the square root, so that a path still shows beside a table where people sit for long."""
    stops = np.linspace(0, 1, len(_COLOURS))
    channels = [*np.array([ImageColor.getrgb(colour) for colour in _COLOURS]).T, _OPACITIES]
    rgba = np.stack([np.interp(np.sqrt(heat.clip(0)), stops, channel) for channel in channels], axis=-1)
    Image.fromarray(rgba.astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _outlines(scene: Scene, zones: Zones, view: MapView) -> list[tuple[str, str, list[float]]]:
    """Each has its zone's name, its SVG path, and a place for the name."""
    if zones.in_metres and scene.ground is not None and not scene.on_ground:
        shapes = _traced(zones, scene.ground, view)
    else:
        shapes = [(one.zone, [*map(view.places, (one.corners, *one.holes))]) for one in zones.outlines]
    drawn = []
    for name, rings in shapes:
        path = "".join("M" + "L".join(f"{x:g},{y:g}" for x, y in ring.round(1).tolist()) + "Z" for ring in rings)
        visible = rings[0].clip(0, view.size)
        drawn.append((name, path, ((visible.min(0) + visible.max(0)) / 2).round().tolist()))
    return drawn


def _traced(zones: Zones, ground: GroundPlane, view: MapView) -> list[tuple[str, list[Float[np.ndarray, "K 2"]]]]:
    """A zone's corners may lie behind the camera, so its outline is traced around the pixels that show it."""
    width, height = view.size
    centres = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).reshape(-1, 2) + 0.5
    zone = zones.at(ground.to_metres(view.corner + centres / view.size * view.extent)).reshape(height, width)
    return [
        (name, [cv2.approxPolyDP(contour, 1, closed=True)[:, 0] + 0.5])
        for place, name in enumerate(zones.names)
        for contour in cv2.findContours((zone == place).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ]
