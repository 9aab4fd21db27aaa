"""A scene's rows, by person and by frame, and the boxes that they hold."""

import itertools

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.errors import InputError
from data_pipelines.geometry.chunks import between, split_by_person
from data_pipelines.grouping import TrackId
from data_pipelines.scene.fields import BODY_METRES, RowChoice, SceneFields


class SceneRows(SceneFields):
    @property
    def feet(self) -> Float[np.ndarray, "R 2"]:
        return np.stack([(self.row_box[:, 0] + self.row_box[:, 2]) / 2, self.row_box[:, 3]], axis=1)

    @property
    def heights(self) -> Float[np.ndarray, " R"]:
        if self.on_ground:
            return np.full(len(self.row_box), BODY_METRES)
        return np.maximum(self.row_box[:, 3] - self.row_box[:, 1], 1e-6)

    @property
    def period(self) -> float:
        """The x at which a panorama begins again, and 0 for any other scene."""
        return self.image_size[0] if self.panorama and self.image_size else 0

    def size_of_image(self) -> tuple[int, int]:
        """For the models that read boxes as parts of an image."""
        if self.on_ground:
            raise InputError(
                f"{self.name} has ground positions, and this model needs boxes. The bundled one takes both."
            )
        if self.image_size is None:
            raise InputError(
                f"{self.name}: the image size is unknown. Give a video, --image-size, or imWidth and imHeight in "
                "seqinfo.ini."
            )
        return self.image_size

    def corners(self, rows: RowChoice) -> Float[np.ndarray, "S 4"]:
        """These rows' boxes have 64 bits, and count from the tracks' own origin."""
        boxes = np.asarray(self.row_box[rows], float)
        return boxes + np.tile(self.origin, 2) if any(self.origin) else boxes

    def boxes(self) -> Float[np.ndarray, "T N 4"]:
        """NaN where a person is absent."""
        boxes = np.full((len(self.frames), len(self.ids), 4), np.nan, np.float32)
        boxes[self.row_time, self.row_person] = self.row_box
        return boxes

    def rows_by_person(self) -> dict[TrackId, Int[np.ndarray, " F"]]:
        return dict(zip(self.ids, split_by_person(self.row_person, len(self.ids)), strict=True))

    def times_by_person(self) -> dict[TrackId, Int[np.ndarray, " F"]]:
        """Each person has a row at these places in `frames`."""
        return dict(zip(self.ids, split_by_person(self.row_person, len(self.ids), self.row_time), strict=True))

    def rows_between(self, start: int, stop: int) -> slice:
        """The rows are those of the frames at these places."""
        return between(self.row_time, start, stop)

    def rows_by_frame(self) -> list[slice]:
        bounds = self.row_time.searchsorted(np.arange(len(self.frames) + 1, dtype=self.row_time.dtype)).tolist()
        return [*itertools.starmap(slice, itertools.pairwise(bounds))]
