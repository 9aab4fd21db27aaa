"""The small layers that S3R2's networks share. They take B windows of N people over T frames."""

import math

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from gadjax.backbones.batch_norm import BatchNorm, Population, frame_moments
from gadjax.models.group_transformer.network import TORCH_DEFAULT

_FIRST_SLOPE = 0.25


def linear(inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Linear:
    return nnx.Linear(inputs, outputs, kernel_init=TORCH_DEFAULT, rngs=rngs)


class PReLU(nnx.Module):
    def __init__(self) -> None:
        self.slope = nnx.Param(jnp.full(1, _FIRST_SLOPE, jnp.float32))

    def __call__(self, values: Float[Array, "*S"]) -> Float[Array, "*S"]:
        return jnp.where(values >= 0, values, self.slope[...] * values)


class PeopleNorm(BatchNorm):
    """BatchNorm's population is the B × N people. Its channels are the last axis, or the last two."""

    def of(self, values: Float[Array, "B N ..."], population: Population | None) -> Float[Array, "B N ..."]:
        maps = values.reshape(math.prod(values.shape[:2]), -1, 1, self.scale.shape[0])
        return self(maps, frame_moments(maps), population).reshape(values.shape)


class Skip(nnx.Module):
    """It is the identity, or a normalised linear layer where the widths differ."""

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.linear = None if inputs == outputs else linear(inputs, outputs, rngs)
        self.norm = None if inputs == outputs else PeopleNorm(outputs)

    def __call__(self, values: Float[Array, "B N ... D"], population: Population | None) -> Float[Array, "B N ... U"]:
        return values if self.linear is None or self.norm is None else self.norm.of(self.linear(values), population)
