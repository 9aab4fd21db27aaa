"""The training loop."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import jax
import optax
from flax import nnx
from jax.experimental import multihost_utils

from data_pipelines.terminal import console, progress_bar
from gadjax.config.settings import Settings, TrainSettings
from gadjax.models.base import Objective
from gadjax.ops.processes import is_lead, wait_for_all
from gadjax.storage.workdir import Workdir
from gadjax.training.errors import DivergedError, Terminated
from gadjax.training.hooks import Hooks
from gadjax.training.hosts import connect
from gadjax.training.log import Log, LogEntry
from gadjax.training.optimiser import build_optimiser, learning_rate, scheduled_steps
from gadjax.training.prefetch import prefetched
from gadjax.training.resuming import Checkpoints, check_finite
from gadjax.training.rounds import Round
from gadjax.training.step import Losses, TrainState, TrainStep

type Validate[Net] = Callable[[Net], dict[str, float | None]]
"""The network -> its scores on the validation split."""


@dataclass(frozen=True)
class Trainee[Net: nnx.Module, MicroBatch]:
    outline: Net
    """The network with shapes in place of arrays, for a checkpoint to fill."""
    first_network: Callable[[], Net]
    """It is called only when there is no checkpoint."""
    objective: Callable[[Net], Objective[Net, MicroBatch]]
    validate: Validate[Net] | None


def train[Net: nnx.Module, MicroBatch](
    trainee: Trainee[Net, MicroBatch], settings: Settings, workdir: Workdir, hooks: Hooks
) -> None:
    """Train from the workdir's latest checkpoint, or from the start, and end with a checkpoint."""
    plan, graph, checkpoints = settings.train, nnx.graphdef(trainee.outline), Checkpoints(workdir)
    # The schedule needs the objective, and that the weights. The optimiser's state is the same under any schedule.
    unscheduled = build_optimiser(plan, optax.constant_schedule(0))
    state = checkpoints.resume(TrainState.start(trainee.outline, unscheduled))
    if state is None:
        state = TrainState.start(trainee.first_network(), unscheduled)
    objective = trainee.objective(nnx.merge(graph, state.variables))
    first, last = checkpoints.step or 0, plan.steps or scheduled_steps(plan, objective.epoch_size)
    if first >= last:
        console.print(f"{workdir.path} has already trained for {first} steps")
        return

    rate = learning_rate(plan, objective.epoch_size)
    train_step = TrainStep(graph, objective, build_optimiser(plan, rate), settings, jax.devices())
    if jax.process_count() > 1 and train_step.lanes.peers is not None:
        connect(train_step.lanes.peers)
    _announce(state, plan, first, last)
    with contextlib.ExitStack() as stack:
        next_batch = stack.enter_context(prefetched(map(train_step.dealt, objective.batches(range(first, last)))))
        log = stack.enter_context(Log(workdir, first)) if is_lead() else None
        is_asked_to_stop = stack.enter_context(hooks.stop_requests())
        stack.enter_context(checkpoints)
        trace = stack.enter_context(contextlib.ExitStack())
        bar, stretch = stack.enter_context(progress_bar()), _Stretch()
        progress = bar.add_task("Training", total=last, completed=first)
        for step in range(first + 1, last + 1):
            if plan.profile and step == max(plan.profile[0], first + 1) <= plan.profile[1]:
                jax.block_until_ready(state)
                trace.enter_context(jax.profiler.trace(workdir.tensorboard, create_perfetto_trace=True))
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                state, stretch.losses[step] = train_step(state, stretch.timed(next_batch))
            # Waiting for the step before keeps the devices busy, and stops batches from piling up in their queue.
            jax.block_until_ready(stretch.losses.get(step - 1))
            if plan.profile and step == plan.profile[1]:
                jax.block_until_ready(state)
                trace.close()
            checkpoints.raise_any_failure()
            bar.advance(progress)

            validate = trainee.validate if step == last or _ends_round(step, plan, objective.epoch_size) else None
            stops = _all_stop(step, is_asked_to_stop) and step < last
            saves = stops or validate is not None or step % plan.checkpoint_every == 0 or step == last
            if not (saves or step % plan.log_every == 0 or step == 1):
                continue
            entry: LogEntry = {"step": step, **stretch.summary(plan.batch_size, checkpoints)}
            entry |= {"learning_rate": float(rate(step - 1)), "epoch": step * plan.batch_size / objective.epoch_size}
            score, line = None, f"Step {step}: loss {entry['loss']:.3f}, {entry['clips_per_second']:.3g} clips a second"
            if validate is not None:
                check_finite(state, checkpoints.step)
                entry["validation"] = validate(nnx.merge(graph, state.variables))
                score = entry["validation"][plan.select_by] or 0.0
                line += f", validation {plan.select_by} {score:.2f}"
            if log is not None:
                log.write(entry)
            if saves:
                checkpoints.save(state, score)
            bar.update(progress, description=f"Loss {entry['loss']:.3f}")
            if validate is not None or not console.is_terminal:
                console.print(line)
            if log is not None:
                hooks.on_log(entry)
            if stops:
                break
            stretch = _Stretch()
    wait_for_all("checkpoint saved")
    if step < last:
        raise Terminated(step)


