"""Orbax checkpoints: the two latest for resuming, and the two best on validation. A damaged one is passed over."""

import logging
import shutil
import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax import nnx

from data_pipelines.errors import InputError
from data_pipelines.terminal import console
from gadjax.exported import named_arrays
from gadjax.training.hosts import is_lead, wait_for_all
from gadjax.training.step import TrainState
from gadjax.training.workdir import Workdir

# Orbax warns about ordinary things, such as a metrics file that was never asked for.
logging.getLogger("absl").setLevel(logging.CRITICAL)

_CHECKSUM = "crc32"
_NO_SCORE = -np.inf


def _steps(folder: Path) -> list[int]:
    """Newest first. Orbax writes under another name, so these were all whole once."""
    return sorted((int(path.name) for path in folder.glob("*") if path.name.isdecimal()), reverse=True)


def _checksum(arrays: dict[str, Any]) -> np.ndarray:
    return np.array([zlib.crc32(arrays[name].tobytes()) for name in sorted(arrays)], np.uint32)


def _checkpointer() -> ocp.Checkpointer:
    return ocp.Checkpointer(ocp.CompositeCheckpointHandler())


def _save(folder: Path, step: int, items: dict[str, Any]) -> None:
    # Host arrays carry no sharding, so they restore on any number of devices.
    named = {name: named_arrays(jax.device_get(tree)) for name, tree in items.items()}
    saves = {name: ocp.args.StandardSave({**arrays, _CHECKSUM: _checksum(arrays)}) for name, arrays in named.items()}
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save((folder / str(step)).absolute(), ocp.args.Composite(**saves))
    except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
        _remove_unfinished(folder)
        raise InputError(
            f"Couldn't save step {step} in {folder}: {str(error)[:200]}\nThe earlier checkpoints are whole. If the "
            "disk is full, make room and run the same command again."
        ) from None
    for old in _steps(folder)[2:] if is_lead() else ():
        # Under a name that is no step's, so that half of it never counts as one.
        shutil.rmtree((folder / str(old)).rename(folder / f"{old}.old-tmp"))


def _remove_unfinished(folder: Path) -> None:
    for path in folder.glob("[0-9]*-tmp*") if is_lead() else ():
        shutil.rmtree(path, ignore_errors=True)


def _restore(path: Path, items: dict[str, Any]) -> dict[str, Any] | None:
    """None if it is damaged."""
    empty = {
        name: named_arrays(jax.tree.map(lambda x: np.empty(x.shape, x.dtype), tree)) for name, tree in items.items()
    }
    targets = {
        name: ocp.args.StandardRestore({**arrays, _CHECKSUM: np.empty(len(arrays), np.uint32)})
        for name, arrays in empty.items()
    }
    try:
        with _checkpointer() as checkpointer:
            saved = checkpointer.restore(path.absolute(), ocp.args.Composite(**targets))
        arrays = {name: {key: saved[name][key] for key in keys} for name, keys in empty.items()}
        if not all(np.array_equal(_checksum(arrays[name]), saved[name][_CHECKSUM]) for name in items):
            raise ValueError("its checksum is wrong")
    except Exception as error:  # a damaged file can raise nearly anything
        console.print(f"The checkpoint {path} can't be read, and is passed over: {str(error).splitlines()[0][:120]}")
        return None
    return {
        name: jax.tree.unflatten(jax.tree.structure(tree), [*arrays[name].values()]) for name, tree in items.items()
    }


def _newest_whole(folder: Path, items: dict[str, Any]) -> tuple[int, dict[str, Any]] | None:
    saved = ((step, _restore(folder / str(step), items)) for step in _steps(folder))
    return next(((step, trees) for step, trees in saved if trees is not None), None)


class Checkpoints:
    def __init__(self, workdir: Workdir) -> None:
        self._workdir, self._best_step, self._best_score = workdir, 0, _NO_SCORE
        self.step: int | None = None

    def resume(self, outline: TrainState) -> TrainState | None:
        """The latest whole state, if any was saved. What came after it is set aside, since those steps come again."""
        latest, best = self._workdir.latest, self._workdir.best
        newest = _newest_whole(latest, {"model": outline.variables, "optimiser": outline.optimiser})
        if newest is None and len(_steps(latest)) > 1:
            raise InputError(f"No checkpoint in {latest} can be read. To start again, choose another --workdir.")
        chosen = _newest_whole(best, {"model": outline.variables, "validation": {"score": np.zeros(())}})
        wait_for_all("checkpoints read")
        for folder, whole in ((latest, newest), (best, chosen)) if is_lead() else ():
            _remove_unfinished(folder)
            for step in _steps(folder):
                if whole is None or step > whole[0]:
                    shutil.rmtree(aside := folder / f"damaged-{step}", ignore_errors=True)
                    (folder / str(step)).rename(aside)
        wait_for_all("checkpoints tidied")
        self._best_step, self._best_score = (
            (chosen[0], float(chosen[1]["validation"]["score"])) if chosen else (0, _NO_SCORE)
        )
        if newest is None:
            return None
        self.step, saved = newest
        params, statistics = (nnx.filter_state(saved["model"], kind) for kind in (nnx.Param, nnx.BatchStat))
        return TrainState(np.int32(self.step), params, statistics, saved["optimiser"])

    def save(self, state: TrainState, validation_score: float | None) -> None:
        step = int(state.step)
        # A run that was killed between the two saves has its best one already.
        if validation_score is not None and validation_score >= self._best_score and step > self._best_step:
            _save(
                self._workdir.best,
                step,
                {"model": state.variables, "validation": {"score": np.array(validation_score)}},
            )
            self._best_step, self._best_score = step, validation_score
        _save(self._workdir.latest, step, {"model": state.variables, "optimiser": state.optimiser})
        self.step = step


def restore_network(workdir: Workdir, outline: nnx.Module) -> int:
    """Fill the network from the best checkpoint, or the latest where nothing was validated, and return its step."""
    for folder in (workdir.best, workdir.latest):
        if (saved := _newest_whole(folder, {"model": nnx.state(outline)})) is not None:
            nnx.update(outline, jax.device_put(saved[1]["model"]))
            return saved[0]
    raise InputError(f"{workdir.path} has no checkpoint that can be read. Train it first.")
