"""Every method and switch, on a few hand-made clips."""

import dataclasses

import jax
import numpy as np
import optax
import pytest
from flax import nnx

from data_pipelines.datasets.cafe import ACTIVITIES
from data_pipelines.datasets.scene_folder import read_scene_folder
from data_pipelines.feeding.sampling import evaluation_sample
from data_pipelines.scene import Scene
from gadjax.models.activity.batches import clip_inputs, clip_labels
from gadjax.models.activity.frames import no_frames
from gadjax.models.activity.losses import class_loss
from gadjax.training.step import TrainState
from tests.builders import grouping, members, objective_of, random_clip, stepper, tiny_model, write_scene_folder


def two_pairs_and_a_loner():
    clip = random_clip(0, 5, 2, frames=2)
    corners = np.array([[5, 10], [14, 10], [60, 50], [69, 50], [35, 70]])[clip.row_person]
    return dataclasses.replace(clip, row_box=np.hstack([corners, corners + np.array([8, 25])]).astype(float), fps=1)


@pytest.mark.parametrize(
    "settings",
    [
        {"model__proposals": "bundled", "model__backbone": "none"},
        {"model__method": "arg", "model__backbone": "none", "clustering__clusters": "true"},
        {"model__method": "joint", "clustering__clusters": 3, "model__crop_size": 3},
        {"model__method": "jrdb_base", "model__backbone": "none", "clustering__clusters": "auto"},
        {"model__method": "hgc"},
    ],
    ids=["proposals", "arg", "joint", "jrdb_base", "hgc"],
)
def test_a_method_learns_one_clip_beside_an_empty_one(settings):
    model, clip = tiny_model(model__dropout=0, **settings), two_pairs_and_a_loner()
    sample = evaluation_sample([clip, dataclasses.replace(random_clip(0, 0, 0), fps=1)], 2, 2, 0)
    frames = np.random.default_rng(0).integers(256, size=(2, 2, 32, 48, 3), dtype=np.uint8)
    frames, objective = frames if model.config.needs_pixels else None, objective_of(model)
    batch = clip_inputs(sample, frames, objective.proposer), clip_labels(sample, ACTIVITIES, 2)
    optimiser = optax.adam(optax.cosine_decay_schedule(1e-2, 150))
    step = stepper(model, optimiser)
    state = TrainState.start(model.network, optimiser)
    for _ in range(150):
        state, _ = step(state, [batch])
    nnx.update(model.network, state.variables)
    found, nobody = (one.at_least(2) for one in model._groupings(sample.clips, lambda *_: [frames], 2))
    assert {(group.members, group.activity) for group in found.groups} == {
        (group.members, group.activity) for group in clip.truth.groups
    }
    assert not members(nobody)


@pytest.mark.parametrize(
    ("switch", "gone"),
    [
        ("self_attention", {"actor_attention", "group_attention"}),
        ("grouping_attention", {"grouping_attention"}),
        ("cross_attention", {"memory_attention", "norm3"}),
    ],
)
def test_an_ablation_removes_its_layer(switch, gone):
    whole, ablated = tiny_model().network, tiny_model(**{f"model__{switch}": False}).network
    assert set(nnx.state(whole.transformer.layers[0])) - set(nnx.state(ablated.transformer.layers[0])) == gone
    clips = clip_inputs(evaluation_sample([random_clip(0, 3, 1)], 1, 2, 0), np.zeros((1, 2, 32, 48, 3), np.uint8))
    assert nnx.eval_shape(lambda network: network(clips), ablated).membership_logits.shape == (1, 3, 16)


def test_the_distance_mask_sees_across_a_panoramas_seam():
    clip = dataclasses.replace(random_clip(0, 2, 0, frames=1), row_box=np.array([[0, 0, 4, 9.0], [94, 0, 98, 9]]))
    clips = clip_inputs(evaluation_sample([clip, dataclasses.replace(clip, panorama=True)], 2, 1, 0))
    assert jax.vmap(tiny_model().network.near)(clips)[:, 0, 0, 1].tolist() == [False, True]


