import huggingface_hub
import jax
import numpy as np
import pytest
from flax import nnx
from safetensors.numpy import save_file

from data_pipelines.errors import InputError
from gadjax.backbones.batch_norm import BatchNorm, Population, frame_moments
from gadjax.backbones.imagenet import load_imagenet, torchvision_key
from gadjax.backbones.resnet import ARCHITECTURES, Architecture, ResNet
from gadjax.ops.convolution import max_pool


def test_batch_norm_sees_only_real_frames():
    maps, norm = np.float32([1, 3, 100]).reshape(3, 1, 1, 1), BatchNorm(1)
    result = norm(maps, frame_moments(maps), Population(np.array([True, True, False])))
    np.testing.assert_allclose(result.ravel(), [-1, 1, 0], atol=1e-4)
    np.testing.assert_allclose([norm.mean[0], norm.var[0]], [0.2, 1], atol=1e-6)


def test_batch_norm_keeps_its_statistics_through_a_batch_of_padding():
    maps, norm = np.ones((2, 1, 1, 1), np.float32), BatchNorm(1)
    assert not norm(maps, frame_moments(maps), Population(np.zeros(2, bool))).any()
    assert (norm.mean[0], norm.var[0]) == (0, 1)


def test_pooling_first_gives_the_usual_stem_with_negative_scales_too():
    network = ResNet(Architecture((4,), (1,)), "float32", nnx.Rngs(0))
    network.conv1.norm.scale[...] = np.float32([1.5, -0.7, 0, -2])
    network.conv1.norm.bias[...] = np.float32([0.1, 0.5, 0.3, -0.2])
    frames = np.random.default_rng(0).integers(256, size=(2, 15, 18, 3), dtype=np.uint8)
    images = np.float32((frames / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])

    @nnx.jit
    def both(network):
        population = Population(np.ones(2, bool))
        usual = max_pool(jax.nn.relu(network.conv1(images, population)))
        return network(frames, population), network.stages[0][0](usual, population)

    np.testing.assert_allclose(*both(network), atol=1e-4)


def outline():
    return nnx.eval_shape(lambda: ResNet(ARCHITECTURES["tiny"], "float32", nnx.Rngs(0)))


def test_a_local_file_fills_the_trunk_and_its_classifier_is_ignored(tmp_path):
    network, rng = outline(), np.random.default_rng(0)
    tensors = {"fc.bias": np.zeros(3, np.float32)}
    for path, variable in nnx.to_flat_state(nnx.state(network)):
        tensors[torchvision_key(path)] = rng.random(variable.get_value().shape[::-1], np.float32)
    save_file(tensors, tmp_path / "weights.safetensors")
    load_imagenet(network, "tiny", str(tmp_path / "weights.safetensors"))
    block = network.stages[1][0]
    assert block.conv1.kernel[0, 2, 5, 7] == tensors["layer2.0.conv1.weight"][7, 5, 0, 2]
    np.testing.assert_array_equal(block.downsample.norm.var[...], tensors["layer2.0.downsample.1.running_var"])


def test_a_failed_download_names_the_local_option(monkeypatch):
    def offline(*args):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(InputError, match=r"--config\.model\.weights=FILE"):
        load_imagenet(outline(), "resnet18", "imagenet")
