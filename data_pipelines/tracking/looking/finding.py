"""Any kind of detector is asked in one way, and a log keeps its answers."""

import contextlib
import json
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from data_pipelines.errors import InputError
from data_pipelines.footage.base import Size
from data_pipelines.footage.pictures import Rgb
from data_pipelines.tracking.seam import Detect, Found, PacedDetect, ScoredBoxes, SizedDetect

_PERSON_COLUMNS, _FURNITURE_COLUMNS = 5, 6
_DECIMALS = 4


class Question(NamedTuple):
    frame: int
    image: Rgb

    @property
    def key(self) -> tuple[int, int, int]:
        height, width, _ = self.image.shape
        return self.frame, width, height


class Finder:
    def __init__(self, detect: Detect | SizedDetect, log: Path | None = None) -> None:
        self._detect, self._log = detect, log
        self._places = _places_in(log) if log and log.exists() else {}
        self._worker = ThreadPoolExecutor(1, "detecting")
        self.has_detected = False
        """Some answer was not in the log."""

    @property
    def is_sized(self) -> bool:
        return isinstance(self._detect, SizedDetect)

    @property
    def pace(self) -> float:
        return self._detect.pace if isinstance(self._detect, PacedDetect) else 1

    def ask(self, questions: Sequence[Question], size: Size) -> Future[list[Found]]:
        """The boxes are those of the images if they had this size. A sized detector works on while the caller does."""
        if self.is_sized:
            return self._worker.submit(self._answers, questions, size)
        # A user's function may rely on settings of the thread that it was made in, as PyTorch's do.
        answered: Future[list[Found]] = Future()
        answered.set_result(self._answers(questions, size))
        return answered

    def _answers(self, questions: Sequence[Question], size: Size) -> list[Found]:
        found = {one.key: self._logged(one) for one in questions if one.key in self._places}
        new = [one for one in questions if one.key not in found]
        for shape in dict.fromkeys(one.image.shape for one in new):
            batch = [one for one in new if one.image.shape == shape]
            for question, answer in zip(batch, self._detected([one.image for one in batch]), strict=True):
                found[question.key] = answer
                self._append(question, answer)
        return [_scaled(found[one.key], one.key[1:], size) for one in questions]

    def _detected(self, images: list[Rgb]) -> list[Found]:
        self.has_detected = True
        if isinstance(self._detect, SizedDetect):
            results = self._detect.at_own_size(np.stack(images))
        else:
            no_furniture = np.zeros((0, _FURNITURE_COLUMNS))
            results = [Found(people, no_furniture) for people in self._detect([*map(Image.fromarray, images)])]
        if len(results) != len(images):
            raise InputError(
                f"The detector gave {len(results)} results for {len(images)} images. One that has a `name` gets a "
                "list of images, and must return a list of each one's boxes."
            )
        # They are rounded as the log stores them, so that a later run gives the same tracks.
        return [
            Found(
                _checked(people).round(_DECIMALS),
                np.reshape(furniture, (-1, _FURNITURE_COLUMNS)).astype(float).round(_DECIMALS),
            )
            for people, furniture in results
        ]

    def _logged(self, question: Question) -> Found:
        assert self._log is not None
        with self._log.open("rb") as file:
            file.seek(self._places[question.key])
            return _parsed(file.readline())[1]

    def _append(self, question: Question, found: Found) -> None:
        if self._log is not None:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("a") as file:
                # The line break comes first, to end any half line.
                file.write("\n" + json.dumps([*question.key, found.people.tolist(), found.furniture.tolist()]))


def _checked(result: ScoredBoxes) -> ScoredBoxes:
    boxes = np.asarray(result, float)
    if boxes.size and boxes.shape[-1:] != (_PERSON_COLUMNS,):
        raise InputError(
            f"The detector must give rows of x1, y1, x2, y2, confidence, as [N, 5], not {list(boxes.shape)}."
        )
    if not np.isfinite(boxes).all():
        raise InputError("The detector gave a corner or a confidence that is not a finite number.")
    return boxes.reshape(-1, _PERSON_COLUMNS)


def _scaled(found: Found, own_size: Size, size: Size) -> Found:
    scale = np.tile(np.divide(size, own_size), 2)
    return Found(*(np.hstack([rows[:, :4] * scale, rows[:, 4:]]) for rows in found))


def _parsed(line: bytes) -> tuple[tuple[int, int, int], Found]:
    frame, width, height, people, furniture = json.loads(line)
    return (frame, width, height), Found(
        np.array(people, float).reshape(-1, _PERSON_COLUMNS), np.array(furniture, float).reshape(-1, _FURNITURE_COLUMNS)
    )


def _places_in(log: Path) -> dict[tuple[int, int, int], int]:
    """Only where each answer begins is kept, since a long video has many."""
    places, place = {}, 0
    with log.open("rb") as file:
        for line in file:
            with contextlib.suppress(ValueError, TypeError):  # a run that was killed may leave half a line
                places[_parsed(line)[0]] = place
            place += len(line)
    return places
