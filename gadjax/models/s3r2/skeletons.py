"""S3R2's skeleton branch is Shift-GCN (Cheng et al., CVPR 2020), which mixes joints and frames by shifting channels."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from data_pipelines.scene.fields import JOINTS
from gadjax.backbones.batch_norm import Population
from gadjax.models.s3r2.layers import PeopleNorm, Skip, linear
from gadjax.ops.dealing import Peers

_COORDINATES = 2
_WIDTHS = (_COORDINATES, 64, 64, 64, 64, 128, 128, 128, 256, 256, 256)
_SHIFT_GRADIENT = 0.01
_PEOPLE_AT_ONCE = 128

Joints = Float[Array, "B N T 16 C"]


def _across_joints(values: Joints, direction: int) -> Joints:
    """Channel c of joint j is read from joint j + c, or from j − c, round the 16."""
    joints, channels = values.shape[-2:]
    joint, channel = np.indices((joints, channels))
    return values[..., (joint + direction * channel) % joints, channel]


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _with_sign_gradient(shifts: Float[Array, " C"], peers: Peers | None) -> Float[Array, " C"]:
    """Only the gradient's sign counts. Devices that share a micro-batch take that of their sum."""
    return shifts


def _sign_gradient(peers: Peers | None, _: None, gradient: Float[Array, " C"]) -> tuple[Float[Array, " C"]]:
    total, devices = (gradient, 1) if peers is None else peers.sum((gradient, jnp.ones(())))
    return (_SHIFT_GRADIENT * jnp.sign(total) / devices,)


_with_sign_gradient.defvjp(lambda shifts, peers: (shifts, None), _sign_gradient)


class TimeShift(nnx.Module):
    """Channel c is read at time t + δ, between two frames if need be. Beyond the window it is zero."""

    def __init__(self, channels: int, rngs: nnx.Rngs) -> None:
        self.shift = nnx.Param(jax.random.uniform(rngs.params(), (channels,), minval=-1))

    def __call__(self, values: Joints, population: Population | None) -> Joints:
        shift = _with_sign_gradient(self.shift[...], None if population is None else population.peers)
        time = jnp.arange(values.shape[2])
        weights = jax.nn.relu(1 - jnp.abs(time[:, None, None] + shift - time[:, None]))
        return jnp.einsum("tsc,bnsjc->bntjc", weights, values)


class SpatialShift(nnx.Module):
    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.mask = nnx.Param(jnp.zeros((len(JOINTS), inputs)))
        self.linear = linear(inputs, outputs, rngs)
        self.norm = PeopleNorm(len(JOINTS) * outputs)
        self.skip = Skip(inputs, outputs, rngs)

    def __call__(self, values: Joints, population: Population | None) -> Joints:
        mixed = self.linear(_across_joints(values, 1) * (1 + jnp.tanh(self.mask[...])))
        return jax.nn.relu(self.norm.of(_across_joints(mixed, -1), population) + self.skip(values, population))


class TemporalShift(nnx.Module):
    def __init__(self, channels: int, rngs: nnx.Rngs) -> None:
        self.norm1, self.norm2 = PeopleNorm(channels), PeopleNorm(channels)
        self.shift1, self.shift2 = TimeShift(channels, rngs), TimeShift(channels, rngs)
        self.linear = linear(channels, channels, rngs)

    def __call__(self, values: Joints, population: Population | None) -> Joints:
        hidden = jax.nn.relu(self.linear(self.shift1(self.norm1.of(values, population), population)))
        return self.norm2.of(self.shift2(hidden, population), population)


class ShiftUnit(nnx.Module):
    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.spatial = SpatialShift(inputs, outputs, rngs)
        self.temporal = TemporalShift(outputs, rngs)
        self.skip = None if inputs == _COORDINATES else Skip(inputs, outputs, rngs)

    def __call__(self, values: Joints, population: Population | None) -> Joints:
        shifted = self.temporal(self.spatial(values, population), population)
        return jax.nn.relu(shifted if self.skip is None else shifted + self.skip(values, population))


class SkeletonBranch(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.units = nnx.List(ShiftUnit(*widths, rngs) for widths in itertools.pairwise(_WIDTHS))
        self.output = linear(_WIDTHS[-1], _COORDINATES, rngs)

    def __call__(self, skeleton: Float[Array, "B N T 32"], population: Population | None) -> Float[Array, "B N T 32"]:
        """Outside training no person depends on another, so a crowd goes through in pieces."""
        people = jax.lax.collapse(skeleton, 0, 2)
        if population is not None or len(people) <= _PEOPLE_AT_ONCE:
            return self._code(skeleton, population)
        codes = jax.lax.map(lambda one: self._code(one[None, None], None), people, batch_size=_PEOPLE_AT_ONCE)
        return codes.reshape(skeleton.shape)

    def _code(self, skeleton: Float[Array, "B N T 32"], population: Population | None) -> Float[Array, "B N T 32"]:
        values = skeleton.reshape(*skeleton.shape[:-1], _COORDINATES, len(JOINTS)).mT
        for unit in self.units:
            values = unit(values, population)
        return self.output(values).mT.reshape(skeleton.shape)
