"""The embeddings of a scene's crops, which training keeps on the disk, so that each is computed once."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from data_pipelines.dataset import recordings
from data_pipelines.feeding.cache import claim_version
from data_pipelines.footage.base import digest
from data_pipelines.grouping import Group
from data_pipelines.scene import Scene, truth_of
from data_pipelines.terminal import track
from gadjax.naming.budget import CROPS_OF_AN_EPISODE
from gadjax.naming.crops import Crop, check_can_crop, cut_out, group_crops, telling_frames
from gadjax.naming.siglip import Siglip

Embedding = Float[np.ndarray, " D"]

_CROPS_AT_ONCE = 16


def embedded(siglip: Siglip, scene: Scene, crops: Collection[Crop]) -> Iterator[tuple[Crop, Embedding]]:
    if not crops:
        return
    shown = track(cut_out(scene, crops), "Looking at the groups", len(crops))
    inputs = ((crop, siglip.as_input(image)) for crop, image in shown)
    while batch := dict(itertools.islice(inputs, _CROPS_AT_ONCE)):
        yield from zip(batch, siglip.embed_images(np.stack(list(batch.values()))), strict=True)


def stored_embeddings(records: Path, siglip: Siglip, scene: Scene, crops: Collection[Crop]) -> dict[Crop, Embedding]:
    """Only the crops that no earlier run has stored are computed, so a corrected name costs none."""
    assert scene.footage is not None
    source = scene.footage.path.resolve()
    identity = digest([source, siglip.checkpoint.version, siglip.precision, scene.image_size, scene.panorama])
    row = np.dtype([("crop", "<i8", len(Crop._fields)), ("embedding", "<f4", siglip.checkpoint.image.hidden_size)])
    version = scene.footage.version(scene.footage.numbers)
    with claim_version(records / f"{source.name}-naming-{identity}", version) as folder:
        folder.mkdir(exist_ok=True)
        with (path := folder / "embeddings").open("ab") as file:
            file.truncate(file.tell() - file.tell() % row.itemsize)  # a run may have been killed in mid-row
            known = {Crop(*one["crop"].tolist()): one["embedding"] for one in np.fromfile(path, row)}
            for crop, embedding in embedded(siglip, scene, set(crops) - known.keys()):
                file.write(np.array((crop, embedding), row).tobytes())
                known[crop] = embedding
    return known


@dataclass(frozen=True)
class EmbeddingStore:
    records: Path
    siglip: Siglip

    def of_groups(self, scene: Scene, groups: Sequence[Group]) -> list[Float[np.ndarray, "F D"]]:
        check_can_crop(scene)
        frames = telling_frames(scene, groups)
        crops = [group_crops(scene, one, own[:CROPS_OF_AN_EPISODE]) for one, own in zip(groups, frames, strict=True)]
        known = stored_embeddings(self.records, self.siglip, scene, {crop for own in crops for crop in own})
        return [np.array([known[crop] for crop in own]) for own in crops]

    def of_labels(self, clips: Sequence[Scene]) -> list[tuple[str, Float[np.ndarray, "F D"]]]:
        """Each true episode that has a name and pixels gives its name and its embeddings."""
        labelled: list[tuple[str, np.ndarray]] = []
        for scene in recordings(clips):
            groups = [group for group in truth_of(scene).groups if group.activity]
            labelled += zip((group.activity for group in groups), self.of_groups(scene, groups), strict=True)
        return [(name, embeddings) for name, embeddings in labelled if len(embeddings)]

    def __str__(self) -> str:
        return f"Training keeps the crops' embeddings in {self.records}."
