import re

import jax
import numpy as np
import pytest
from jax import lax

from gadjax.ops.convolution import convolve, map_frames, max_pool, winograd


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def assert_same_value_and_gradients(function, reference, *inputs):
    cotangent = normal(9, *jax.eval_shape(reference, *inputs).shape)

    def run(function):
        value, backward = jax.vjp(function, *inputs)
        return value, *backward(cotangent)

    for got, expected in zip(jax.jit(lambda: run(function))(), jax.jit(lambda: run(reference))(), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("shape", "outputs", "size", "stride"),
    [
        ((2, 8, 12, 64), 64, 3, 1),
        ((3, 13, 7, 64), 32, 3, 1),
        ((1, 1, 2, 64), 64, 3, 1),
        ((2, 90, 101, 64), 8, 3, 1),  # in strips, of which the last is not full
        ((3, 8, 700, 64), 8, 3, 1),  # in strips of one row
        ((40, 20, 20, 64), 8, 3, 1),  # in chunks of whole frames
        ((2, 9, 10, 5), 4, 3, 1),
        ((2, 9, 10, 8), 16, 3, 2),
        ((2, 10, 7, 8), 16, 1, 2),
        ((2, 21, 18, 3), 8, 7, 2),
    ],
)
def test_convolution_agrees_with_lax(shape, outputs, size, stride, monkeypatch):
    monkeypatch.setattr(winograd, "_STRIP_VALUES", 1 << 17)

    def reference(maps, kernel):
        padding = [(size // 2, size // 2)] * 2
        layout = "NHWC", "HWIO", "NHWC"
        return lax.conv_general_dilated(maps, kernel, (stride, stride), padding, dimension_numbers=layout)

    inputs = normal(0, *shape), normal(1, size, size, shape[-1], outputs)
    assert_same_value_and_gradients(lambda maps, kernel: convolve(maps, kernel, stride), reference, *inputs)


@pytest.mark.parametrize("shape", [(2, 8, 10, 3), (2, 7, 9, 3), (1, 1, 1, 2)])
def test_max_pool_agrees_with_lax_on_ties_too(shape):
    def reference(maps):
        return lax.reduce_window(maps, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), [(0, 0), (1, 1), (1, 1), (0, 0)])

    assert_same_value_and_gradients(max_pool, reference, normal(0, *shape).round() - 1)


def test_mapping_frames_changes_nothing():
    assert_same_value_and_gradients(lambda x: map_frames(lax.sin, x), lax.sin, normal(0, 3, 800, 800, 1))


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_accelerators_get_the_plain_convolution(platform):
    exported = jax.export.export(jax.jit(convolve), platforms=[platform])(
        normal(0, 1, 8, 8, 64), normal(1, 3, 3, 64, 64)
    )
    assert "stablehlo.convolution" in exported.mlir_module()
    assert "dot_general" not in exported.mlir_module()


WIDE = [((2, 18, 21, 64), 96, 3, 1), ((2, 18, 21, 64), 96, 3, 2), ((2, 18, 21, 96), 64, 1, 2)]


def with_gradients(dtype, stride):
    def run(maps, kernel):
        value, backward = jax.vjp(lambda maps, kernel: convolve(maps, kernel.astype(dtype), stride), maps, kernel)
        return value, *backward(normal(9, *value.shape))

    return jax.jit(run)


@pytest.mark.parametrize(("shape", "outputs", "size", "stride"), WIDE)
def test_a_bfloat16_kernel_makes_every_product_bfloat16_at_a_small_error(shape, outputs, size, stride):
    inputs = normal(0, *shape), normal(1, size, size, shape[-1], outputs)
    program = with_gradients("bfloat16", stride).lower(*inputs).compile()
    for got, exact in zip(program(*inputs), with_gradients("float32", stride)(*inputs), strict=True):
        # Winograd's usual points give 0.024.
        assert got.dtype == np.float32 and 1e-3 < np.linalg.norm(got - exact) / np.linalg.norm(exact) < 0.014

    # XLA silently widens the factors of a product in any form but one.
    text = program.as_text()
    factors = [name for pair in re.findall(r" dot\((\S+), (\S+)\)", text) for name in pair]
    assert len(factors) >= 6 and " convolution(" not in text
    assert all(f"{name} = bf16[" in text for name in factors)
