import dataclasses

import jax
import numpy as np
import optax
import pytest
from flax import nnx

from data_pipelines.datasets.cafe import ACTIVITIES
from data_pipelines.feeding.sampling import evaluation_sample
from data_pipelines.synthetic.crowd import draw_frames, generate_crowd
from gadjax.backbones.batch_norm import BatchNorm, Population, frame_moments
from gadjax.config.parsing import changed
from gadjax.models.activity.batches import clip_inputs, clip_labels
from gadjax.ops.dealing import micro_batches
from gadjax.ops.precision import building_for
from gadjax.training.optimiser import build_optimiser, learning_rate
from gadjax.training.step import TrainState, TrainStep
from tests.builders import TINY, objective_of, random_clip, stepper, tiny_model, untrained

CLIPS = [random_clip(seed, people=2 + seed, groups=1 + seed // 2, frames=1 + seed % 3) for seed in range(8)]
# Plain descent makes the update the gradient itself, where Adam would blow up rounding errors.
DESCENT = optax.sgd(1.0)


def start(model):
    """Away from the zero biases of the first step, at which LayerNorm magnifies every rounding error."""
    state, rng = jax.device_get(TrainState.start(model.network, DESCENT)), np.random.default_rng(0)
    return state._replace(params=jax.tree.map(lambda x: x + np.float32(rng.normal(0, 0.1, x.shape)), state.params))


@pytest.fixture(scope="module")
def batch():
    sample = evaluation_sample(CLIPS, 8, 2, 0)
    frames = np.random.default_rng(0).integers(256, size=(8, 2, 32, 48, 3), dtype=np.uint8)
    return clip_inputs(sample, frames), clip_labels(sample, ACTIVITIES, 2)


def update(model, batch, micro_batch, devices):
    return jax.device_get(stepper(model, DESCENT, devices)(start(model), micro_batches(batch, micro_batch)))


def assert_same(first, second):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4), first, second)


@pytest.fixture
def smooth_activations(monkeypatch):
    """Rounding can put a value on either side of ReLU's corner, which is a whole term of the gradient."""
    monkeypatch.setattr(jax.nn, "relu", jax.nn.softplus)
    jax.clear_caches()  # JAX would share traces with other tests, and each holds the activation of its time
    yield
    jax.clear_caches()


# With 3, the lanes have 2, 1 and 1 devices, and two of them hold padding.
@pytest.mark.parametrize("micro_batch", [8, 3])
def test_one_and_four_devices_make_the_same_update_with_dropout_on(batch, micro_batch, smooth_activations):
    model = tiny_model()
    (alone, losses), together = (update(model, batch, micro_batch, devices) for devices in (1, 4))
    assert_same((alone, losses), together)
    assert alone.step == 1 and losses["gradient_norm"] > 0.1
    assert np.abs(alone.statistics["backbone"]["conv1"]["norm"]["mean"][...]).max() > 1e-3


def test_without_batch_norm_accumulation_changes_nothing(batch):
    model, batch = tiny_model(model__backbone="none"), (batch[0]._replace(frames=None), batch[1])
    assert_same(update(model, batch, 8, 1), update(model, batch, 3, 2))


def test_bfloat16_keeps_float32_state_and_nearly_the_same_loss(batch):
    with building_for("gpu"):  # where the maps and the transformer are bfloat16 too
        model = tiny_model(model__precision="bfloat16")
    state, losses = update(model, batch, 8, 1)
    assert {leaf.dtype.name for leaf in jax.tree.leaves((state.variables, losses))} == {"float32"}

    exact = tiny_model()
    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.fold_in(jax.random.key(0), 0), np.arange(8))
    network = nnx.merge(nnx.graphdef(exact.network), jax.device_put(start(exact).variables))
    expected = nnx.jit(lambda network: objective_of(exact).losses(network, batch, keys, None)["loss"].mean())(network)
    assert losses["loss"] == pytest.approx(float(expected), rel=0.03)


def test_dropout_differs_from_step_to_step_and_from_clip_to_clip():
    model, sample = tiny_model(model__backbone="none"), evaluation_sample(CLIPS[-1:] * 2, 2, 2, 0)
    twins, step = (clip_inputs(sample), clip_labels(sample, ACTIVITIES, 2)), stepper(model, DESCENT)

    def loss(number, clips):
        return float(step(start(model)._replace(step=np.int32(number)), micro_batches(twins, 1)[:clips])[1]["loss"])

    assert loss(0, 1) == loss(0, 1) != pytest.approx(loss(1, 1), rel=1e-3)
    assert loss(0, 1) != pytest.approx(loss(0, 2), rel=1e-3)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_real_step_lowers_for_accelerators_with_the_matcher_on_the_device(batch, platform):
    with building_for(platform):
        model = tiny_model(loss__matcher="device", model__precision="bfloat16")
    optimiser = build_optimiser(model.config.train, learning_rate(model.config.train, 100))
    config = changed(model.config, {"train.batch_size": 8, "train.micro_batch_size": 2})
    step, programs = (
        TrainStep(nnx.graphdef(model.network), objective_of(model), optimiser, config, jax.devices()[:2]),
        [],
    )

    def lowering(pmapped):
        def lower(*arguments):
            traced = jax.jit(pmapped).trace(*arguments)
            programs.append(traced.lower(lowering_platforms=(platform,)).as_text())
            return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(pmapped, *arguments))

        return lower

    step.differentiate, step.add, step.update = map(lowering, (step.differentiate, step.add, step.update))
    step(TrainState.start(model.network, optimiser), step.dealt(micro_batches(batch, 2)))
    gradient, *_, update = programs
    assert "stablehlo.convolution" in gradient and "bf16" in gradient and "all_reduce" in update
    assert not any("callback" in program for program in programs)


def test_micro_batches_side_by_side_leave_the_statistics_that_they_would_in_turn():
    class Normalising:
        def losses(self, norm, values, keys, peers):
            maps = values[:, None, None, None]
            return {"loss": norm(maps, frame_moments(maps), Population(values > 0, peers)).ravel()}

    model = dataclasses.replace(tiny_model(model__backbone="none"), network=BatchNorm(1))
    for devices in (1, 2, 4):
        step = stepper(model, DESCENT, devices, Normalising())
        state, _ = step(TrainState.start(BatchNorm(1), DESCENT), micro_batches(np.float32([9, 11, 20, 20, 40]), 2))
        # The mean starts at 0 and the variance at 1, and each micro-batch moves them a tenth of the way to its own.
        assert state.statistics["mean"][0] == pytest.approx(0.081 * 10 + 0.09 * 20 + 0.1 * 40)
        assert state.statistics["var"][0] == pytest.approx(0.729 + 0.081 * 1, abs=1e-5)


@pytest.mark.parametrize(
    ("config", "overrides"),
    [("demo", TINY | {"model.frozen_backbone": True}), ("positions", {}), ("jrdb_group", {}), ("crowd", {})],
)
def test_the_shapes_to_compile_with_are_those_of_real_batches(config, overrides, tmp_path):
    model = untrained(config, overrides | {"data.records": tmp_path, "train.batch_size": 2}, [""])
    objective = objective_of(model, [draw_frames(generate_crowd(8, 6, presence=1), tmp_path / "frames", 0)[0]])
    (real, *_), listed = next(objective.batches(range(1))), next(iter(objective.batch_shapes()))
    shapes = [jax.tree.map(lambda array: (array.shape, array.dtype), batch) for batch in (real, listed)]
    assert shapes[0] == shapes[1]
