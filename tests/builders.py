"""Inputs that several test files share."""

import contextlib
import functools
import os
from fractions import Fraction
from pathlib import Path

import av
import jax
import numpy as np
import pytest
from flax import nnx
from PIL import Image

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.cafe import ACTIVITIES
from data_pipelines.formats.groups_csv import write_groups
from data_pipelines.formats.tracks import write_tracks
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from gadjax import load_config
from gadjax.config.parsing import changed, settings_of
from gadjax.models.kinds import kind_of
from gadjax.models.loading import load_trained
from gadjax.ops.dealing import size_of
from gadjax.training.step import TrainStep

ROOT = Path(__file__).parents[1]
ORACLES = ROOT / "tests" / "oracles"
REAL_DATA = Path(os.environ.get("GADJAX_TEST_DATA", ROOT.parent / "shared" / "data"))
needs_real_data = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="GADJAX_TEST_DATA names no folder of real data")

TINY = {
    "data.image_size": "48,32",
    "model.layers": "1",
    "model.width": "16",
    "model.heads": "2",
    "model.feed_forward": "16",
    "model.tokens": "3",
    "model.frames": "2",
    "model.dropout": "0.1",
    "model.precision": "float32",
}
"""Overrides that make the demo's model as small as it goes."""


def grouping(*groups, outliers=()):
    """Each group is a list of members, or (members, activity[, score])."""
    return Grouping(
        tuple(Group(tuple(g[0]), *g[1:]) if isinstance(g, tuple) else Group(tuple(g)) for g in groups), tuple(outliers)
    )


def random_clip(seed, people, groups, frames=3):
    """The first people stand in pairs, and the rest are outliers."""
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0.2, 0.6, (1, people, 2)) + rng.uniform(0, 0.05, (frames, people, 2))
    pairs = [Group((2 * n, 2 * n + 1), ACTIVITIES[rng.integers(6)]) for n in range(groups)]
    boxes = 100 * np.concatenate([corners, corners + np.array([0.1, 0.3])], -1)
    return Scene.from_boxes(f"1/{seed}", boxes, image_size=(100, 100), truth=Grouping.among(range(people), pairs))


def write_scene_folder(folder, frames=6, groups="track,group,activity\n1,a,Talking\n2,a,\n", pixels=True):
    """Three people at 2 frames a second. Frame n is filled with the grey 10 n."""
    (folder / "gt").mkdir(parents=True)
    rows = [f"{f},{n},{10 * n + f},5,8,20,1,1,1\n" for f in range(1, frames + 1) for n in (1, 2, 3)]
    (folder / "gt" / "gt.txt").write_text("".join(rows))
    (folder / "groups.csv").write_text(groups)
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=2\nimWidth=64\nimHeight=48\n")
    if pixels:
        (folder / "img1").mkdir()
        for frame in range(1, frames + 1):
            Image.new("RGB", (64, 48), (10 * frame,) * 3).save(folder / "img1" / f"{frame}.jpg")
    return folder


def write_conversation(folder, frames=100, every=5):
    """At 1 frame a second, 1 and 2 talk for the first half and then 2 and 3. Each fifth frame is labelled."""
    folder.mkdir(parents=True)
    rows, labels = ["frame,id,x,y"], ["frame,members"]
    for frame in range(frames):
        is_early = frame < frames // 2
        rows += [f"{frame},1,0.5,1", f"{frame},2,{1.2 if is_early else 4.8},1", f"{frame},3,5.5,1", f"{frame},4,3,6.5"]
        labels += [f"{frame},{'1 2' if is_early else '2 3'}"] * (frame % every == 0)
    (folder / "tracks.csv").write_text("\n".join(rows) + "\n")
    (folder / "groups_by_frame.csv").write_text("\n".join(labels) + "\n")
    return folder


