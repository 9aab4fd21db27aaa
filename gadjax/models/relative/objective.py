"""The relative model as the trainer sees it."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Key

from data_pipelines.datasets.frame_labels import true_row_groups, true_row_motions
from data_pipelines.datasets.timed_truth import has_time
from data_pipelines.errors import InputError
from data_pipelines.scene import MOTIONS, Scene, truth_of
from data_pipelines.synthetic.gathering import generate_gathering
from data_pipelines.synthetic.room import generate_room
from gadjax.config.relative import RelativeSettings
from gadjax.models.relative.batches import Epoch, Piece
from gadjax.models.relative.graph import whole_graph
from gadjax.models.relative.motion import motion_of
from gadjax.models.relative.network import Ensemble
from gadjax.models.relative.states import states_of
from gadjax.ops.dealing import Peers, micro_batches, stack

_EXCERPT_SECONDS = 150
_FEWEST_EDGES, _MOST_REPEATS = 1500, 8
_ACTIVITY_WEIGHT = 0.2


@dataclass(frozen=True)
class RelativeObjective:
    config: RelativeSettings
    scenes: Sequence[Scene]

    @property
    def epoch_size(self) -> int:
        """The pieces that hold an epoch's edges once."""
        return math.ceil(self._edges * self._repeats / self.config.data.example_edges)

    @property
    def _repeats(self) -> int:
        """A few short clips are shown several times in an epoch, or their corrections would get too few steps."""
        return min(math.ceil(_FEWEST_EDGES / self._edges), _MOST_REPEATS) if self.config.model.has_time else 1

    @functools.cached_property
    def _edges(self) -> int:
        generated = self._generated(rng := np.random.default_rng(0))
        if self.config.model.has_time:
            edges = Epoch(self._labelled, generated, self.config, rng).edges
        else:
            scenes = [*self._labelled, *generated]
            edges = sum(len(whole_graph(states_of(motion_of(scene)), has_time=False).edges) for scene in scenes)
        if not edges:
            raise InputError(
                "No two people in the training scenes are ever near each other, so there is nothing to learn."
            )
        names_anew = self.config.model.activities and not self.config.train.init
        if names_anew and not any(true_row_motions(scene).any() for scene in (*self._labelled, *generated)):
            raise InputError(
                f"model.activities needs groups that are labelled {', '.join(MOTIONS)}, and there are none."
            )
        return edges

    @functools.cached_property
    def _labelled(self) -> list[Scene]:
        scenes = (scene.as_grouped() for scene in self.scenes)
        return [excerpt for scene in scenes for excerpt in self._excerpts(scene) * self._showings(scene)]

    def _showings(self, scene: Scene) -> int:
        """Ground positions can be filmed from any side, and a small party has few pairs, so those show more often."""
        if not scene.on_ground:
            return 1
        people_in_view = len(scene.row_box) / len(scene.frames)
        return max(round(self.config.data.people_on_the_ground / people_in_view), 1)

    def _excerpts(self, scene: Scene) -> list[Scene]:
        """A long recording whose groups change is cut up, so that each part gets an augmentation of its own."""
        if not self.config.model.has_time:
            if has_time(scene) and not self.config.data.whole_recording:
                raise InputError("To learn groups that change, model.context_seconds must be above 0.")
            return [dataclasses.replace(scene, truth=scene.main_groups(truth_of(scene))) if has_time(scene) else scene]
        scene = dataclasses.replace(scene, row_group=true_row_groups(scene), row_motion=true_row_motions(scene))
        if not has_time(scene):
            return [scene]
        parts = np.linspace(0, len(scene.frames), math.ceil(scene.seconds[-1] / _EXCERPT_SECONDS + 1e-9) + 1)
        unlabelled = dataclasses.replace(scene, truth=None)
        bounds = itertools.pairwise(np.unique(parts.astype(int)))
        return [part for start, stop in bounds if len((part := unlabelled.cut(start, stop)).row_box)]

    def _generated(self, rng: np.random.Generator) -> list[Scene]:
        data = self.config.data
        generated = [generate_room(rng) for _ in range(data.generated_rooms)]
        generated += [generate_gathering(rng) for _ in range(data.generated_gatherings)]
        return [excerpt for scene in generated for excerpt in self._excerpts(scene)]

    def batches(self, steps: range) -> Iterator[list[Piece]]:
        @functools.lru_cache(1)
        def epoch(number: int) -> Epoch:
            rng = np.random.default_rng([self.config.seed, number])
            return Epoch(self._labelled * self._repeats, self._generated(rng), self.config, rng)

        train, size = self.config.train, self.epoch_size
        for step in steps:
            positions = range(step * train.batch_size, (step + 1) * train.batch_size)
            examples = [epoch(position // size).example(position % size) for position in positions]
            yield micro_batches(stack(examples), train.micro_batch_size)

    def batch_shapes(self) -> list[Piece]:
        rng = np.random.default_rng(0)
        piece = Epoch([], self._excerpts(generate_room(rng)), self.config, rng).example(0)
        return [stack([jax.tree.map(np.zeros_like, piece)] * self.config.train.examples_at_once)]

    def losses(
        self, network: Ensemble, batch: Piece, keys: Key[Array, " B"], peers: Peers | None
    ) -> dict[str, Float[Array, " B"]]:
        def losses_of(piece: Piece, key: Key[Array, ""]) -> dict[str, Float[Array, ""]]:
            logits = network.judge(network.describe(piece.evidence, key), piece.links)
            pairs = (optax.sigmoid_binary_cross_entropy(logits, piece.labels.together) * piece.labels.weight).mean()
            if network.motion is None or piece.poses is None:
                return {"loss": pairs}
            poses, (motion,) = piece.poses
            of_poses = optax.softmax_cross_entropy_with_integer_labels(
                network.motion(poses), jnp.maximum(motion - 1, 0)
            )
            activity = (of_poses * (motion > 0)).mean()
            return {"loss": pairs + _ACTIVITY_WEIGHT * activity, "pairs": pairs, "activity": activity}

        return jax.vmap(losses_of)(batch, keys)
