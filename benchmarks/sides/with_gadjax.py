"""gadjax's side is the whole model, with the matcher and the optimiser in training."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from flax import nnx
from untrained_models import start_training, untrained

from data_pipelines.datasets.cafe import ACTIVITIES
from data_pipelines.feeding.sampling import evaluation_sample
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from gadjax import load_config
from gadjax.config.parsing import settings_of
from gadjax.models.activity.batches import Clips, clip_inputs, clip_labels
from gadjax.models.activity.model import ActivityModel
from gadjax.models.activity.objective import ActivityObjective
from gadjax.models.group_transformer.appearance import crop_encoder
from gadjax.ops.dealing import micro_batches
from sides.jax_device import jax_device
from sides.workload import Side, Workload

PEOPLE = 12
Work = Callable[[], object]


def gadjax_side(load: Workload) -> Side:
    jobs = {"training": _training, "inference": _inference, "score_clip": _score_clip, "crops": _crops}
    return Side(jax_device(load.platform), jobs[load.job](load), _profile)


def _model(load: Workload) -> ActivityModel:
    sizes = {"model.frames": load.frames, "train.batch_size": load.batch, "train.micro_batch_size": load.micro_batch}
    config, backbone = ("prograd", {"model.backbone": load.dinov2}) if load.dinov2 else ("cafe", {})
    return untrained(config, {**sizes, **backbone, **load.overrides}, ACTIVITIES)


def _random_clip(load: Workload) -> Scene:
    corners = np.random.default_rng(0).uniform(0, 0.7, (load.frames, PEOPLE, 2))
    boxes = np.concatenate([corners, corners + np.array([0.08, 0.25])], axis=-1) * np.tile(load.size, 2)
    truth = Grouping.among(range(PEOPLE), [Group((0, 1, 2), ACTIVITIES[0]), Group((3, 4), ACTIVITIES[1])])
    return Scene.from_boxes("random", boxes, image_size=load.size, truth=truth)


def _training(load: Workload) -> Work:
    model, clips = _model(load), [_random_clip(load)] * load.clips
    sample = evaluation_sample(clips, load.clips, load.frames, 0)
    labels = clip_labels(sample, ACTIVITIES, model.min_group_size)
    step, state = start_training(model, ActivityObjective(model.config, ACTIVITIES, clips))
    rounds = step.dealt(micro_batches((clip_inputs(sample, load.random_frames()), labels), load.micro_batch))

    def train() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(step(state, rounds))

    return train


def _inference(load: Workload) -> Work:
    graph, variables = nnx.split(_model(load).network)
    sample = evaluation_sample([_random_clip(load)], 1, load.frames, 0)
    clips = jax.device_put(clip_inputs(sample, load.random_frames()))
    # Flattening NNX's state anew for each call would be timed as if it were the device's work.
    arrays, tree = jax.tree.flatten(variables)

    @jax.jit
    def scores(arrays: list[jax.Array], clips: Clips) -> object:
        network = nnx.merge(graph, jax.tree.unflatten(tree, arrays))
        return network.scores(network(clips), clips)

    return lambda: jax.block_until_ready(scores(arrays, clips))


def _score_clip(load: Workload) -> Work:
    model, frames, boxes = _model(load), load.random_frames()[0], _random_clip(load).boxes()
    return lambda: model.score_clip(frames, boxes)


def _crops(load: Workload) -> Work:
    encode = crop_encoder(settings_of(load_config("panda", {"model.weights": "random", **load.overrides})))
    crops = load.random_frames()[0]
    return lambda: np.asarray(encode(crops))


def _profile(work: Work, file: Path) -> None:
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0  # tracing Python's calls would slow the launches that the profile is there to show
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            work()
        (trace,) = Path(folder).rglob("*.trace.json.gz")
        shutil.copyfile(trace, file)
