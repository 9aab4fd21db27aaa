"""People's crops, and features of them that are stored once."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float16, UInt8
from PIL import Image

from data_pipelines.errors import InputError
from data_pipelines.scene import Scene
from data_pipelines.storage import digest, stored_rows

CROP_SIZE = (64, 128)
BATCH_SIZE = 32


def read_crops(scene: Scene, first_row: int = 0) -> Iterator[UInt8[np.ndarray, "128 64 3"]]:
    """Each row's box, clipped to the image. A frame is decoded once, and freed before the next."""
    assert scene.footage is not None
    times, starts = np.unique(scene.row_time[first_row:], return_index=True)
    images = scene.footage.read(scene.frames[times].tolist())
    for image, boxes in zip(images, np.split(scene.row_box[first_row:], starts[1:]), strict=False):
        size = np.array(image.size)
        corners = np.rint(boxes.reshape(-1, 2, 2) * size / scene.size_of_image())
        low = corners[:, 0].clip(0, size - 1)
        for box in np.hstack([low, corners[:, 1].clip(low + 1, size)]).astype(int).tolist():
            yield np.asarray(image.crop(box).resize(CROP_SIZE, Image.Resampling.BILINEAR))
        image.close()


class CropFeatures:
    """A file for each scene, with a row of float16 for each of its rows. A build that was cut off goes on."""

    def __init__(
        self, folder: Path, encoder: str, width: int, encode: Callable[[UInt8[np.ndarray, "B 128 64 3"]], np.ndarray]
    ) -> None:
        """`encoder` names the network and its weights, so that no other's features are mistaken for its own."""
        self._folder, self._encoder, self._width, self._encode = folder, encoder, width, encode
        self._opened: dict[Scene, np.ndarray] = {}

    def __str__(self) -> str:
        return f"Features of {sum(len(scene.row_box) for scene in self._opened):,} boxes are ready in {self._folder}"

    def of(self, scene: Scene) -> Float16[np.ndarray, "R D"]:
        """Computed if need be, and mapped from the disk."""
        if not len(scene.row_box):
            return np.zeros((0, self._width), np.float16)
        if scene not in self._opened:
            self._opened[scene] = self._build(scene)
        return self._opened[scene]

    def _build(self, scene: Scene) -> Float16[np.ndarray, "R D"]:
        if scene.footage is None:
            raise InputError(f"{scene.name} has no video, and this model needs pixels.")
        source = scene.footage.path.resolve()
        rows = hashlib.sha256(scene.frames[scene.row_time].tobytes() + scene.row_box.tobytes()).hexdigest()
        home = self._folder / f"{source.name}-crops-{digest([source, self._encoder, scene.image_size, rows])}"

        def features(first: int) -> Iterator[np.ndarray]:
            crops = read_crops(scene, first)
            while batch := list(itertools.islice(crops, BATCH_SIZE)):
                yield from self._encode(np.stack(batch))

        version, shape = scene.footage.version(scene.frames.tolist()), (len(scene.row_box), self._width)
        return stored_rows(home, version, shape, features, f"boxes in {scene.name}")
