"""The pmapped training and prediction steps."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Float, Int

from gadjax.training.task import Batch, Task

_AXIS = "devices"


class TrainState(NamedTuple):
    step: Int[Array, ""] | np.int32
    """How many updates have been made."""
    params: Any
    statistics: Any
    optimiser: optax.OptState

    @classmethod
    def start(cls, network: nnx.Module, optimiser: optax.GradientTransformation) -> "TrainState":
        params = nnx.state(network, nnx.Param)
        return cls(np.int32(0), params, nnx.state(network, nnx.BatchStat), optimiser.init(params))

    @property
    def variables(self) -> nnx.State:
        return nnx.merge_state(self.params, self.statistics)


def _deal(size: int, micro_batch: int, devices: int) -> tuple[Int[np.ndarray, "devices micro B"], np.ndarray]:
    """Each example's place in the batch, by device and micro-batch, and which places are real and not padding."""
    micro_batches, share = -(-size // micro_batch), -(-micro_batch // devices)
    within = np.arange(devices * share).reshape(devices, 1, share)
    places = micro_batch * np.arange(micro_batches)[:, None] + within
    return places, (within < micro_batch) & (places < size)


def _gather(batch: Batch, places: np.ndarray, real: np.ndarray) -> Batch:
    def gather(array: np.ndarray) -> np.ndarray:
        dealt = array[np.where(real, places, 0)]
        dealt[~real] = 0
        return dealt

    return jax.tree.map(gather, batch)


def _size(batch: Batch) -> int:
    return len(jax.tree.leaves(batch)[0])


def make_train_step(
    task: Task, optimiser: optax.GradientTransformation, micro_batch: int, seed: int, devices: Sequence[Any]
) -> Callable[[TrainState, Batch], tuple[TrainState, dict[str, Float[Array, ""]]]]:
    """One update from one batch, which uses up the state that it is given.

    BatchNorm sees one micro-batch at a time, across all devices, and dropout depends on a clip's place in the whole
    batch. So the number of devices changes nothing but rounding.
    """
    graph = nnx.graphdef(task.outline())

    def micro_loss(params: Any, statistics: Any, batch: Batch, keys: Array, weights: Array) -> tuple[Array, tuple]:
        network = nnx.merge(graph, params, statistics, copy=True)
        losses = {name: (weights * loss).sum() for name, loss in task.losses(network, batch, keys, _AXIS).items()}
        return losses["loss"], (nnx.state(network, nnx.BatchStat), losses)

    def step(
        state: TrainState, batch: Batch, places: Int[Array, "micro B"], weights: Float[Array, "micro B"]
    ) -> tuple[TrainState, dict[str, Array]]:
        step_key = jax.random.fold_in(jax.random.key(seed), state.step)

        def accumulate(carry: tuple, micro: tuple) -> tuple[tuple, dict[str, Array]]:
            (total, statistics), (part, places, weights) = carry, micro
            keys = jax.vmap(jax.random.fold_in, (None, 0))(step_key, places)
            gradient, (statistics, losses) = jax.grad(micro_loss, has_aux=True)(
                state.params, statistics, part, keys, weights
            )
            return (optax.tree.add(total, gradient), statistics), losses

        start = optax.tree.zeros_like(state.params), state.statistics
        (gradient, statistics), losses = jax.lax.scan(accumulate, start, (batch, places, weights))
        # pmap returns device 0's copy of each output, so all must be made equal. The statistics already are.
        gradient, losses = jax.lax.psum((gradient, jax.tree.map(jnp.sum, losses)), _AXIS)
        updates, optimiser_state = optimiser.update(gradient, state.optimiser, state.params)
        state = TrainState(state.step + 1, optax.apply_updates(state.params, updates), statistics, optimiser_state)
        return state, {**losses, "gradient_norm": optax.tree.norm(gradient)}

    pmapped = jax.pmap(step, _AXIS, in_axes=(None, 0, 0, 0), out_axes=None, devices=devices, donate_argnums=0)
    everywhere = jax.NamedSharding(jax.sharding.Mesh(devices, (_AXIS,)), jax.P())

    def train_step(state: TrainState, batch: Batch) -> tuple[TrainState, dict[str, Array]]:
        size = _size(batch)
        places, real = _deal(size, min(micro_batch, size), len(devices))
        # A state that isn't placed as the step's own results are would compile the step a second time.
        if not isinstance(state.step, jax.Array) or state.step.sharding != everywhere:
            state = jax.device_put(state, everywhere)
        return pmapped(state, _gather(batch, places, real), places, (real / size).astype(np.float32))

    return train_step


def make_score_step(task: Task, batch_size: int, devices: Sequence[Any]) -> Callable[[Any, Batch], Iterator[Any]]:
    """The scores of each example in a batch of at most `batch_size`, given the network's variables."""
    graph = nnx.graphdef(task.outline())
    pmapped = jax.pmap(
        lambda variables, batch: task.scores(nnx.merge(graph, variables), batch), in_axes=(None, 0), devices=devices
    )

    def score_step(variables: Any, batch: Batch) -> Iterator[Any]:
        places, real = _deal(_size(batch), batch_size, len(devices))
        leaves, tree = jax.tree.flatten(jax.device_get(pmapped(variables, _gather(batch, places[:, 0], real[:, 0]))))
        return (jax.tree.unflatten(tree, one) for one in zip(*(leaf[real[:, 0]] for leaf in leaves), strict=True))

    return score_step
