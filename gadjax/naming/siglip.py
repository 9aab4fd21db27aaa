"""SigLIP at work: images and texts go in, and embeddings of length 1 come out."""

import functools
from collections.abc import Iterable, Sequence

import jax
import numpy as np
from jaxtyping import Array, Float, UInt8
from PIL import Image

from gadjax.naming.checkpoint import SiglipCheckpoint, open_checkpoint
from gadjax.naming.weights import Part, image_parts, text_parts
from gadjax.ops.flat_network import FlatNetwork
from gadjax.ops.padding import padded
from gadjax.ops.precision import automatic_precision
from gadjax.ops.threads import map_in_threads

_IMAGES_ON_CPU, _IMAGES_ON_ACCELERATOR = 1, 16


@jax.jit
def _through_part(part: FlatNetwork[Part], inputs: Array) -> Array:
    """All of a tower's layers share this one program, so a twelfth of it is traced and compiled."""
    return part.merged()(inputs)


def _through(parts: Iterable[FlatNetwork[Part]], inputs: np.ndarray) -> Float[np.ndarray, "F D"]:
    values = jax.device_put(inputs, jax.local_devices()[0])
    for part in parts:
        values = _through_part(part, values)
    return unit(np.asarray(values))


def unit(vectors: Float[np.ndarray, "*B D"]) -> Float[np.ndarray, "*B D"]:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Siglip:
    """The image tower is read at the first image. The text tower is read a layer at a time, and is not kept."""

    def __init__(self, checkpoint: SiglipCheckpoint, precision: str = "auto") -> None:
        self.checkpoint, self._platform = checkpoint, jax.default_backend()
        self.precision = automatic_precision(self._platform) if precision == "auto" else precision
        self._embedded_texts: dict[str, Float[np.ndarray, " D"]] = {}

    @functools.cached_property
    def _image_tower(self) -> list[FlatNetwork[Part]]:
        return list(image_parts(self.checkpoint, self.precision))

    def as_input(self, image: Image.Image) -> UInt8[np.ndarray, "H W 3"]:
        side = self.checkpoint.image.image_size
        return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))

    def embed_images(self, images: UInt8[np.ndarray, "F H W 3"]) -> Float[np.ndarray, "F D"]:
        """Batches have one length, so there is one program, and no image's result depends on another."""
        length, tower = _IMAGES_ON_CPU if self._platform == "cpu" else _IMAGES_ON_ACCELERATOR, self._image_tower
        return map_in_threads(lambda some: _through(tower, padded(some, length))[: len(some)], images, length)

    def embed_texts(self, texts: Sequence[str]) -> Float[np.ndarray, "P D"]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._embedded_texts]:
            embeddings = _through(text_parts(self.checkpoint, self.precision), self.checkpoint.tokens(new))
            self._embedded_texts.update(zip(new, embeddings, strict=True))
        return np.stack([self._embedded_texts[text] for text in texts])


@functools.lru_cache(1)
def open_siglip(source: str) -> Siglip:
    """Many videos share one copy of the weights, and of their words' embeddings."""
    return Siglip(open_checkpoint(source))
