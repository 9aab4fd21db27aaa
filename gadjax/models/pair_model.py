"""What the pair models share: they score pairs and cluster them, over a whole recording or as time goes by."""

import abc
import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from data_pipelines.dataset import groups_in, recordings
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene import Scene
from data_pipelines.terminal import track
from data_pipelines.tracking.reused_ids import predict_by_appearance
from gadjax.config.settings import Settings
from gadjax.grouping.episodes import episodes_at, judged, least_span, sighting_of_rows, without
from gadjax.grouping.intervals import TimedScorer
from gadjax.grouping.meetings import groups_that_meet
from gadjax.grouping.seating import weighed_by_tables
from gadjax.grouping.stream import Stream
from gadjax.models.base import PairScorer, Predictor, TrainedModel
from gadjax.models.options import Options, as_ids

if TYPE_CHECKING:
    from flax import nnx


def whole_groups(scene: Scene, groups_of: Callable[[Scene], list[Group]], options: Options) -> Grouping:
    """Each group lasts from the first to the last frame that holds two of its members."""
    found = predict_by_appearance(
        lambda one: one.timed(Grouping.among(one.ids, groups_of(one))), without(scene, options.ignore)
    )
    if not options.min_seconds:
        return found
    least = least_span(scene, options.min_seconds)
    spans = (np.ptp(np.interp(group.frames or (0, 0), scene.frames, scene.seconds)) for group in found.groups)
    return Grouping.among(scene.ids, (group for group, span in zip(found.groups, spans, strict=True) if span >= least))


class Scorer(PairScorer, TimedScorer, Protocol):
    """It judges whole recordings, and instants."""


def _groups_of_recording(scene: Scene, scorer: Scorer, threshold: float) -> list[Group]:
    steady = scene.as_grouped()
    scores = scorer.pair_scores(steady)
    if scene.tables is not None:
        person_of = {track: person for person, track in enumerate(scene.ids)}
        edges = np.array([person_of[track] for track in scores.people], int)[scores.edges]
        affinity = weighed_by_tables(scene, scene.row_person, edges, scores.affinity)
        scores = dataclasses.replace(scores, affinity=affinity)
    return groups_that_meet(steady, scores, threshold)


def _episodes(scene: Scene, scorer: Scorer, threshold: float, options: Options) -> Grouping:
    """The model may see another view. Tables are in the frames' own pixels, so they meet the scene's own boxes."""
    scores = judged(scene.as_grouped(), scorer, options.ignore)
    if scene.tables is not None:
        seen = without(scene, options.ignore)
        affinity = weighed_by_tables(seen, sighting_of_rows(seen, scores), scores.edges, scores.affinity)
        scores = scores._replace(affinity=affinity)
    return episodes_at(scene, scores, threshold, scorer.activities, options.min_seconds)


class OverTime(Predictor):
    """A pair model that finds episodes, in a recording or in a live stream."""

    camera_note = "The camera moves. Its motion was taken out of the tracks to find the groups and to draw the paths."
    ground_note = "People were grouped by their places on the ground, which come from the ground points."

    @abc.abstractmethod
    def scorer_for(self, threshold: float) -> Scorer: ...

    @abc.abstractmethod
    def usual_threshold(self) -> float: ...

    def find(self, scene: Scene, options: Options) -> Grouping:
        threshold = options.threshold or self.usual_threshold()
        scorer, scene = self.scorer_for(threshold), scene.below_horizon()
        if options.whole_recording:
            return whole_groups(scene, lambda one: _groups_of_recording(one, scorer, threshold), options)
        return _episodes(scene, scorer, threshold, options)

    def stream(
        self,
        fps: float,
        *,
        threshold: float | None = None,
        min_seconds: float = 0,
        ignore: Iterable[TrackId] = (),
        panorama_width: float = 0,
    ) -> Stream:
        options = Options(threshold=threshold, min_seconds=min_seconds, ignore=as_ids(ignore))
        threshold = threshold or self.usual_threshold()
        return Stream(self.scorer_for(threshold), fps, threshold, min_seconds, options.ignore, panorama_width)


class TrainedPairModel[Config: Settings, Net: "nnx.Module", Store](TrainedModel[Config, Net, Store]):
    @abc.abstractmethod
    def find_with(self, store: Store | None, scene: Scene, options: Options) -> Grouping:
        """This is `find`, with the pixels that a data set has stored."""

    def predict_clips(self, clips: Sequence[Scene], store: Store | None, whole_recording: bool) -> list[Grouping]:
        """A clip of a single frame gets its part of the groups of its recording."""
        model, options = self.on_one_device(), Options(whole_recording)
        found = {scene: model.find_with(store, scene, options) for scene in track(recordings(clips), "Scoring")}
        return groups_in(clips, found)

    def on_one_device(self) -> Self:
        """Training leaves a copy of the weights on every device, and each would repeat the work of scoring."""
        import jax

        return dataclasses.replace(self, network=jax.device_put(self.network, jax.local_devices()[0]))
