"""The code that only an accelerator runs, here on a CPU against the CPU's own, and the precision of its products."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

from data_pipelines.feeding.sampling import evaluation_sample
from gadjax.api import modules
from gadjax.backbones.batch_norm import Population
from gadjax.backbones.resnet import Architecture, ResNet
from gadjax.models.activity.batches import clip_inputs, clip_labels
from gadjax.models.activity.methods.attention import Attention
from gadjax.models.group_transformer.network import OcclusionEncoder
from gadjax.models.kinds import kind_of
from gadjax.ops.convolution import convolve, max_pool
from gadjax.ops.dealing import micro_batches
from gadjax.ops.packing import Packed
from gadjax.ops.roi_align import roi_align
from gadjax.planning.rehearsal import Rehearsal
from gadjax.training import step as training_step
from gadjax.training.step import TrainState
from tests.builders import ACTIVITIES, TINY, random_clip, settings_for, stepper, tiny_model


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def take_the_path_of(platform, monkeypatch):
    def chosen(*arguments, default, **paths):
        return paths.get(platform, default)(*arguments)

    monkeypatch.setattr(jax.lax, "platform_dependent", chosen)


def assert_same_on(platform, function, *inputs):
    """The function's first result is differentiated. Each run has a new function, so that it is traced anew."""

    def run():
        def value_and_gradient(*inputs):
            value, backward, others = jax.vjp(function, *inputs, has_aux=True)
            return value, others, backward(normal(9, *value.shape))

        traced = jax.jit(value_and_gradient).trace(*inputs)
        return str(traced.jaxpr), jax.tree.leaves(traced.lower().compile()(*inputs))

    cpu_program, on_cpu = run()
    with pytest.MonkeyPatch.context() as monkeypatch:
        take_the_path_of(platform, monkeypatch)
        program, results = run()
    assert program != cpu_program and "platform_index" not in program
    for got, expected in zip(results, on_cpu, strict=True):
        np.testing.assert_allclose(got, expected, atol=2e-4 * np.abs(expected).max())
    return results


def shaken(params):
    """Away from zero biases and unit scales, which hide mistakes. Some scales turn negative."""
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: x + np.float32(rng.normal(0, 0.8 if x.ndim == 1 else 0, x.shape)), params)


@pytest.mark.parametrize(
    ("platform", "bottleneck", "size", "trains"),
    [("cuda", False, (26, 37), True), ("cuda", True, (32, 24), False), ("tpu", False, (26, 37), True)],
)
def test_the_backbone(platform, bottleneck, size, trains):
    network = ResNet(Architecture((8, 16), (1, 1), bottleneck=bottleneck), "float32", nnx.Rngs(0))
    graph, params, statistics = nnx.split(network, nnx.Param, ...)
    frames = np.random.default_rng(0).integers(256, size=(3, *size, 3), dtype=np.uint8)

    def maps(params):
        network = nnx.merge(graph, params, statistics, copy=True)
        population = Population(np.array([True, True, False])) if trains else None
        return network(jnp.asarray(frames), population), nnx.state(network, nnx.BatchStat)

    assert_same_on(platform, maps, shaken(params))


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_pooling_with_ties_and_strided_convolutions(platform):
    def pooled(maps, kernel):
        return convolve(max_pool(maps), kernel, 2), ()

    assert_same_on(platform, pooled, normal(0, 2, 9, 14, 3).round(), normal(1, 1, 1, 3, 4))


@pytest.mark.parametrize("keys", [7, 70])
@pytest.mark.parametrize("is_masked", [False, True])
def test_attention_drops_the_same_weights(keys, is_masked):
    graph, params = nnx.split(Attention(12, 3, "float32", nnx.Rngs(0)))
    visible = (normal(4, 2, 5, keys) > 0) & (np.arange(5) > 0)[:, None] if is_masked else None

    def attended(params, queries, keys, values, bias):
        dropout = nnx.Dropout(0.3, deterministic=False, rngs=nnx.Rngs(dropout=0))
        return dropout(nnx.merge(graph, params)(queries, keys, values, dropout, visible, bias)), ()

    inputs = normal(0, 2, 5, 12), normal(1, 2, keys, 12), normal(2, 2, keys, 12), normal(3, 5, keys)
    _, of_bias, *_ = assert_same_on("cuda", attended, shaken(params), *inputs)
    # Adam would blow up any rounding error in the keys' bias.
    assert of_bias.shape == (36,) and not of_bias[12:24].any() and of_bias[24:].all()


def test_roi_align():
    boxes = np.float32([[0.1, 0.2, 0.6, 0.9], [-0.2, 0.5, 0.4, 1.3]])
    assert_same_on("cuda", lambda maps: (roi_align(maps, boxes, 3), ()), normal(0, 4, 6, 16))


