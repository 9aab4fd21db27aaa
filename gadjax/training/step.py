"""The pmapped training step."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Float, Int

from gadjax.config.settings import Settings
from gadjax.models.base import Objective
from gadjax.ops.dealing import AXIS, Lanes
from gadjax.ops.frozen import Frozen
from gadjax.ops.packing import Packed
from gadjax.ops.precision import true_float32
from gadjax.training.rounds import Round, round_outline, rounds_of

Losses = dict[str, Float[Array, ""]]


class TrainState(NamedTuple):
    step: Int[Array, ""] | np.int32
    """How many updates have been made."""
    params: nnx.State
    statistics: nnx.State
    """BatchNorm's, and the frozen weights."""
    optimiser: optax.OptState

    @classmethod
    def start(cls, network: nnx.Module, optimiser: optax.GradientTransformation) -> "TrainState":
        params = nnx.state(network, nnx.Param)
        return cls(np.int32(0), params, nnx.state(network, nnx.BatchStat), optimiser.init(params))

    @property
    def variables(self) -> nnx.State:
        return nnx.merge_state(self.params, self.statistics)


class Totals(NamedTuple):
    """What the devices and the rounds add up to one update."""

    gradient: nnx.State | Packed[nnx.State]
    change_of_statistics: nnx.State | Packed[nnx.State]
    losses: Losses | Packed[Losses]


_RUNNING_STATISTICS = nnx.All(nnx.BatchStat, nnx.Not(Frozen))
_PACKING_PLATFORMS = ("gpu",)  # elsewhere a launch costs less than the copy


class TrainStep[Net: nnx.Module, MicroBatch]:
    """One update from a batch's micro-batches. It uses up the state that it is given.

    BatchNorm sees one micro-batch at a time, its running statistics end as if those had come in turn, and dropout
    depends on an example's place in the whole batch. So the number of devices changes nothing but rounding.
    """

    def __init__(
        self,
        graph: nnx.GraphDef[Net],
        objective: Objective[Net, MicroBatch],
        optimiser: optax.GradientTransformation,
        settings: Settings,
        devices: Sequence[jax.Device],
    ) -> None:
        self._graph, self._objective, self._optimiser, self._devices = graph, objective, optimiser, devices
        self.lanes = Lanes.of(settings.train.batch_size, settings.train.micro_batch_size, devices)
        pmap = functools.partial(jax.pmap, axis_name=AXIS, devices=devices)
        self.differentiate = pmap(self._differentiate, in_axes=(None, None, None, None, 0))
        self.add = pmap(optax.tree.add, donate_argnums=0)
        self.update = pmap(self._update, in_axes=(None, 0), out_axes=None, donate_argnums=0)
        # As an argument, the seed stays out of the program, which other seeds can then take from the cache.
        self.key = np.asarray(jax.random.key_data(jax.random.key(settings.seed)))

    def dealt(self, batch: Sequence[MicroBatch]) -> list[Round[MicroBatch]]:
        """This is the host's part of a step, which another thread may do ahead of time."""
        return rounds_of(batch, self.lanes, self._devices)

    def __call__(self, state: TrainState, rounds: Sequence[Round[MicroBatch]]) -> tuple[TrainState, Losses]:
        # A state that isn't placed as the step's own results are would compile the step a second time.
        if not isinstance(state.step, jax.Array) or state.step.sharding != self._everywhere:
            state = jax.device_put(state, self._everywhere)
        totals = None
        for one in rounds:
            part = self.differentiate(self.key, state.step, state.params, state.statistics, one)
            # Waiting for the one before keeps queued rounds from each holding their memory.
            totals = part if totals is None else self.add(jax.block_until_ready(totals), part)
        return self.update(state, totals)

    def programs(self, state: TrainState, micro_batch: MicroBatch) -> dict[str, tuple[jax.stages.Lowered, int]]:
        """What a call runs on such micro-batches, and how often. It needs only shapes, so the devices may be absent."""
        differentiate, add, update = (
            cast(jax.stages.Wrapped, one) for one in (self.differentiate, self.add, self.update)
        )
        share, rounds = round_outline(micro_batch, self.lanes), self.lanes.rounds
        gradient = differentiate.lower(self.key, state.step, state.params, state.statistics, share)
        totals = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), gradient.out_info)
        sums = {"add": (add.lower(totals, totals), rounds - 1)} if rounds > 1 else {}
        return {"differentiate": (gradient, rounds), **sums, "update": (update.lower(state, totals), 1)}

    @functools.cached_property
    def _everywhere(self) -> jax.NamedSharding:
        local = [device for device in self._devices if device.process_index == jax.process_index()]
        return jax.NamedSharding(jax.sharding.Mesh(np.array(local), (AXIS,)), jax.P())

    @true_float32
    def _differentiate(
        self, key: Array, step: Int[Array, ""], params: nnx.State, statistics: nnx.State, share: Round[MicroBatch]
    ) -> Totals:
        step_key = jax.random.fold_in(jax.random.wrap_key_data(key), step)
        keys = jax.vmap(jax.random.fold_in, (None, 0))(step_key, share.places)

        def loss(params: nnx.State) -> tuple[Array, tuple[nnx.State, Losses]]:
            network = nnx.merge(self._graph, params, statistics, copy=True)
            each = self._objective.losses(network, share.examples, keys, self.lanes.peers)
            losses = {name: jnp.sum(share.weights * values) for name, values in each.items()}
            return losses["loss"], (nnx.state(network, _RUNNING_STATISTICS), losses)

        gradient, (moved, losses) = jax.grad(loss, has_aux=True)(params)
        running = nnx.filter_state(statistics, _RUNNING_STATISTICS)
        change = optax.tree.sub(self._packed(moved), self._packed(running))
        lasting_change = optax.tree.scale(jnp.sum(share.shares_of_statistics), change)
        return Totals(self._packed(gradient), lasting_change, self._packed(losses))

    def _packed[Tree](self, tree: Tree) -> Tree | Packed[Tree]:
        return Packed.of(tree) if self._devices[0].platform in _PACKING_PLATFORMS else tree

    def _update(self, state: TrainState, totals: Totals) -> tuple[TrainState, Losses]:
        # pmap returns device 0's copy of each output, so all must be made equal.
        totals = jax.lax.psum(totals, AXIS) if len(self._devices) > 1 else totals
        gradient, change, losses = (part.unpacked() if isinstance(part, Packed) else part for part in totals)
        updates, optimiser_state = self._optimiser.update(gradient, state.optimiser, state.params)
        running, frozen = nnx.split_state(state.statistics, _RUNNING_STATISTICS, ...)
        statistics = nnx.merge_state(optax.tree.add(running, change), frozen)
        state = TrainState(state.step + 1, optax.apply_updates(state.params, updates), statistics, optimiser_state)
        return state, {**losses, "gradient_norm": optax.tree.norm(totals.gradient)}
