"""Measure `predict --activities`. DATA names a folder with caviar/, cafe/ and pets09_s2l1/.

    DATA=DIR [KEEP=DIR] python benchmarks/naming.py [caviar] [cafe] [short] [long] [--json FILE]

caviar  the true episodes that have frames: named from words, and by a head that other sequences have trained
cafe    the episodes that predict finds in three clips, named from words. Their labels are a model's
short   the whole command on a café clip of 4 s, with and without naming
long    the same on PETS, which is 80 s

Scores count episodes. KEEP holds the embeddings and the café's episodes for the next run.
"""

import dataclasses
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import Figures, run_gadjax, run_jobs
from jaxtyping import Float

import gadjax
from data_pipelines.datasets.caviar import read_caviar
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.footage.frame_folder import FrameFolder
from data_pipelines.scene import Scene, truth_of
from gadjax.config.naming import USUAL_NAMING_MODEL
from gadjax.config.parsing import settings_of
from gadjax.naming.budget import CROPS_OF_AN_EPISODE
from gadjax.naming.crops import crop_around, group_crops, member_boxes, telling_frames
from gadjax.naming.features import stored_embeddings
from gadjax.naming.namer import Head
from gadjax.naming.siglip import open_siglip, unit
from gadjax.naming.words import OTHER, prompt_for

DATA = Path(os.environ.get("DATA", "data")).absolute()
CAVIAR_NAMES = {"fighting": "fighting", "interacting": "standing and talking", "moving": "walking together"}
CAFE_NAMES = ("queueing", "ordering", "eating", "working", "fighting", "taking a selfie")
# A model labelled these from three frames of each episode, before any of them had been named.
CAFE_LABELS = {
    "PlaceB_reduced": {(1, 7, 8, 9): "taking a selfie", (2, 3, 5, 6): "eating"},
    "PlaceC_reduced": {(1, 9): OTHER, (2, 3, 5, 10): "queueing", (2, 3, 5): "queueing", (4, 6, 7): "eating"},
    "PlaceF_reduced": {(1, 2, 5, 9, 10): "working", (4, 6, 8): "fighting"},
}
UNRELATED_NAMES = ("swimming", "playing football", "riding bicycles")
LABELLED_EPISODES = 5

USUAL_VIEW, USUAL_PROMPT = "three frames", "the name alone"
SENTENCES = {"a photo of": "a photo of people {}", "a camera": "a security camera image of a group of people {}"}


class Episode(NamedTuple):
    sequence: str
    activity: str
    views: dict[str, Float[np.ndarray, "F D"]]


def kept(scratch: Path) -> Path:
    return Path(os.environ.get("KEEP", scratch)).absolute()


def episodes_of(scene: Scene, groups: Sequence[gadjax.Group], records: Path) -> Iterator[Episode]:
    for group, frames in zip(groups, telling_frames(scene, groups), strict=True):
        if frames:
            views = {
                USUAL_VIEW: group_crops(scene, group, frames[:CROPS_OF_AN_EPISODE]),
                "one frame": group_crops(scene, group, frames[:1]),
                "five frames": group_crops(scene, group, frames),
                "one wide crop": group_crops(scene, group, frames[:1], margin=0.5),
                "each member": [
                    crop_around(scene, frames[0], box[None]) for box in member_boxes(scene, group, frames[0])
                ],
            }
            known = stored_embeddings(
                records, open_siglip(USUAL_NAMING_MODEL), scene, {*itertools.chain(*views.values())}
            )
            embeddings = {view: np.stack([known[crop] for crop in crops]) for view, crops in views.items()}
            yield Episode(scene.name, group.activity, embeddings)


def heads_from_words(names: Sequence[str]) -> dict[str, Head]:
    siglip = open_siglip(USUAL_NAMING_MODEL)
    usual = Head.from_words(siglip, names)
    texts = {USUAL_PROMPT: unit(usual.kernel.T)}
    for title, sentence in SENTENCES.items():
        texts[title] = siglip.embed_texts([*map(sentence.format, names), prompt_for(OTHER)])
    texts["the mean of all three"] = unit(sum(texts.values()))
    return {title: Head(usual.names, embeddings.T) for title, embeddings in texts.items()}


