"""How well a naming model names the true episodes, beside its words alone and the commonest name."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from data_pipelines.dataset import DataSet, recordings
from data_pipelines.scene import Scene, truth_of
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.evaluation.motions import confusion_scores
from gadjax.models.naming.model import NamingModel
from gadjax.naming.features import EmbeddingStore
from gadjax.naming.namer import Head


def name_scores(model: object, data: DataSet, clips: Sequence[Scene], store: object) -> Metrics:
    """There are none for another kind of model, or where no episode has a name."""
    if not (isinstance(model, NamingModel) and isinstance(store, EmbeddingStore)):
        return {}
    if not (labelled := store.of_labels(clips)):
        return {}
    spelled = {name.casefold(): name for name in (*(name for name, _ in labelled), *model.activities)}
    names = [*dict.fromkeys([*model.activities, *spelled.values()])]
    column = {name.casefold(): place for place, name in enumerate(names)}
    scenes = recordings(data.training_clips or clips)
    counts = Counter(group.activity.casefold() for scene in scenes for group in truth_of(scene).groups)
    commonest = column[max(column, key=counts.__getitem__)]

    def scores_of(head: Head) -> Metrics:
        confusion = np.zeros((len(names), len(names)), int)
        for name, embeddings in labelled:
            confusion[column[name.casefold()], names.index(head.name_of(embeddings))] += 1
        return confusion_scores(confusion, names, commonest)

    from_words = scores_of(model.network.head(model.activities, with_change=False))["activity_accuracy"]
    return scores_of(model.network.head(model.activities)) | {"from_words": {"activity_accuracy": from_words}}
