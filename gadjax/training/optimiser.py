"""The optimisers and their schedule."""

import jax.numpy as jnp
import optax
from jaxtyping import Array
from ml_collections import ConfigDict


def scheduled_steps(train: ConfigDict, epoch_size: int) -> int:
    return -(-train.epochs * epoch_size // train.batch_size)


def learning_rate(train: ConfigDict, epoch_size: int) -> optax.Schedule:
    """Changes once an epoch: up to the peak in the last warm-up epoch, then down again in the last of all.

    It is also divided by five at each of `train.rate_drops`.
    """
    peak, low = train.learning_rate, train.learning_rate * train.lowest_rate_share
    peak_epoch = max(min(train.warmup_epochs, train.epochs) - 1, 0)
    rising = optax.linear_schedule(low, peak, peak_epoch)
    falling = optax.linear_schedule(peak, low, train.epochs - 1 - peak_epoch)
    triangle = optax.join_schedules([rising, falling], [peak_epoch])
    drops = optax.piecewise_constant_schedule(1, {int(epoch): 1 / 5 for epoch in train.rate_drops})

    def by_epoch(epoch: Array) -> Array:
        return triangle(epoch) * drops(epoch)

    return lambda step: by_epoch(jnp.asarray(step) * train.batch_size // epoch_size)


def build_optimiser(train: ConfigDict, epoch_size: int) -> optax.GradientTransformation:
    """`adam` and `sgd` add the weight decay to the gradient, as the papers do. `adamw` keeps it apart, and clips."""
    rate = learning_rate(train, epoch_size)
    if train.optimiser == "adamw":
        return optax.chain(optax.clip_by_global_norm(1), optax.adamw(rate, weight_decay=train.weight_decay))
    descent = optax.adam(rate) if train.optimiser == "adam" else optax.sgd(rate)
    return optax.chain(optax.add_decayed_weights(train.weight_decay), descent)
