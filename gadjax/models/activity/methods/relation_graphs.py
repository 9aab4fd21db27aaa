"""ARG's graph convolution (Wu et al., CVPR 2019, section 3), which PAR uses too."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from gadjax.models.activity.methods.attention import masked_softmax
from gadjax.models.activity.methods.layers import linear


class RelationGraphs(nnx.Module):
    """Each graph is G = softmax(θ(c) φ(c)ᵀ / √d) of the nodes' cues c, and gives ReLU(LayerNorm(G x W))."""

    def __init__(self, graphs: int, width: int, cue_width: int, relation_width: int, rngs: nnx.Rngs) -> None:
        self.theta, self.phi = (linear(cue_width, graphs * relation_width, rngs) for _ in range(2))
        self.convolution = linear(width, graphs * width, rngs)
        self.norms = nnx.List(nnx.LayerNorm(width, rngs=rngs) for _ in range(graphs))

    def relate(self, cues: Float[Array, "N cues"], near: Bool[Array, "#graphs N N"]) -> Float[Array, "graphs N N"]:
        """Each row sums to 1 over the nodes that are near."""
        theta, phi = (layer(cues).reshape(len(cues), len(self.norms), -1) for layer in (self.theta, self.phi))
        return masked_softmax(jnp.einsum("igd,jgd->gij", theta, phi) / math.sqrt(theta.shape[-1]), near)

    def convolve(self, graphs: Float[Array, "graphs N N"], nodes: Float[Array, "N D"]) -> Float[Array, "N D"]:
        """The graphs' outputs are summed."""
        messages = self.convolution(nodes).reshape(len(nodes), len(self.norms), -1)
        received = jnp.einsum("gij,jgd->gid", graphs, messages)
        return jnp.stack([jax.nn.relu(norm(one)) for norm, one in zip(self.norms, received, strict=True)]).sum(0)
