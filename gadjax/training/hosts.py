"""Joining several processes, so that they train as one and end as one."""

import contextlib
import os
import secrets
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from data_pipelines.errors import InputError
from data_pipelines.terminal import console, printable
from gadjax.ops.dealing import AXIS, Peers
from gadjax.ops.processes import from_lead, gathered, is_lead, wait_for_all
from gadjax.training.cluster import Cluster
from gadjax.training.errors import DivergedError, Terminated, is_out_of_memory, out_of_memory_message

_SILENT_SECONDS = 30
"""After this long without a heartbeat, a process counts as dead and the others exit."""


@contextlib.contextmanager
def joined(cluster: Cluster) -> Iterator[bool]:
    """Yields whether this process is the lead. An exception in one process ends all."""
    gpus = cluster.own_gpus()
    try:
        jax.distributed.initialize(
            cluster.coordinator,
            cluster.processes,
            cluster.process,
            local_device_ids=gpus,
            cluster_detection_method="deactivate" if cluster.coordinator else None,
            coordinator_bind_address=cluster.coordinator if cluster.is_one_machine else None,
            heartbeat_timeout_seconds=_SILENT_SECONDS,
        )
    except ValueError as error:
        raise InputError(
            f"Can't join the other processes: {error} Pass --coordinator, --processes and --process."
        ) from None
    try:
        console.quiet = not is_lead()
        connect(Peers((tuple(range(jax.device_count())),)))
        yield is_lead()
    except Terminated:
        raise  # all have stopped at the same step
    except BaseException as error:
        # An ordinary exit would wait for the others, who may be dead or waiting for this one.
        os._exit(_report(error))


def _report(error: BaseException) -> int:
    """It prints the error, and returns the exit status."""
    is_mistake = isinstance(error, InputError | OSError)
    if isinstance(error, Exception) and is_out_of_memory(error):
        message = out_of_memory_message(error)
    elif is_mistake or isinstance(error, DivergedError | jax.errors.JaxRuntimeError):
        message = str(error)
    else:
        message = "Interrupted." if isinstance(error, KeyboardInterrupt) else "".join(traceback.format_exception(error))
    print(printable(f"error in process {jax.process_index()}: {message}"), file=sys.stderr, flush=True)
    return 2 if is_mistake else 1


def connect(peers: Peers) -> None:
    """On CPUs a group's first collective allows only 30 s for all to arrive, and compiling can take one longer."""
    printed = os.dup(1)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)  # Gloo announces each connection
    try:
        wait_for_all("joined")
        count = jax.pmap(peers.sum, AXIS, devices=jax.devices())
        jax.block_until_ready(count(np.ones(jax.local_device_count())))
    finally:
        os.dup2(printed, 1)
        os.close(printed)


def check_shared(workdir: Path, option: str = "--workdir", noun: str = "workdir") -> None:
    """Every process reads the checkpoints that the lead writes. A file under a new name shows whether it can."""
    mark = workdir / f".shared-{from_lead(secrets.token_hex)}"
    if is_lead():
        workdir.mkdir(parents=True, exist_ok=True)
        mark.touch()
    wait_for_all("mark written")
    blind = [str(process) for process, answer in enumerate(gathered(str(mark.exists()))) if answer != "True"]
    if is_lead():
        mark.unlink()
    if blind:
        wait_for_all("mark removed")
        raise InputError(
            f"Process {', '.join(blind)} doesn't see process 0's {noun}. Give all of them one {option} "
            "on a file system that they share, such as NFS or Lustre."
        )