def test_the_occlusion_encoder():
    graph, params = nnx.split(OcclusionEncoder(2048, True, nnx.Rngs(0)))
    assert_same_on("cuda", lambda params: nnx.merge(graph, params)(np.float16(normal(0, 5, 2048))), params)


def test_packing_returns_every_array_to_its_place():
    tree = {"a": normal(0, 2, 3), "b": [normal(1, 300, 300), np.float32(4), normal(2, 2, 3)], "c": np.arange(6)}
    packed = Packed.of(tree)
    assert len(packed.buffers) == 3
    jax.tree.map(np.testing.assert_array_equal, optax.tree.add(packed, packed).unpacked(), optax.tree.scale(2, tree))
    assert Packed.of({}).unpacked() == {}


def test_a_whole_step_on_two_devices_in_two_rounds(monkeypatch):
    model, descent = tiny_model(model__dropout=0.2), optax.sgd(1.0)
    sample = evaluation_sample([random_clip(seed, people=3 + seed, groups=1, frames=2) for seed in range(4)], 4, 2, 0)
    frames = np.random.default_rng(0).integers(256, size=(4, 2, 32, 48, 3), dtype=np.uint8)
    batch = micro_batches((clip_inputs(sample, frames), clip_labels(sample, ACTIVITIES, 2)), 1)
    state = jax.device_get(TrainState.start(model.network, descent))
    state = state._replace(params=shaken(state.params))
    on_cpu = jax.device_get(stepper(model, descent, 2)(state, batch))
    take_the_path_of("cuda", monkeypatch)
    monkeypatch.setattr(training_step, "_PACKING_PLATFORMS", ("cpu",))
    as_on_gpu = jax.device_get(stepper(model, descent, 2)(state, batch))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-3), as_on_gpu, on_cpu)


@pytest.fixture
def no_default_precision():
    with jax.default_matmul_precision(None):
        yield


def assert_true_float32(text):
    products = re.findall(r"stablehlo\.(?:dot_general|convolution)\b.*", text)
    assert products and not [product for product in products if product.count("HIGHEST") != 2]


@pytest.mark.parametrize(
    ("config", "overrides"),
    [
        ("demo", TINY | {"loss.matcher": "device"}),
        ("panda", {"model.backbone": "tiny", "model.weights": "random"}),
        ("crowd", {}),
    ],
)
def test_training_and_scoring_keep_float32_products_true(config, overrides, no_default_precision, monkeypatch):
    take_the_path_of("cuda", monkeypatch)
    jax.clear_caches()
    rehearsal, devices = Rehearsal(settings_for(config, overrides), 100), jax.devices()[:1]
    settings, network, batch = rehearsal.settings, rehearsal.network, next(iter(rehearsal.objective.batch_shapes()))
    state = jax.eval_shape(lambda network: TrainState.start(network, rehearsal.optimiser), network)
    gradient, _ = rehearsal.step_on(devices).programs(state, batch)["differentiate"]
    assert_true_float32(gradient.as_text())
    scoring = kind_of(settings).scoring_programs(settings, network, batch, devices)
    assert_true_float32("".join(program.as_text() for program in scoring.values()))
    assert jax.config.jax_default_matmul_precision is None
    jax.clear_caches()


@pytest.mark.parametrize(
    ("method", "platform"),
    [(method, "cuda") for method in ("grouping_transformer", "arg", "joint", "jrdb_base", "hgc", "prograd")]
    + [("grouping_transformer", "tpu")],
)
def test_so_do_the_public_modules_under_the_users_own_gradient(method, platform, no_default_precision):
    settings = settings_for("demo", TINY | {"model.method": method, "loss.matcher": "device"})
    graph, params, statistics = nnx.split(
        nnx.eval_shape(lambda: modules.build_network(settings, ACTIVITIES)), nnx.Param, ...
    )
    sample = evaluation_sample([random_clip(0, people=3, groups=1, frames=2)], 1, 2, 0)
    batch = clip_inputs(sample, np.zeros((1, 2, 32, 48, 3), np.uint8)), clip_labels(sample, ACTIVITIES, 2)

    def loss(params, statistics, clips, labels):
        network = nnx.merge(graph, params, statistics, copy=True)
        outputs = network(clips, jax.random.split(jax.random.key(0), 1))
        losses = network.losses(outputs, clips, labels, modules.Criterion(settings.loss))
        return losses["loss"].sum(), network.scores(outputs, clips)

    traced = jax.jit(jax.value_and_grad(loss, has_aux=True)).trace(params, statistics, *batch)
    assert_true_float32(traced.lower(lowering_platforms=(platform,)).as_text())
