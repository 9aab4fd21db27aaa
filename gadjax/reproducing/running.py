"""Runs are made in this process, where they share imports and compiled programs, or else several at once.

Each holds a lock while it runs. So any number of commands may ask for the same run, in any order, and it is made once.
"""

import subprocess
import time
import traceback
from collections.abc import Callable, Mapping, Sequence

from filelock import FileLock, Timeout

from data_pipelines.errors import InputError
from data_pipelines.terminal import console
from gadjax.reproducing.runs import Run
from gadjax.storage.workdir import Workdir
from gadjax.training.errors import DivergedError, Terminated, is_out_of_memory, out_of_memory_message
from gadjax.training.hooks import Hooks

Failures = dict[str, Exception]
"""A run's name -> why it has no result."""
_POLL_SECONDS = 0.2


class RunError(RuntimeError):
    """Its message says all that a user needs, so it is shown without a traceback."""


def make_in_turn(runs: Sequence[Run], hooks: Hooks, blur: bool = False) -> Failures:
    """Those that another process is making are put off, and waited for at the end. A failure stops no other run."""
    failures: Failures = {}
    for may_wait in (False, True):
        for number, run in enumerate(runs, 1):
            if run.is_finished() or run.name in failures:
                continue
            if run.needs is not None and not run.needs.is_finished():
                if may_wait:
                    failures[run.name] = _lacking(run.needs)
                continue
            try:
                _make_once(run, f"Run {number} of {len(runs)}", may_wait, hooks, blur)
            except Terminated:
                raise
            except Exception as error:
                is_new = str(failure := _explained(error)) not in map(str, failures.values())
                failures[run.name] = failure
                console.print(f"It failed: {failure}" if is_new else "It failed for the same reason.")
    return failures


def _lacking(needed: Run) -> Exception:
    return RunError(f"It needs {needed.name}, which failed.")


def _explained(error: Exception) -> Exception:
    """The result has no traceback, whose frames would keep the failed run's arrays in memory."""
    if isinstance(error, InputError | OSError):
        return InputError(str(error))
    if is_out_of_memory(error):
        return RunError(out_of_memory_message(error))
    if not isinstance(error, DivergedError):
        traceback.print_exception(error)
    return RunError(str(error) or type(error).__name__)


def _make_once(run: Run, place: str, may_wait: bool, hooks: Hooks, blur: bool) -> None:
    lock = FileLock(run.home / "runs" / ".locks" / run.name.replace("/", "-"))
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        if not may_wait:
            return
        console.print(f"Waiting for another process, which is making {run.name}")
        held = lock.acquire()
    with held:
        if not run.is_finished():
            console.print(f"{place}: {'scoring' if run.scored_with else 'training'} {run.name}")
            _make(run, hooks, blur)


def _make(run: Run, hooks: Hooks, blur: bool) -> None:
    from gadjax.experiment import evaluate_trained, run_experiment
    from gadjax.models.loading import load_trained

    if run.scored_with:
        assert run.needs is not None
        evaluate_trained(load_trained(run.needs.folder), None, run.scored_with, run.folder, blur=blur, timed=True)
    else:
        run_experiment(run.settings, Workdir(run.folder), hooks, blur=blur, timed=True)


def make_side_by_side(
    runs: Sequence[Run], jobs: int, command_of: Callable[[Run], list[str]], environment: Mapping[str, str]
) -> Failures:
    """Each gets a process of its own, whose messages go to `logs/`, and whose errors to this one's stderr."""
    waiting = [run for run in runs if not run.is_finished()]
    running: dict[Run, subprocess.Popen[bytes]] = {}
    failures: Failures = {}
    try:
        while waiting or running:
            for run, process in list(running.items()):
                if (status := process.poll()) is not None:
                    del running[run]
                    if not run.is_finished():
                        failures[run.name] = RunError(f"Its process ended with status {status}.")
            for run in list(waiting):
                if run.needs is not None and run.needs.name in failures:
                    failures[run.name] = _lacking(run.needs)
                    waiting.remove(run)
                elif len(running) < jobs and (run.needs is None or run.needs.is_finished()):
                    running[run] = _started(run, command_of(run), environment)
                    waiting.remove(run)
            time.sleep(_POLL_SECONDS)
    finally:
        for process in running.values():
            process.terminate()  # it saves its step first
        for process in running.values():
            process.wait()
    return failures


def _started(run: Run, command: Sequence[str], environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    log = run.home / "logs" / f"{run.name.replace('/', '-')}.txt"
    log.parent.mkdir(parents=True, exist_ok=True)
    console.print(f"Starting {run.name}, whose messages go to {log}")
    with log.open("ab") as file:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, env=environment)
