"""Ground points and zones are fitted to a user's recording, and refused where they can't be of it."""

import dataclasses

import numpy as np

from data_pipelines.errors import InputError
from data_pipelines.geometry.chunks import row_chunks
from data_pipelines.geometry.ground_plane import GroundPlane
from data_pipelines.geometry.zones import NO_ZONE, Zones
from data_pipelines.scene import Scene

_NARROWEST_BOX, _WIDEST_BOX = 0.03, 10
"""In metres. People are half a metre wide, so beyond these the points are in another unit."""
_MARGIN = 0.25
"""A ground point may be so far outside the image, as a share of its size."""


def with_ground(scene: Scene, ground: GroundPlane | None) -> Scene:
    if ground is None:
        return scene
    source = ground.file or "the ground points"
    if scene.on_ground or scene.panorama:
        kind = "holds ground positions already" if scene.on_ground else "is a panorama, which bends straight lines"
        raise InputError(f"{scene.name} {kind}, so {source} can't apply.")
    if (size := scene.image_size) and (np.abs(ground.pixels / size - 0.5) > 0.5 + _MARGIN).any():
        raise InputError(f"Some points of {source} lie far outside the {size[0]}×{size[1]} image of {scene.name}.")
    if len(boxes := scene.sampled().corners(slice(None))):
        lower_left, lower_right = ground.to_metres(boxes[:, [0, 3]]), ground.to_metres(boxes[:, [2, 3]])
        widths = np.linalg.norm(lower_right - lower_left, axis=1)
        if np.isnan(widths).all():
            raise InputError(f"By {source}, everyone in {scene.name} is beyond the horizon. Check its columns' order.")
        if not _NARROWEST_BOX < (width := np.nanmedian(widths)) < _WIDEST_BOX:
            raise InputError(
                f"By {source}, the people in {scene.name} are {width:.3g} m wide. Each point needs its pixels first, "
                "and then its place in metres."
            )
    return dataclasses.replace(scene, ground=ground)


def fitted_zones(scene: Scene, zones: Zones) -> Zones:
    """The result is in the pixels of the scene's boxes or in metres, and says which."""
    if scene.on_ground:
        if zones.in_metres is False:
            raise InputError(f"The zones are in pixels, and {scene.name} holds ground positions. Give them in metres.")
        return dataclasses.replace(zones, in_metres=True)
    if zones.in_metres is None and scene.ground is not None:
        in_pixels, in_metres = (dataclasses.replace(zones, in_metres=choice) for choice in (False, True))
        sample = scene.sampled()
        zones = in_metres if _rows_inside(sample, in_metres) > _rows_inside(sample, in_pixels) else in_pixels
    if zones.in_metres:
        if scene.ground is None and len(scene.row_box):
            raise InputError(f"The zones are in metres, and {scene.name} holds boxes. Give --ground-points too.")
        return zones
    are_shares = all(0 <= outline.corners.min() <= outline.corners.max() <= 1 for outline in zones.outlines)
    drawn_on = (1, 1) if are_shares else zones.image_size
    if drawn_on and (are_shares or scene.image_size) and len(scene.row_box):
        zones = zones.scaled(np.divide(scene.size_of_image(), drawn_on))
    return dataclasses.replace(zones, in_metres=False, image_size=None)


def _rows_inside(scene: Scene, zones: Zones) -> int:
    return sum(int((scene.zones_of(zones, rows) != NO_ZONE).sum()) for rows in row_chunks(len(scene.row_box)))


def notes_on_places(scene: Scene, zones: Zones | None) -> list[str]:
    notes, count = [], len(scene.row_box)
    if scene.ground is not None:
        lost = sum(np.isnan(scene.ground_positions(rows)[:, 0]).sum() for rows in row_chunks(count))
        if lost:
            notes.append(f"In {lost:,} of {count:,} rows, the feet are too near the horizon, or beyond it, for metres.")
    if scene.camera_moves and (zones is not None or scene.ground is not None):
        notes.append("Zones and ground points are those of the first frame, and follow the camera with some drift.")
    if zones is not None and count and not _rows_inside(scene.sampled(), zones):
        notes.append(
            f"Nobody's feet are in a zone. The zones were read as {'metres' if zones.in_metres else 'pixels'}."
        )
    return notes
