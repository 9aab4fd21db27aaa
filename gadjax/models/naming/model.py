"""A trained naming model, as `gadjax.load` returns it."""

import dataclasses
import functools

from data_pipelines.errors import InputError
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.config.naming import NamingSettings
from gadjax.models.naming.network import NamingNetwork
from gadjax.models.options import Options
from gadjax.models.pair_model import TrainedPairModel
from gadjax.models.relative.model import RelativeModel
from gadjax.naming.features import EmbeddingStore
from gadjax.naming.namer import Namer, with_names
from gadjax.naming.siglip import Siglip, open_siglip
from gadjax.naming.words import OTHER


def siglip_for(config: NamingSettings, source: str | None = None) -> Siglip:
    siglip = open_siglip(source or config.model.naming_model)
    if (width := siglip.checkpoint.image.hidden_size) != config.model.embedding_width:
        raise InputError(
            f"The embeddings of {siglip.checkpoint.source} have {width} numbers, and model.embedding_width is "
            f"{config.model.embedding_width}. A head needs the naming model that it is trained on."
        )
    return siglip


class NamingModel(TrainedPairModel[NamingSettings, NamingNetwork, EmbeddingStore]):
    ground_note, camera_note = RelativeModel.ground_note, RelativeModel.camera_note

    @functools.cached_property
    def _grouping_model(self) -> RelativeModel:
        return RelativeModel(self.config, self.network.crowd)

    def find(self, scene: Scene, options: Options) -> Grouping:
        return self._grouping_model.find(scene, options)

    def namer(self, options: Options) -> Namer | None:
        """Words that the user gives take the place of the head."""
        source = options.naming_model or self.config.model.naming_model
        if options.activities:
            return super().namer(dataclasses.replace(options, naming_model=source))
        head = functools.partial(self.network.head, self.activities)
        return Namer(siglip_for(self.config, source), self.activities, head, options.crops_per_second)

    def find_with(self, store: EmbeddingStore | None, scene: Scene, options: Options) -> Grouping:
        """Every episode is looked at here, whatever the video's length."""
        assert store is not None
        found, head = self.find(scene, options), self.network.head(self.activities)
        names = [head.name_of(own) or OTHER for own in store.of_groups(scene, found.groups)]
        return dataclasses.replace(found, groups=with_names(found.groups, names))