def _announce(state: TrainState, plan: TrainSettings, first: int, last: int) -> None:
    if first:
        console.print(f"Resuming from step {first}")
    devices = jax.device_count()
    console.print(
        f"Training {sum(leaf.size for leaf in jax.tree.leaves(state.params)):,} parameters up to step {last:,}, "
        f"on {devices} × {jax.devices()[0].device_kind}. The first step compiles."
    )
    if devices > plan.batch_size:
        # The usual rules of thumb: in proportion to the batch for SGD, and to its square root for Adam.
        growth = (devices / plan.batch_size) ** (1 if plan.optimiser == "sgd" else 0.5)
        console.print(
            f"A batch has {plan.batch_size} examples, so {devices - plan.batch_size} of the devices are idle. "
            f"--config.train.batch_size={devices} would use them all, with about "
            f"--config.train.learning_rate={plan.learning_rate * growth:.2g}. That is another run, with other results."
        )


def _ends_round(step: int, plan: TrainSettings, epoch_size: int) -> bool:
    """Whether this step's batch completes the epochs between two validations."""
    return step * plan.batch_size % (plan.validate_every_epochs * epoch_size) < plan.batch_size


def _all_stop(step: int, is_asked_to_stop: Callable[[], bool]) -> bool:
    """Of several processes, JAX catches a SIGTERM to any, and makes all agree on one step."""
    return (
        multihost_utils.reached_preemption_sync_point(step) if jax.distributed.is_initialized() else is_asked_to_stop()
    )


class _Stretch:
    """The steps since the last line of the log. Their losses stay on the devices until that line is written."""

    def __init__(self) -> None:
        self.losses: dict[int, Losses] = {}
        self._started, self._waited = time.perf_counter(), 0.0

    def timed[MicroBatch](self, next_batch: Callable[[], list[Round[MicroBatch]]]) -> list[Round[MicroBatch]]:
        asked = time.perf_counter()
        batch = next_batch()
        self._waited += time.perf_counter() - asked
        return batch

    def summary(self, batch_size: int, checkpoints: Checkpoints) -> dict[str, float]:
        """The last step's losses, and the speed. It raises if any step's were not finite."""
        by_step = jax.device_get(self.losses)
        for step, losses in by_step.items():
            for name in ("loss", "gradient_norm"):
                if not math.isfinite(losses[name]):
                    checkpoints.wait()
                    raise DivergedError(f"The {name.replace('_', ' ')} is", step, checkpoints.step)
        seconds = time.perf_counter() - self._started
        speed = {"clips_per_second": len(by_step) * batch_size / seconds, "input_share": self._waited / seconds}
        return {name: float(value) for name, value in by_step[max(by_step)].items()} | speed
