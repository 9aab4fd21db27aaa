"""Orbax checkpoints: the two latest for resuming, and the best on validation."""

import logging
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax import nnx

from data_pipelines.errors import InputError
from gadjax.exported import named_arrays
from gadjax.training.step import TrainState
from gadjax.training.workdir import Workdir

# Orbax warns about ordinary things, such as a metrics file that was never asked for.
logging.getLogger("absl").setLevel(logging.ERROR)


def _manager(folder: Path, **options: Any) -> ocp.CheckpointManager:
    return ocp.CheckpointManager(
        folder.absolute(), options=ocp.CheckpointManagerOptions(enable_async_checkpointing=False, **options)
    )


def _save(manager: ocp.CheckpointManager, step: int, items: dict[str, Any], **options: Any) -> None:
    # Host arrays carry no sharding, so they restore on any number of devices.
    saves = {name: ocp.args.StandardSave(named_arrays(jax.device_get(tree))) for name, tree in items.items()}
    manager.save(step, args=ocp.args.Composite(**saves), **options)


def _restore(manager: ocp.CheckpointManager, step: int, items: dict[str, Any]) -> dict[str, Any]:
    empty = jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), items)
    targets = {name: ocp.args.StandardRestore(named_arrays(tree)) for name, tree in empty.items()}
    try:
        saved = manager.restore(step, args=ocp.args.Composite(**targets))
    except Exception as error:  # a damaged file can raise nearly anything
        raise InputError(
            f"The checkpoint {manager.directory / str(step)} can't be read ({str(error)[:200]}). "
            "Move it away to go on from the one before."
        ) from None
    return {
        name: jax.tree.unflatten(jax.tree.structure(tree), [saved[name][key] for key in named_arrays(tree)])
        for name, tree in items.items()
    }


class Checkpoints:
    def __init__(self, workdir: Workdir) -> None:
        self._latest = _manager(workdir.latest, max_to_keep=2, cleanup_tmp_directories=True)
        self._best = _manager(workdir.best, max_to_keep=1, cleanup_tmp_directories=True, best_fn=_score)

    @property
    def step(self) -> int | None:
        return self._latest.latest_step()

    def restore(self, outline: TrainState) -> TrainState:
        assert self.step is not None
        saved = _restore(self._latest, self.step, {"model": outline.variables, "optimiser": outline.optimiser})
        params, statistics = (nnx.filter_state(saved["model"], kind) for kind in (nnx.Param, nnx.BatchStat))
        return TrainState(np.int32(self.step), params, statistics, saved["optimiser"])

    def save(self, state: TrainState, validation_score: float | None) -> None:
        step, best = int(state.step), self._best.best_step()
        if validation_score is not None and (best is None or validation_score >= _score(self._best.metrics(best))):
            _save(self._best, step, {"model": state.variables}, metrics={"score": validation_score})
        _save(self._latest, step, {"model": state.variables, "optimiser": state.optimiser})


def _score(metrics: Any) -> float:
    return metrics["score"]


def restore_network(workdir: Workdir, outline: nnx.Module) -> int:
    """Fill the network from the best checkpoint, or the latest where nothing was validated, and return its step."""
    for folder in filter(Path.is_dir, (workdir.best, workdir.latest)):
        manager = _manager(folder, read_only=True, create=False)
        if (step := manager.latest_step()) is not None:
            nnx.update(outline, jax.device_put(_restore(manager, step, {"model": nnx.state(outline)})["model"]))
            return step
    raise InputError(f"{workdir.path} has no checkpoint yet. Train it first.")
