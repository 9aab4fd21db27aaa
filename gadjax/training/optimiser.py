"""The paper's optimiser and schedule."""

import jax.numpy as jnp
import optax
from ml_collections import ConfigDict


def scheduled_steps(train: ConfigDict, clips: int) -> int:
    return -(-train.epochs * clips // train.batch_size)


def learning_rate(train: ConfigDict, clips: int) -> optax.Schedule:
    """Changes once an epoch: up to the peak in the last warm-up epoch, then down again in the last of all."""
    peak, low = train.learning_rate, train.learning_rate * train.lowest_rate_share
    peak_epoch = max(min(train.warmup_epochs, train.epochs) - 1, 0)
    rising = optax.linear_schedule(low, peak, peak_epoch)
    falling = optax.linear_schedule(peak, low, train.epochs - 1 - peak_epoch)
    by_epoch = optax.join_schedules([rising, falling], [peak_epoch])
    return lambda step: by_epoch(jnp.asarray(step) * train.batch_size // clips)


def build_optimiser(train: ConfigDict, clips: int) -> optax.GradientTransformation:
    """Adam, with the weight decay added to the gradient: L2, not AdamW."""
    return optax.chain(optax.add_decayed_weights(train.weight_decay), optax.adam(learning_rate(train, clips)))
