"""The Flax DETR against the stored outputs of `transformers`. The tests and benchmarks/accelerator.py both use this."""

import numpy as np

from gadjax.detection.checkpoint import plain_detr
from gadjax.detection.flax_detr import FlaxDetr
from tests.margins import Margin, largest_error
from tests.oracles.detr import recipe

EXPECTED, IMAGES = np.load(recipe.HERE / "expected.npz"), recipe.images()


def detector(folder, precision="float32"):
    return FlaxDetr(str(folder), plain_detr(str(folder)), precision)


def margins(detr):
    logits, boxes = map(np.array, zip(*detr.outputs(IMAGES), strict=True))
    return {
        "logits": Margin(largest_error(logits, EXPECTED["logits"]), 1e-3),
        "boxes": Margin(largest_error(boxes, EXPECTED["boxes"]), 1e-4),
    }