def write_jrdb_par(folder):
    """A pair stands and chats, a pair walks, 5 sits alone, and 6 has no activity. Sequence 2 is held out."""
    left = {1: 100, 2: 160, 3: 1500, 4: 1560, 5: 2500, 6: 3200}
    files = {
        "group": {1: [1], 2: [1], 3: [2], 4: [2], 5: [3], 6: [4]},
        "activity": {1: [28, 2], 2: [2, 28], 3: [1], 4: [1], 5: [4]},
        "action": {1: [2, 6], 2: [2], 3: [1], 4: [1], 5: [4], 6: [1]},
    }
    folder.mkdir(exist_ok=True)
    for name, numbers in files.items():
        columns = "{} 1" if name == "group" else "1 {}"
        rows = (
            f"{sequence} {frame} {left[track]} 100 {left[track] + 50} 300 {columns.format(number)} 0 {track}\n"
            for sequence in (0, 2)
            for frame in (15, 30)
            for track in numbers
            for number in numbers[track]
        )
        (folder / f"gt_{name}.txt").write_text("".join(rows))
    return folder


def members(found):
    """The groups as a set, whatever their order."""
    return {frozenset(group.members) for group in found.groups}


def texture(size, seed=0):
    """A grey picture with detail at several scales, and no black."""
    rng = np.random.default_rng(seed)
    layers = (Image.fromarray(rng.integers(1, 80, (size[1] // n, size[0] // n), np.uint8)) for n in (4, 10, 30))
    return sum(np.asarray(layer.resize(size, Image.Resampling.BILINEAR)) for layer in layers)


def write_video(path, images, fps=10, times=None, rotation=0, codec="libx264", options=None):
    """`times` are each frame's seconds. With a rotation tag, the frames are stored turned the other way."""
    with av.open(path, "w", options=options or {}) as container:
        stream = container.add_stream(codec, fps)
        stream.codec_context.height, stream.codec_context.width = np.rot90(images[0], -rotation // 90).shape[:2]
        stream.codec_context.pix_fmt = "yuv444p" if codec == "libx264" else "yuv420p"
        if times is not None:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(image, -rotation // 90)))
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[number]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_crowd_folder(folder, scene):
    folder.mkdir(parents=True)
    write_tracks(folder / "tracks.txt", scene)
    write_groups(folder / "groups.csv", scene.truth.groups)
    width, height = scene.image_size
    (folder / "seqinfo.ini").write_text(f"frameRate={scene.fps}\nimWidth={width}\nimHeight={height}\n")
    return folder


@contextlib.contextmanager
def optimised():
    """This is for a test that trains for long, so that running its programs costs more than compiling them."""
    jax.config.update("jax_disable_most_optimizations", False)
    try:
        yield
    finally:
        jax.config.update("jax_disable_most_optimizations", True)


def failure(capsys, command, *arguments):
    with pytest.raises(SystemExit) as stop:
        command(*arguments)
    return stop.value.code, capsys.readouterr().err


def settings_for(name, overrides=None):
    return settings_of(load_config(name, overrides))


def untrained(name, overrides=None, activities=(), seed=0):
    """A model as its training would start."""
    settings = settings_for(name, {"seed": seed, **(overrides or {})})
    kind = kind_of(settings)
    return kind.model(settings, kind.first_network(settings, tuple(activities), load_trained), tuple(activities), None)


def tiny_model(activities=ACTIVITIES, seed=0, **overrides):
    """The demo's model at its smallest. `model__tokens=4` stands for that dotted key."""
    return untrained(
        "demo", TINY | {key.replace("__", "."): value for key, value in overrides.items()}, activities, seed
    )


def objective_of(model, clips=()):
    data = DataSet("", "cafe", model.activities or ("",), {"train": list(clips)})
    return kind_of(model.config).objective(model.config, model.network, data, None)


def options_of(settings):
    return [f"--config.{key}={value}" for key, value in settings.items()]


def stepper(model, optimiser, devices=1, objective=None):
    """The real step, as a function of the state and any micro-batches."""

    @functools.cache
    def step_for(batch_size, micro_batch_size):
        config = changed(model.config, {"train.batch_size": batch_size, "train.micro_batch_size": micro_batch_size})
        parts = nnx.graphdef(model.network), objective or objective_of(model), optimiser
        return TrainStep(*parts, config, jax.devices("cpu")[:devices])

    def run(state, batch):
        step = step_for(sum(map(size_of, batch)), size_of(batch[0]))
        return step(state, step.dealt(batch))

    return run
