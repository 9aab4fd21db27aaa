"""The training loop."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from flax import nnx
from ml_collections import ConfigDict

from data_pipelines.scene import Scene
from data_pipelines.terminal import console, progress_bar
from gadjax.errors import DivergedError, Terminated
from gadjax.training.checkpoints import Checkpoints
from gadjax.training.hosts import is_lead, termination
from gadjax.training.log import Log
from gadjax.training.optimiser import build_optimiser, learning_rate, scheduled_steps
from gadjax.training.step import TrainState, make_train_step
from gadjax.training.task import Task
from gadjax.training.workdir import Workdir

Validate = Callable[[Any], dict[str, float | None]]
"""The network's variables -> its scores on the validation split."""


def train(
    task: Task,
    first_network: Callable[[], nnx.Module],
    clips: Sequence[Scene],
    records: Any,
    validate: Validate | None,
    settings: ConfigDict,
    seed: int,
    workdir: Workdir,
) -> None:
    """Train from the workdir's latest checkpoint, or from the start, and end with a checkpoint."""
    epoch_size = task.epoch_size(clips)
    optimiser, rate = build_optimiser(settings, epoch_size), learning_rate(settings, epoch_size)
    checkpoints = Checkpoints(workdir)
    state = checkpoints.resume(TrainState.start(task.outline(), optimiser))
    first, last = checkpoints.step or 0, settings.steps or scheduled_steps(settings, epoch_size)
    if first >= last:
        console.print(f"{workdir.path} has already trained for {first} steps")
        return
    if state is None:
        state = TrainState.start(first_network(), optimiser)
    else:
        console.print(f"Resuming from step {first}")
    devices = jax.devices()
    console.print(
        f"Training {sum(leaf.size for leaf in jax.tree.leaves(state.params)):,} parameters up to step {last:,}, "
        f"on {len(devices)} × {devices[0].device_kind}. The first step compiles."
    )

    train_step = make_train_step(task, optimiser, seed, devices)
    batches = task.training_batches(clips, task.prepare(state.variables, clips, records), range(first, last))
    clips_between_validations = settings.validate_every_epochs * epoch_size
    unread: dict[int, dict[str, jax.Array]] = {}
    waited = 0.0
    log = Log(workdir, first) if is_lead() else None
    with log or contextlib.nullcontext(), progress_bar() as bar, termination() as must_stop:
        progress, started = bar.add_task("Training", total=last, completed=first), time.perf_counter()
        for step in range(first + 1, last + 1):
            asked = time.perf_counter()
            batch = next(batches)
            waited += time.perf_counter() - asked
            state, unread[step] = train_step(state, batch)
            # Waiting for the step before keeps the devices busy, and stops batches from piling up in their queue.
            jax.block_until_ready(unread.get(step - 1))
            bar.advance(progress)

            ends_round = step * settings.batch_size % clips_between_validations < settings.batch_size
            validates = validate is not None and (ends_round or step == last)
            stops = must_stop(step) and step < last
            saves = stops or validates or step % settings.checkpoint_every == 0 or step == last
            if not (saves or step % settings.log_every == 0 or step == 1):
                continue
            entry: dict[str, Any] = _last_if_finite(jax.device_get(unread), checkpoints)
            seconds = time.perf_counter() - started
            entry |= {"clips_per_second": len(unread) * settings.batch_size / seconds, "input_share": waited / seconds}
            entry |= {"learning_rate": float(rate(step - 1)), "epoch": step * settings.batch_size / epoch_size}
            if saves and not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(state))):
                raise DivergedError("The weights are", step, checkpoints.step)
            score, line = None, f"Step {step}: loss {entry['loss']:.3f}, {entry['clips_per_second']:.3g} clips a second"
            if validates and validate is not None:
                entry["validation"] = validate(state.variables)
                score = entry["validation"][settings.select_by] or 0.0
                line += f", validation {settings.select_by} {score:.2f}"
            if log is not None:
                log.write(step, entry)
            if saves:
                checkpoints.save(state, score)
            bar.update(progress, description=f"Loss {entry['loss']:.3f}")
            if validates or not console.is_terminal:
                console.print(line)
            if stops:
                raise Terminated(step)
            unread, started, waited = {}, time.perf_counter(), 0.0


def _last_if_finite(results: dict[int, dict[str, np.ndarray]], checkpoints: Checkpoints) -> dict[str, float]:
    for step, values in results.items():
        for name in ("loss", "gradient_norm"):
            if not math.isfinite(values[name]):
                raise DivergedError(f"The {name.replace('_', ' ')} is", step, checkpoints.step)
    return {name: float(value) for name, value in results[max(results)].items()}
