"""The Flax DETR as a detector: images go in, and people and furniture come out."""

import functools
from collections.abc import Callable, Sequence

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8
from PIL import Image
from scipy.special import softmax

from data_pipelines.errors import InputError
from data_pipelines.footage.base import resized, version_of_files
from data_pipelines.terminal import console
from data_pipelines.tracking.seam import FURNITURE, LOWEST_CONFIDENCE, Found, ScoredBoxes
from data_pipelines.tracking.transformers_detector import PERSON_LABELS, USUAL_CONFIDENCE
from gadjax.backbones.inference import for_inference
from gadjax.detection.checkpoint import DetrConfig, detector_files
from gadjax.detection.weights import load_detr
from gadjax.ops.padding import padded
from gadjax.ops.precision import automatic_precision
from gadjax.storage.pretrained_files import CONFIG, WEIGHTS

_SHORTER_SIDE, _LONGEST_SIDE = 800, 1333  # DETR was trained up to this size
_FRAMES_ON_CPU, _FRAMES_ON_ACCELERATOR = 1, 4
_PACE_ON_ACCELERATOR = 15  # this buys the most frames that tracking takes, at the largest size

Outputs = tuple[Float[Array, "F Q classes+1"], Float[Array, "F Q 4"]]


@functools.partial(jax.jit, static_argnums=0)
def _detect(graph: nnx.GraphDef, state: nnx.State, frames: UInt8[Array, "F H W 3"]) -> Outputs:
    """The weights are arguments, so the program is small, and is found again in JAX's cache."""
    return nnx.merge(graph, state)(frames)


class FlaxDetr:
    """It is a `Detect` and a `PacedDetect`. The weights are read at the first image, so a cached run reads none."""

    def __init__(self, source: str, config: DetrConfig, precision: str = "auto") -> None:
        self.source, self.config, self._files = source, config, detector_files(source)
        self._device = jax.local_devices()[0]
        self.precision = automatic_precision(self._device.platform) if precision == "auto" else precision
        labels = [label.lower() for label in config.labels]
        self._is_person = np.isin(labels, PERSON_LABELS)
        self._furniture_place = np.array([FURNITURE.index(label) if label in FURNITURE else -1 for label in labels])
        if not self._is_person.any():
            raise InputError(f"The detector {source} has no class named person.")

    @functools.cached_property
    def name(self) -> str:
        files = [self._files.path(name).resolve() for name in (CONFIG, WEIGHTS)]
        return f"DETR in {self.precision}, {files[1]}, {version_of_files([], files)}"

    @property
    def pace(self) -> float:
        return 1 if self._device.platform == "cpu" else _PACE_ON_ACCELERATOR

    def __call__(self, images: Sequence[Image.Image]) -> list[ScoredBoxes]:
        """Each image is seen at the size that DETR was made for."""
        return [self._people_in(image) for image in images]

    def _people_in(self, image: Image.Image) -> ScoredBoxes:
        zoom = min(_SHORTER_SIDE / min(image.size), _LONGEST_SIDE / max(image.size))
        width, height = (max(round(side * zoom), 1) for side in image.size)
        (found,) = self.at_own_size(np.asarray(resized(image, (width, height)))[None])
        people = found.people[found.people[:, 4] > USUAL_CONFIDENCE]
        return people * [*[image.width / width, image.height / height] * 2, 1]

    def at_own_size(self, images: UInt8[np.ndarray, "F H W 3"]) -> list[Found]:
        _, height, width, _ = images.shape
        return [self._found(logits, boxes * [width, height, width, height]) for logits, boxes in self.outputs(images)]

    def outputs(
        self, images: UInt8[np.ndarray, "F H W 3"]
    ) -> list[tuple[Float[np.ndarray, "Q classes+1"], Float[np.ndarray, "Q 4"]]]:
        """Batches have one length, so each size of image has one program, and no image's result depends on another."""
        length = _FRAMES_ON_CPU if self._device.platform == "cpu" else _FRAMES_ON_ACCELERATOR
        batches = [self._run(padded(images[start : start + length], length)) for start in range(0, len(images), length)]
        return [frame for batch in jax.device_get(batches) for frame in zip(*batch, strict=True)][: len(images)]

    def _found(self, logits: Float[np.ndarray, "Q classes+1"], boxes: Float[np.ndarray, "Q 4"]) -> Found:
        chances = softmax(logits, axis=1)[:, :-1]
        label, confidence = chances.argmax(1), chances.max(1)
        centre, size = boxes[:, :2], boxes[:, 2:]
        rows = np.column_stack([centre - size / 2, centre + size / 2, confidence])
        is_kept, place = confidence >= LOWEST_CONFIDENCE, self._furniture_place[label]
        return Found(rows[is_kept & self._is_person[label]], np.column_stack([rows, place])[is_kept & (place >= 0)])

    @functools.cached_property
    def _run(self) -> Callable[[UInt8[np.ndarray, "F H W 3"]], Outputs]:
        console.print(f"Loading the detector {self.source}")
        graph, state = nnx.split(for_inference(load_detr(self.config, self._files.path(WEIGHTS), self.precision)))
        return functools.partial(_detect, graph, jax.device_put(state, self._device))
