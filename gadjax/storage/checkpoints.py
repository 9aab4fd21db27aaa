"""A folder of Orbax checkpoints, of which the newest two are kept. A damaged one is passed over."""

import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax import nnx
from jaxtyping import PyTree

from data_pipelines.errors import InputError
from data_pipelines.terminal import console
from gadjax.ops.arrays import Tensor
from gadjax.storage.arrays import has_weights, named_arrays, with_arrays
from gadjax.storage.workdir import Workdir

_CHECKSUM = "crc32"
_KEPT = 2

Items = dict[str, PyTree[Tensor]]
"""The parts of a checkpoint, such as the model and the optimiser."""


def saved_steps(folder: Path) -> list[int]:
    """Newest first. Orbax writes under another name, so these were all whole once."""
    return sorted((int(path.name) for path in folder.glob("*") if path.name.isdecimal()), reverse=True)


def _checksum(arrays: Mapping[str, Tensor]) -> np.ndarray:
    return np.array([zlib.crc32(np.ascontiguousarray(arrays[name]).data) for name in sorted(arrays)], np.uint32)


def _checkpointer() -> ocp.Checkpointer:
    return ocp.Checkpointer(ocp.CompositeCheckpointHandler())


def save_checkpoint(folder: Path, step: int, items: Items) -> None:
    """The lead calls it alone, since every process holds the whole state. Another thread may do so while they train."""
    # Host arrays carry no sharding, so they restore on any number of devices.
    named = {name: named_arrays(jax.device_get(tree)) for name, tree in items.items()}
    saves = {name: ocp.args.StandardSave({**arrays, _CHECKSUM: _checksum(arrays)}) for name, arrays in named.items()}
    alone = ocp.options.MultiprocessingOptions(active_processes={0}, barrier_sync_key_prefix="lead")
    options = ocp.CheckpointManagerOptions(
        max_to_keep=_KEPT, create=False, enable_async_checkpointing=False, multiprocessing_options=alone
    )
    handlers = {name: ocp.StandardCheckpointHandler(multiprocessing_options=alone) for name in items}
    try:
        folder.mkdir(exist_ok=True)
        with ocp.CheckpointManager(folder.absolute(), options=options, item_handlers=handlers) as manager:
            manager.save(step, args=ocp.args.Composite(**saves), force=True)
    except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
        remove_unfinished(folder)
        raise InputError(
            f"Couldn't save step {step} in {folder}: {str(error)[:200]}\nThe earlier checkpoints are whole. If the "
            "disk is full, make room and run the same command again."
        ) from None


def remove_unfinished(folder: Path) -> None:
    for path in folder.glob("[0-9]*-tmp*"):
        shutil.rmtree(path, ignore_errors=True)


def _restore(path: Path, items: Items) -> Items | None:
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
    return {name: with_arrays(tree, arrays[name]) for name, tree in items.items()}


def newest_whole(folder: Path, items: Items) -> tuple[int, Items] | None:
    saved = ((step, _restore(folder / str(step), items)) for step in saved_steps(folder))
    return next(((step, trees) for step, trees in saved if trees is not None), None)


def restore_network(workdir: Workdir, outline: nnx.Module) -> int:
    """Fill the network from the best checkpoint, or the latest where nothing was validated, and return its step."""
    if not has_weights(outline):
        return 0
    for folder in (workdir.best, workdir.latest):
        if (saved := newest_whole(folder, {"model": nnx.state(outline)})) is not None:
            nnx.update(outline, jax.device_put(saved[1]["model"]))
            return saved[0]
    raise InputError(f"{workdir.path} has no checkpoint that can be read. Train it first.")
