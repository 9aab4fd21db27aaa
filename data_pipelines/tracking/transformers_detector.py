"""Any object detector that `transformers` can load serves as a `Detect`."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from data_pipelines.errors import InputError, needs_extra
from data_pipelines.terminal import console

if TYPE_CHECKING:
    import transformers

DETECTING = "Finding people in a video without --tracks"
USUAL_CONFIDENCE = 0.5
PERSON_LABELS = ("person", "pedestrian")


class _LoadedDetector(NamedTuple):
    processor: "transformers.BaseImageProcessor"
    network: "transformers.PreTrainedModel"
    person_classes: list[int]


class TransformersDetector:
    """The model is loaded at the first call, so a run whose boxes are all cached needs no PyTorch."""

    def __init__(self, name: str) -> None:
        self.name = name
        """This is a name on huggingface.co, or a folder that holds such a model."""

    def __call__(self, images: Sequence[Image.Image]) -> list[Float[np.ndarray, "N 5"]]:
        # One image at a time needs the least memory, and its boxes can't depend on the others in a batch.
        return [self._people_in(image) for image in images]

    def _people_in(self, image: Image.Image) -> Float[np.ndarray, "N 5"]:
        processor, network, person_classes = self._loaded

        import torch

        with torch.inference_mode():
            outputs = network(**processor(images=image, return_tensors="pt").to(network.device))
            sizes = [(image.height, image.width)]
            (found,) = processor.post_process_object_detection(outputs, USUAL_CONFIDENCE, sizes)
            boxes = torch.column_stack([found["boxes"], found["scores"]]).float().cpu().numpy()
        return boxes[np.isin(found["labels"].cpu().numpy(), person_classes)]

    @functools.cached_property
    def _loaded(self) -> _LoadedDetector:
        with needs_extra("detect", DETECTING):
            import torch

            console.print(f"Loading the detector {self.name}")
            try:
                try:  # a model that is already here must not wait for the network
                    loaded = _load(self.name, local_files_only=True)
                except OSError:
                    loaded = _load(self.name, local_files_only=False)
            except (OSError, ValueError) as error:
                reason, _, _ = str(error).partition("\n")
                raise InputError(
                    f"Can't load the detector {self.name}: {reason}\nWith no network, pass --detector FOLDER."
                ) from None
        if not loaded.person_classes:
            raise InputError(f"The detector {self.name} has no class named person.")
        loaded.network.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        return loaded


def _load(name: str, local_files_only: bool) -> _LoadedDetector:
    """Neither the model's own code nor a pickle is accepted, so loading runs nothing that it brings."""
    import transformers

    processor = transformers.AutoImageProcessor.from_pretrained(
        name, local_files_only=local_files_only, trust_remote_code=False
    )
    network = transformers.AutoModelForObjectDetection.from_pretrained(
        name, local_files_only=local_files_only, trust_remote_code=False, use_safetensors=True
    )
    person_classes = [number for number, label in network.config.id2label.items() if label.lower() in PERSON_LABELS]
    return _LoadedDetector(processor, network, person_classes)
