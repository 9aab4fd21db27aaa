"""The seams between a model and the rest of gadjax. Importing this doesn't import JAX."""

import abc
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from data_pipelines.dataset import DataSet
from data_pipelines.errors import InputError
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene
from gadjax.config.naming import USUAL_NAMING_MODEL
from gadjax.config.settings import Settings
from gadjax.grouping.pair_scores import PairScores
from gadjax.grouping.stream import Stream
from gadjax.models.options import Options, as_ids
from gadjax.naming.crops import check_can_crop
from gadjax.naming.words import as_names
from gadjax.storage.origin import Origin

if TYPE_CHECKING:
    import jax
    from flax import nnx
    from jaxtyping import Array, Float, Key

    from gadjax.naming.namer import Namer
    from gadjax.ops.dealing import Peers


class Model(Protocol):
    """What `gadjax.load` returns, the distance rule included."""

    @property
    def activities(self) -> tuple[str, ...]:
        """Those that the model tells apart: none, if it only groups."""

    def predict(
        self,
        scene: Scene,
        *,
        whole_recording: bool = False,
        threshold: float | None = None,
        min_seconds: float | None = None,
        ignore: Iterable[TrackId] = (),
        activities: str | Iterable[str] | None = None,
        naming_model: str | Path | None = None,
        crops_per_second: float | None = None,
    ) -> Grouping: ...

    def stream(
        self,
        fps: float,
        *,
        threshold: float | None = None,
        min_seconds: float = 0,
        ignore: Iterable[TrackId] = (),
        panorama_width: float = 0,
    ) -> Stream: ...


class Predictor(abc.ABC):
    """Every model checks what it is asked in the same way."""

    camera_note = "The camera moves, and this model takes its motion for the people's. The bundled one takes it out."
    ground_note = "This model groups people in the image, so the ground points only give their places in metres."

    def predict(
        self,
        scene: Scene,
        *,
        whole_recording: bool = False,
        threshold: float | None = None,
        min_seconds: float | None = None,
        ignore: Iterable[TrackId] = (),
        activities: str | Iterable[str] | None = None,
        naming_model: str | Path | None = None,
        crops_per_second: float | None = None,
    ) -> Grouping:
        """These are the scene's episodes, or with `whole_recording` at most one group for each person.

        No group scores below `threshold` or lasts less than `min_seconds`. The model doesn't see those to `ignore`.
        Outliers are the people who are never in a group.

        With `activities`, each episode is named from its pixels, by one of them or "other". `naming_model` is another
        SigLIP for that, and `crops_per_second` bounds its work.
        """
        naming = as_names(activities), None if naming_model is None else str(naming_model), crops_per_second
        options = Options(whole_recording, threshold, min_seconds, as_ids(ignore), *naming)
        options.check_against(scene)
        if (namer := self.namer(options)) is not None:
            check_can_crop(scene)
        found = self.find(scene, options)
        if namer is not None:
            found = namer.named(scene, found)
        notes = [self.camera_note] * scene.camera_moves + [self.ground_note] * (scene.ground is not None)
        return dataclasses.replace(found, notes=(*found.notes, *notes))

    @abc.abstractmethod
    def find(self, scene: Scene, options: Options) -> Grouping: ...

    def namer(self, options: Options) -> "Namer | None":
        """With none, the episodes keep the activities that `find` gave them."""
        if not options.activities:
            options.check_names_nothing()
            return None

        from gadjax.naming.namer import Namer

        return Namer.from_words(
            options.naming_model or USUAL_NAMING_MODEL, options.activities, options.crops_per_second
        )

    def stream(
        self,
        fps: float,
        *,
        threshold: float | None = None,
        min_seconds: float = 0,
        ignore: Iterable[TrackId] = (),
        panorama_width: float = 0,
    ) -> Stream:
        """Its `update` takes one frame's tracks at a time, and gives that frame's groups."""
        raise InputError("Only the bundled model, other relative models and the distance rule can follow a stream.")


class PairScorer(Protocol):
    """A pair model is one of these and a clustering."""

    def pair_scores(self, scene: Scene) -> PairScores: ...


class Objective[Net: "nnx.Module", MicroBatch](Protocol):
    """All that the trainer knows of a model. It never changes once it is made.

    A `MicroBatch` is a tree of NumPy arrays whose first axis is B. An example of all zeros must be harmless padding.
    """

    @property
    def epoch_size(self) -> int:
        """How many examples make an epoch."""

    def batches(self, steps: range) -> Iterator[Sequence[MicroBatch]]:
        """Each step's micro-batches, which must depend on nothing but the config and the step."""

    def batch_shapes(self) -> Iterable[MicroBatch]:
        """Micro-batches in the usual shapes, smallest first, to compile with. They need no data, and hold none."""

    def losses(
        self, network: Net, batch: MicroBatch, keys: "Key[Array, ' B']", peers: "Peers | None"
    ) -> "dict[str, Float[Array, ' B']]":
        """`loss` and its parts for each example, in training mode. `peers` share BatchNorm's statistics."""


@dataclass(frozen=True, eq=False)
class TrainedModel[Config: Settings, Net: "nnx.Module", Store](Predictor):
    """A model with weights, which can be evaluated, exported and trained further."""

    config: Config
    network: Net
    activities: tuple[str, ...] = ()
    step: int | None = None
    """That of the checkpoint, where it came from a workdir."""
    origin: Origin = field(default_factory=dict)
    """The weights that its training started from."""

    @property
    def min_group_size(self) -> int:
        return 2

    @abc.abstractmethod
    def predict_clips(self, clips: Sequence[Scene], store: Store | None, whole_recording: bool) -> list[Grouping]:
        """A data set's clips, grouped as `predict` does it. Groups of one may be among the results."""


SomeModel = TrainedModel[Settings, "nnx.Module", object]
OpenModel = Callable[[str], SomeModel]


@dataclass(frozen=True)
class Pretraining[Net: "nnx.Module", MicroBatch]:
    """A first stage of training, with a network of its own. The model starts from the arrays of the same names."""

    settings: Settings
    """Its `train` section is this stage's."""
    network: Callable[[], Net]
    objective: Objective[Net, MicroBatch]


@dataclass(frozen=True)
class Kind[Config: Settings, Net: "nnx.Module", Store]:
    """The parts of one kind of model, which `model.kind` chooses.

    Its `Store` is what it keeps of a data set's pixels, so that they are decoded only once.
    """

    network: Callable[[Config, tuple[str, ...], int], Net]
    """The config, the activities and a seed -> the network with random weights."""
    first_network: Callable[[Config, tuple[str, ...], OpenModel], Net]
    """The network at the start of training, with the weights of other models that the config names."""
    objective: Callable[[Config, Net, DataSet, Store | None], Objective[Net, Any]]
    """It takes only the network's frozen parts."""
    model: Callable[[Config, Net, tuple[str, ...], int | None], TrainedModel[Config, Net, Store]]
    scoring_programs: Callable[..., "dict[str, jax.stages.Lowered]"]
    """The config, the network, one of `batch_shapes` and devices -> what scoring would compile for them, by name."""
    store: Callable[[Config, DataSet], Store | None] = lambda config, data: None
    """It is built if need be."""
    names_activities: bool = False
    pretraining: Callable[[Config, DataSet], Pretraining | None] = lambda config, data: None