def commonest(episodes: Sequence[Episode]) -> Figures:
    counts = Counter(episode.activity for episode in episodes)
    return {"episodes": len(episodes), "right by always giving the commonest": max(counts.values())}


def from_words(episodes: Sequence[Episode], names: Sequence[str]) -> Figures:
    """To calibrate, the mean embedding of the other sequences is taken off, which needs none of their labels."""
    heads, sequences = heads_from_words(names), np.array([episode.sequence for episode in episodes])
    is_right = {}
    for is_calibrated, prompt, view in itertools.product((False, True), heads, episodes[0].views):
        means = np.stack([episode.views[view].mean(0) for episode in episodes])
        is_right[view, prompt, is_calibrated] = np.array(
            [
                heads[prompt].name_of([mean - is_calibrated * means[sequences != one.sequence].mean(0)]) == one.activity
                for one, mean in zip(episodes, means, strict=True)
            ]
        )
    figures = {"right from words": is_right[USUAL_VIEW, USUAL_PROMPT, False].sum()}
    figures |= {f"  with {view}": is_right[view, USUAL_PROMPT, False].sum() for view in [*episodes[0].views][1:]}
    figures |= {f"  with the prompt {prompt}": is_right[USUAL_VIEW, prompt, False].sum() for prompt in [*heads][1:]}
    figures["  calibrated"] = is_right[USUAL_VIEW, USUAL_PROMPT, True].sum()
    figures[f"  the best of all {len(is_right)} on the other sequences"] = sum(
        max(is_right.values(), key=lambda right: right[sequences != held].sum())[sequences == held].sum()
        for held in set(sequences)
    )
    named = [heads[USUAL_PROMPT].name_of(episode.views[USUAL_VIEW]) for episode in episodes]
    return figures | by_activity(episodes, named) | given_other(episodes, names)


def given_other(episodes: Sequence[Episode], names: Sequence[str]) -> Figures:
    def count(names_for: dict[str, Sequence[str]]) -> int:
        heads = {true: Head.from_words(open_siglip(USUAL_NAMING_MODEL), own) for true, own in names_for.items()}
        return sum(heads[one.activity].name_of(one.views[USUAL_VIEW]) == OTHER for one in episodes)

    activities = {episode.activity for episode in episodes}
    return {
        "other, with every name": count(dict.fromkeys(activities, names)),
        "other, without the true name": count({true: [one for one in names if one != true] for true in activities}),
        "other, with only unrelated names": count(dict.fromkeys(activities, UNRELATED_NAMES)),
    }


def by_activity(episodes: Sequence[Episode], named: Sequence[str]) -> Figures:
    counts = Counter(episode.activity for episode in episodes)
    right = Counter(name for episode, name in zip(episodes, named, strict=True) if name == episode.activity)
    return {f"  of {count} that are {activity}": right[activity] for activity, count in counts.items()}


