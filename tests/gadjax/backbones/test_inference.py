import jax
import numpy as np
import pytest
from flax import nnx

from gadjax.backbones.inference import ReadyNetwork, for_inference
from gadjax.backbones.resnet import Architecture, ConvNorm, ResNet
from gadjax.ops.precision import building_for

FRAMES = np.random.default_rng(0).integers(256, size=(2, 26, 37, 3), dtype=np.uint8)


def resnet(dtype="float32"):
    return ResNet(Architecture((64, 64), (1, 1)), dtype, nnx.Rngs(0))


@nnx.jit
def maps(network):
    return network(FRAMES)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.03)])
def test_prepared_kernels_give_the_same_maps_and_leave_the_network_alone(dtype, tolerance):
    network = resnet(dtype)
    ready, exact = for_inference(network), maps(resnet())
    kernel, prepared = (one.stages[0][0].conv1.kernel[...] for one in (network, ready))
    assert (kernel.shape, kernel.dtype) == ((3, 3, 64, 64), "float32")
    assert (prepared.shape, prepared.dtype) == ((36, 64, 64), dtype)
    assert np.linalg.norm(maps(ready) - exact) < tolerance * np.linalg.norm(exact)


def test_only_an_accelerators_maps_are_bfloat16_and_its_kernels_need_no_preparing():
    on_cpu = nnx.eval_shape(lambda: resnet("bfloat16"))
    with building_for("gpu"):
        on_gpu = nnx.eval_shape(lambda: resnet("bfloat16"))
        assert for_inference(on_gpu) is on_gpu
    assert [nnx.eval_shape(maps, one).dtype for one in (on_cpu, on_gpu)] == ["float32", "bfloat16"]


def test_a_ready_network_is_made_once_and_follows_later_changes():
    ready = ReadyNetwork(network := resnet())
    assert ready.current() is ready.current()
    network.conv1.kernel[...] *= 0
    assert not ready.current().merged().conv1.kernel[...].any()
    nnx.update(network, jax.tree.map(np.ones_like, nnx.state(network)))
    assert ready.current().merged().conv1.kernel[...].all()
    network.conv1 = ConvNorm(3, 64, 5, 2, "float32", nnx.Rngs(0))
    assert ready.current().merged().conv1.kernel.shape == (5, 5, 3, 64)
