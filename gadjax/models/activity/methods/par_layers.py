"""PAR's layers from people to groups, and from both to the scene."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from gadjax.models.activity.methods.attention import masked_softmax
from gadjax.models.activity.methods.layers import linear
from gadjax.ops.arrays import Tensor


class AttentionPool(nnx.Module):
    """Each head gives ReLU(LayerNorm(W Σ w_u z_u)), with w = softmax_u(Σ_v θ(z_u)·φ(z_v) / √2d). They are averaged."""

    def __init__(self, heads: int, width: int, relation_width: int, rngs: nnx.Rngs) -> None:
        self.heads = heads
        self.theta, self.phi = (linear(width, heads * relation_width, rngs) for _ in range(2))
        self.values = linear(width, heads * width, rngs)
        self.norm = nnx.GroupNorm(heads * width, num_groups=heads, epsilon=1e-5, rngs=rngs)  # a LayerNorm a head

    def __call__(self, nodes: Float[Array, "N D"], members: Bool[Tensor, "G N"]) -> Float[Array, "G D"]:
        """A set without members gets zeros."""
        theta, phi, values = (
            layer(nodes).reshape(len(nodes), self.heads, -1) for layer in (self.theta, self.phi, self.values)
        )
        summed_phi = jnp.einsum("gv,vhd->ghd", members.astype(phi.dtype), phi)
        logits = jnp.einsum("uhd,ghd->ghu", theta, summed_phi) / math.sqrt(2 * theta.shape[-1])
        pooled = jnp.einsum("ghu,uhd->ghd", masked_softmax(logits, jnp.asarray(members)[:, None]), values)
        by_head = jax.nn.relu(self.norm(jax.lax.collapse(pooled, 1))).reshape(pooled.shape)
        return by_head.mean(1) * jnp.any(members, -1, keepdims=True)


class HiddenLayers(nnx.Module):
    """These two come before each head."""

    def __init__(self, width: int, narrow: int, rngs: nnx.Rngs) -> None:
        self.first, self.second = linear(width, 2 * narrow, rngs), linear(2 * narrow, narrow, rngs)

    def __call__(self, features: Float[Array, "N D"]) -> Float[Array, "N d"]:
        return jax.nn.leaky_relu(self.second(jax.nn.leaky_relu(self.first(features))))