def from_labels(episodes: Sequence[Episode], names: Sequence[str]) -> Figures:
    """Each sequence is named by a head that has learned from the others, by the objective and optimiser of `train`."""
    import jax
    import optax
    from flax import nnx

    from gadjax.models.naming.network import NamingNetwork
    from gadjax.models.naming.objective import NamingObjective
    from gadjax.ops.dealing import stack
    from gadjax.training.optimiser import build_optimiser, learning_rate, scheduled_steps

    config = settings_of(gadjax.load_config("custom", {"model.kind": "naming"}))
    words, shapes = Head.from_words(open_siglip(USUAL_NAMING_MODEL), names), NamingObjective(config, [], [])
    network = nnx.eval_shape(lambda: NamingNetwork(config.model, len(words.names)))
    network.crowd = nnx.data(None)
    network.words.set_value(words.kernel)
    network.change.set_value(np.zeros_like(words.kernel))
    graph, first, frozen = nnx.split(network, nnx.Param, ...)
    optimiser = build_optimiser(config.train, learning_rate(config.train, shapes.epoch_size))

    def step(state, batch):
        params, moments = state
        gradient = jax.grad(lambda own: shapes.losses(nnx.merge(graph, own, frozen), batch, None, None)["loss"].mean())
        updates, moments = optimiser.update(gradient(params), moments, params)
        return (optax.apply_updates(params, updates), moments), None

    fitted = jax.jit(lambda batches: jax.lax.scan(step, (first, optimiser.init(first)), batches)[0][0])
    named = []
    for held, own in itertools.groupby(episodes, lambda episode: episode.sequence):
        others = [[one for one in episodes if one.sequence != held and one.activity == name] for name in names]
        labelled = [one for alike in others for one in alike[:LABELLED_EPISODES]]
        activities, embeddings = (
            [names.index(one.activity) for one in labelled],
            [one.views[USUAL_VIEW] for one in labelled],
        )
        steps = range(scheduled_steps(config.train, shapes.epoch_size))
        batches = stack([batch for (batch,) in NamingObjective(config, activities, embeddings).batches(steps)])
        head = nnx.merge(graph, fitted(batches), frozen).head(words.names)
        named += [head.name_of(episode.views[USUAL_VIEW]) for episode in own]
    by_name = by_activity(episodes, named)
    return {"right from labels": sum(by_name.values())} | {
        f"{key}, from labels": right for key, right in by_name.items()
    }


def titled(title: str, figures: Figures) -> Figures:
    return {f"{title}: {key}": float(value) for key, value in figures.items()}


def caviar(scratch: Path) -> Figures:
    episodes, names = [], [*CAVIAR_NAMES.values()]
    for scene in read_caviar(DATA / "caviar").clips:
        if any((frames := DATA / "caviar" / scene.name / "frames").glob("*.jpg")):
            scene = dataclasses.replace(scene, footage=FrameFolder.numbered(frames, first_frame=0))
            groups = [group for group in truth_of(scene).groups if group.activity in CAVIAR_NAMES]
            groups = [dataclasses.replace(group, activity=CAVIAR_NAMES[group.activity]) for group in groups]
            episodes += episodes_of(scene, groups, kept(scratch) / "records")
    return titled("CAVIAR", commonest(episodes) | from_words(episodes, names) | from_labels(episodes, names))


def cafe(scratch: Path) -> Figures:
    episodes = []
    for clip, labels in CAFE_LABELS.items():
        if not (folder := kept(scratch) / "cafe" / clip).exists():
            run_gadjax("predict", "--video", DATA / "cafe" / f"{clip}.mp4", "--no-overlay", "--out", folder)
        groups = truth_of(scene := read_scene_folder(folder)).groups
        assert {group.members for group in groups} == set(labels), f"{clip} has other episodes than were labelled"
        groups = [dataclasses.replace(group, activity=labels[group.members]) for group in groups]
        episodes += episodes_of(scene, groups, kept(scratch) / "records")
    return titled("café", commonest(episodes) | from_words(episodes, CAFE_NAMES))


def timed(video: Path, scratch: Path) -> Figures:
    """The run that names comes first, so it pays for whatever has to be compiled."""
    command = ["predict", "--video", video, "--out"]
    named, memory = run_gadjax(*command, scratch / "named", "--activities", ", ".join(CAFE_NAMES))
    plain, plain_memory = run_gadjax(*command, scratch / "plain")
    figures = {"seconds": plain, "seconds with naming": named, "share added": named / plain - 1}
    return titled(video.name, figures | {"GB": plain_memory, "GB with naming": memory})


def short(scratch: Path) -> Figures:
    return timed(DATA / "cafe/PlaceC_reduced.mp4", scratch)


def long(scratch: Path) -> Figures:
    return timed(DATA / "pets09_s2l1/vtest.avi", scratch)


if __name__ == "__main__":
    run_jobs(__doc__, [caviar, cafe, short, long])