def test_a_flip_mirrors_pixels_and_boxes_together():
    clip = dataclasses.replace(random_clip(0, 1, 0, frames=1), row_box=np.array([[10, 20, 30, 60.0]]))
    sample = dataclasses.replace(evaluation_sample([clip, clip], 2, 1, 0), flipped=np.array([False, True]))
    frames = np.zeros((2, 1, 100, 100, 3), np.uint8)
    frames[:, :, 20:60, 10:30] = 1
    clips = clip_inputs(sample, frames)
    np.testing.assert_allclose(clips.boxes[:, 0, 0], [[0.1, 0.2, 0.3, 0.6], [0.7, 0.2, 0.9, 0.6]], atol=1e-6)
    assert clips.frames[0, 0, 20:60, 10:30].all() and clips.frames[1, 0, 20:60, 70:90].all()


def test_rare_activities_weigh_more_and_focal_loss_spares_easy_cases():
    model = tiny_model(("a", "b"), loss__rarity_power=1, loss__focal_gamma=2, model__backbone="none")
    truth = grouping(([0, 1], "a"), ([2, 3], "a"), ([4, 5], "a"), ([6, 7], "b"))
    criterion = objective_of(model, [dataclasses.replace(random_clip(0, 8, 0), truth=truth)]).criterion
    assert criterion.class_weights(3).tolist() == pytest.approx([2 / 3, 2, 1])
    loss = class_loss(np.log([[[0.1, 0.8, 0.1]]]), np.ones((1, 1, 1), bool), np.ones((1, 1), int), criterion)
    assert loss.item() == pytest.approx(2 * 0.2**2 * -np.log(0.8))


def test_a_frozen_backbone_is_run_once_and_never_changes(tmp_path, capsys):
    clips = read_scene_folder(write_scene_folder(tmp_path / "scene")).clips(6)
    settings = {"data__records": tmp_path, "data__flip": True, "train__batch_size": 4, "model__frozen_backbone": True}
    model, optimiser = tiny_model(("Talking",), **settings), optax.adamw(0.1, weight_decay=0.1)
    state, objective = TrainState.start(network := model.network, optimiser), objective_of(model, clips)
    before = jax.device_get(state.statistics)
    batch = next(objective.batches(range(1)))
    assert "features of 4 frames" in capsys.readouterr().out and "backbone" not in state.params
    objective.batches(range(1))
    assert not capsys.readouterr().out

    pixels = np.stack([*clips[0].footage.read([2, 5], (48, 32))])
    np.testing.assert_allclose(
        batch[0][0].frames[0], nnx.jit(type(network.backbone).__call__)(network.backbone, pixels), rtol=2e-3, atol=1e-3
    )
    state, losses = stepper(model, optimiser)(state, batch)
    assert np.isfinite(losses["loss"]) and jax.tree.all(jax.tree.map(np.array_equal, before, state.statistics))


@pytest.mark.parametrize("batch_size", [1, 3, 5])
def test_every_clip_is_scored_once_and_in_order_on_any_number_of_devices(batch_size):
    model = tiny_model(model__backbone="none")
    clips = [random_clip(seed, people=2 + seed, groups=1, frames=1 + seed % 3) for seed in range(8)]
    inputs = clip_inputs(evaluation_sample(clips, 8, 2, 0))
    expected = nnx.jit(lambda network: network.scores(network(inputs), inputs))(model.network).membership
    for scores, clip, wanted in zip(model._scores(clips, no_frames, batch_size), clips, expected, strict=True):
        np.testing.assert_allclose(scores.membership, wanted[:, : len(clip.ids)], atol=1e-5)


def test_evaluation_and_prediction_agree_and_make_no_group_of_fragments(monkeypatch):
    model, boxes = tiny_model(model__backbone="none"), random_clip(0, 4, 0, frames=2).boxes()
    boxes[1, 2] = boxes[0, 3] = np.nan
    clip = Scene.from_boxes("clip", boxes, image_size=(100, 100), fps=1)
    monkeypatch.setattr("gadjax.models.activity.model.decode", lambda *_: grouping([0, 1], [2, 3]))
    assert members(model.predict(clip)) == members(model.predict_clips([clip], None, True)[0]) == {frozenset([0, 1])}


@pytest.mark.parametrize("flip", [False, True])
def test_training_flips_some_clips_only_when_asked(flip):
    clip = dataclasses.replace(random_clip(0, 1, 0, frames=1), row_box=np.array([[10, 20, 30, 60.0]]))
    objective = objective_of(tiny_model(model__backbone="none", data__flip=flip), [clip])
    ((clips, _),) = next(objective.batches(range(1)))
    assert {round(float(left), 3) for left in clips.boxes[:, 0, 0, 0]} == ({0.1, 0.7} if flip else {0.1})
