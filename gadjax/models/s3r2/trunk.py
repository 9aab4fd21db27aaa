"""S3R2's trunk describes each person among their neighbours. Stage 1 trains it to recover corrupted positions."""

import functools

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from gadjax.backbones.batch_norm import Population
from gadjax.models.group_transformer.network import TORCH_DEFAULT
from gadjax.models.s3r2.adjacency import CUTOFF, adjacency_of, for_each_person
from gadjax.models.s3r2.layers import PeopleNorm, PReLU, Skip, linear
from gadjax.models.s3r2.skeletons import SkeletonBranch
from gadjax.models.s3r2.windows import CODE_WIDTH, FRAMES, Window
from gadjax.ops.precision import true_float32

WIDTH = 256
_KERNEL_SIZE = 3


def _from_neighbours(window: Window, values: Float[Array, "N T C"], cutoff: float) -> Float[Array, "N T C"]:
    by_frame = values.swapaxes(0, 1)

    def row(person: Int[Array, ""]) -> Float[Array, "T C"]:
        return jnp.einsum("tn,tnc->tc", adjacency_of(window, person, cutoff), by_frame)

    return for_each_person(row, len(values))


class GraphLayer(nnx.Module):
    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.linear = linear(inputs, outputs, rngs)
        self.over_time = linear(_KERNEL_SIZE * outputs, outputs, rngs)
        self.norm1, self.norm2 = PeopleNorm(outputs), PeopleNorm(outputs)
        self.prelu1, self.prelu2 = PReLU(), PReLU()
        self.skip = Skip(inputs, outputs, rngs)

    def __call__(
        self, values: Float[Array, "B N T D"], windows: Window, cutoff: float, population: Population | None
    ) -> Float[Array, "B N T U"]:
        gathered = jax.vmap(functools.partial(_from_neighbours, cutoff=cutoff))(windows, self.linear(values))
        hidden = jnp.pad(self.prelu1(self.norm1.of(gathered, population)), [(0, 0), (0, 0), (1, 1), (0, 0)])
        # As one product, the convolution over time has a much quicker gradient on a CPU.
        taps = jnp.concatenate([hidden[:, :, tap : tap + FRAMES] for tap in range(_KERNEL_SIZE)], axis=-1)
        return self.prelu2(self.norm2.of(self.over_time(taps), population) + self.skip(values, population))


class Trunk(nnx.Module):
    def __init__(self, reads_skeletons: bool, rngs: nnx.Rngs) -> None:
        self.skeleton = SkeletonBranch(rngs) if reads_skeletons else None
        inputs = 2 * CODE_WIDTH if reads_skeletons else CODE_WIDTH
        self.layers = nnx.List([GraphLayer(inputs, WIDTH, rngs), GraphLayer(WIDTH, WIDTH, rngs)])

    def __call__(
        self, windows: Window, population: Population | None, cutoff: float = CUTOFF
    ) -> Float[Array, "B N T 256"]:
        values = jnp.asarray(windows.code)
        if self.skeleton is not None:
            values = jnp.concatenate([self.skeleton(jnp.asarray(windows.skeleton), population), values], axis=-1)
        for layer in self.layers:
            values = layer(values, windows, cutoff, population)
        return values


class RecoveryNetwork(nnx.Module):
    """This is stage 1's network. Stage 2 keeps its trunk."""

    def __init__(self, reads_skeletons: bool, rngs: nnx.Rngs) -> None:
        self.trunk = Trunk(reads_skeletons, rngs)
        self.graph_layer = GraphLayer(WIDTH, CODE_WIDTH, rngs)
        self.convolutions = nnx.List(
            nnx.Conv(FRAMES, FRAMES, (_KERNEL_SIZE, _KERNEL_SIZE), kernel_init=TORCH_DEFAULT, rngs=rngs)
            for _ in range(3)
        )
        self.prelu1, self.prelu2 = PReLU(), PReLU()

    @true_float32
    def __call__(self, windows: Window, population: Population | None, cutoff: float = 0) -> Float[Array, "B N T 32"]:
        """It gives the position codes. The convolutions cross features and people, with frames as their channels."""
        codes = self.graph_layer(self.trunk(windows, population, cutoff), windows, cutoff, population)
        # The last real person must see zeros beside them, as at the plane's edge.
        real, (first, second, third) = jnp.asarray(windows.real)[:, None, :, None], self.convolutions
        plane = real * self.prelu1(first(real * codes.transpose(0, 3, 1, 2)))
        return third(plane + real * self.prelu2(second(plane))).transpose(0, 2, 3, 1)
