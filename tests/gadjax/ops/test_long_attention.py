import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.cudnn import fused_attention_stablehlo

from gadjax.ops import long_attention
from gadjax.ops.long_attention import attend
from gadjax.ops.precision import building_for

TOKENS_720P, PROMPTS = 51 * 91 + 1, 7
PLAIN = jax.nn.dot_product_attention


def with_gradients(attention):
    def run(queries, keys, values):
        mixed, backward = jax.vjp(attention, queries, keys, values)
        return mixed, backward(queries)

    return jax.jit(run)


def outlines_at_720p(dtype):
    return [jax.ShapeDtypeStruct((1, TOKENS_720P + more, 2, 64), dtype) for more in (0, PROMPTS, PROMPTS)]


def assert_same_as_plain(attention):
    rng = np.random.default_rng(0)
    queries, keys, values = (rng.standard_normal((2, count, 3, 8), np.float32) for count in (11, 13, 13))
    queries[0, 0] *= 100  # its exponentials would overflow
    got, expected = (with_gradients(one)(queries, keys, values) for one in (attention, PLAIN))
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-3), got, expected)


@pytest.mark.parametrize("most_logits", [40, 4 * 11 * 13], ids=["uneven blocks of queries", "three heads at once"])
def test_blocks_give_plain_attention_and_its_gradients(most_logits, monkeypatch):
    monkeypatch.setattr(long_attention, "_CPU_BLOCK_LOGITS", most_logits)
    monkeypatch.setattr(long_attention, "_TILED_BLOCK_LOGITS", 2 * most_logits)
    assert_same_as_plain(attend)


def test_the_padding_that_cudnn_needs_changes_nothing(monkeypatch):
    monkeypatch.setattr(jax.nn, "dot_product_attention", lambda *given, implementation, **named: PLAIN(*given, **named))
    assert_same_as_plain(long_attention._fused)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_720p_frame_and_its_gradient_need_less_memory_than_one_heads_matrix(dtype):
    program = with_gradients(attend).lower(*outlines_at_720p(dtype)).compile()
    assert program.memory_analysis().temp_size_in_bytes < 0.75 * 4 * TOKENS_720P**2


def test_an_attached_gpu_gets_cudnns_kernel_in_bfloat16_and_an_absent_one_gets_blocks(monkeypatch):
    monkeypatch.setattr(long_attention, "_attached_compute_capability", lambda: 8.6)
    monkeypatch.setattr(fused_attention_stablehlo, "check_cudnn_version", lambda: 91000)

    def is_fused(dtype):
        return "dot_product_attention_bwd" in str(with_gradients(attend).trace(*outlines_at_720p(dtype)).jaxpr)

    assert is_fused(jnp.bfloat16) and not is_fused(jnp.float32)
    with building_for("gpu"):
        assert not is_fused(jnp.bfloat16)
