"""A detector finds people's boxes in a few frames a second, and a cache keeps them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from PIL import Image

from data_pipelines.errors import InputError
from data_pipelines.footage.base import Footage, digest
from data_pipelines.footage.pictures import pictures
from data_pipelines.footage.video import VideoBroke
from data_pipelines.terminal import console, track
from data_pipelines.tracking.detections import Detections
from data_pipelines.tracking.following.motion import spaced
from data_pipelines.tracking.journal import Journal
from data_pipelines.tracking.looking.attention import interval_of
from data_pipelines.tracking.looking.finding import Finder
from data_pipelines.tracking.seam import Detect, ScoredBoxes, SizedDetect
from data_pipelines.tracking.transformers_detector import TransformersDetector
from data_pipelines.tracking.watching import Glance, WatchedFrame, Watcher

DetectOne = Callable[[Image.Image], ScoredBoxes]

_BATCH_IMAGES, _BATCH_BYTES, _BATCH_GLANCES = 4, 3 << 25, 16


@dataclass(frozen=True)
class _EachImage:
    """A user's function of one image serves as a `Detect`. It has no name, since nothing shows when it changes."""

    function: DetectOne
    name: str = ""

    def __call__(self, images: Sequence[Image.Image]) -> list[ScoredBoxes]:
        return [self.function(image) for image in images]


@dataclass(frozen=True)
class Detector:
    model: str | Path | Detect | SizedDetect | DetectOne = "facebook/detr-resnet-50"
    """It is a name on huggingface.co, a folder that holds such a model, a `Detect`, or a function of one image."""
    rate: float | None = None
    """The model looks at this many frames of each second. Without it, the frames are chosen from the video."""
    cache: str | Path | None = None
    """A named model's boxes are kept in this folder as they come, so that no frame is looked at twice."""

    def __post_init__(self) -> None:
        if self.rate is not None and not self.rate > 0:
            raise InputError(f"The detector's rate must be above 0, not {self.rate}.")

    def _as_detect(self) -> Detect | SizedDetect:
        if isinstance(self.model, str | Path):
            return TransformersDetector(str(self.model))
        return self.model if isinstance(self.model, Detect | SizedDetect) else _EachImage(self.model)

    def finder(self, footage: Footage | None = None) -> Finder:
        """Only footage has a cache, since a stream doesn't repeat."""
        detect = self._as_detect()
        if footage is None or self.cache is None or not detect.name:
            return Finder(detect)
        key = digest([detect.name, footage.version(footage.numbers)])
        return Finder(detect, Path(self.cache).expanduser() / f".detections-{key}.jsonl")

    def run(self, footage: Footage, seconds: Float[np.ndarray, " F"]) -> Detections:
        """`seconds` says when each of the footage's frames is shown. They are decoded once."""
        finder, numbers, journal = self.finder(footage), footage.numbers, Journal()
        notes: list[str] = []
        watcher = Watcher(finder, next(footage.read(numbers[:1])).size, self.rate, duration=float(seconds[-1]))

        stated = [] if self.rate is None else np.unique(interval_of(seconds, self.rate), return_index=True)[1].tolist()
        places = spaced(seconds, needed=set(stated))
        decoded = pictures(footage, [numbers[place] for place in places], watcher.grey_size)
        glances = (
            watcher.glance(numbers[place], float(seconds[place]), *picture)
            for picture, place in zip(track(decoded, "Finding people", len(places)), places, strict=True)
        )
        for seen in _watched(watcher, _batches(_until_a_break(glances, notes))):
            journal.add(seen)
        if not finder.has_detected:
            console.print("Used the detections of an earlier run")
        return journal.detections(footage.path.stem, watcher.confidence.sure, tuple(notes))


def _watched(watcher: Watcher, batches: Iterable[list[Glance]]) -> Iterator[WatchedFrame]:
    """While the detector works on one batch, people are followed through the one before."""
    waiting: list[Glance] = []
    answers = watcher.ask(waiting)
    for batch in itertools.chain(batches, [[]]):
        next_answers = watcher.ask(batch)
        yield from watcher.follow(waiting, answers.result())
        waiting, answers = batch, next_answers


def _batches(glances: Iterable[Glance]) -> Iterator[list[Glance]]:
    """A batch holds a few images for the detector, and the frames between them."""
    batch: list[Glance] = []
    for glance in glances:
        batch.append(glance)
        sizes = [one.image.nbytes for one in batch if one.image is not None]
        if len(sizes) == _BATCH_IMAGES or sum(sizes) >= _BATCH_BYTES or len(batch) == _BATCH_GLANCES:
            yield batch
            batch = []
    yield batch


def _until_a_break(glances: Iterable[Glance], notes: list[str]) -> Iterator[Glance]:
    try:
        yield from glances
    except VideoBroke as error:
        notes.append(str(error))
