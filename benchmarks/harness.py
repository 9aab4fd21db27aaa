"""What the benchmarks share. Importing it lets them run from a checkout that is not installed."""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

sys.path.insert(0, str(ROOT := Path(__file__).resolve().parents[1]))

Figures = dict[str, float]
Job = Callable[[Path], Figures]
"""A scratch folder -> what it measured."""
_SECONDS_TO_EXIT = 10


class ProcessError(Exception):
    """The work of another process raised, crashed, or took too long."""


def set_up_process() -> None:
    """This does what the commands do before they import JAX, so that the same programs are timed."""
    from gadjax import cli

    cli.set_up_process()


def in_own_process[Result](work: Callable[..., Result], *arguments: object, limit: float | None = None) -> Result:
    """The process has ended, and so has freed its memory, when this returns. It gets `limit` seconds."""
    from gadjax.cli.process import ask_for_huge_pages

    ask_for_huge_pages()  # as the commands do, and the baselines gain from them too
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(sender, work, arguments))
    process.start()
    sender.close()  # or a crash would never close the pipe
    try:
        if not receiver.poll(limit):
            raise ProcessError(f"It was stopped after {limit:g} s.")
        answer = receiver.recv()
        process.join(_SECONDS_TO_EXIT)
    except EOFError:
        process.join(_SECONDS_TO_EXIT)
        raise ProcessError(f"Its process ended with status {process.exitcode}.") from None
    finally:
        process.kill()
        process.join()
    if isinstance(answer, ProcessError):
        raise answer
    return answer


def _answer(sender: Connection, work: Callable[..., object], arguments: Sequence[object]) -> None:
    try:
        set_up_process()
        sender.send(work(*arguments))
    except Exception:
        # As text, since the libraries' exceptions can't all be pickled.
        sender.send(ProcessError(traceback.format_exc()))


def peak_gb(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_gadjax(*arguments: object, python: str = sys.executable, checkout: str | Path = ROOT) -> tuple[float, float]:
    """A whole command's seconds, and its peak memory in GB."""
    start, command = time.perf_counter(), [python, "-m", "gadjax", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=checkout, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, peak_gb(usage)


def run_jobs(description: str, usual: Sequence[Job], optional: Sequence[Job] = ()) -> None:
    jobs = {job.__name__: job for job in (*usual, *optional)}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=[job.__name__ for job in usual])
    parser.add_argument("--json", type=Path, help="write the figures here")
    options, figures = parser.parse_args(), {}
    if unknown := set(options.jobs) - set(jobs):
        parser.error(f"there is no job {unknown.pop()}")
    set_up_process()
    for name in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            figures |= (new := jobs[name](Path(scratch)))
        print("\n".join(f"{key:<56}{value:12,.2f}" for key, value in new.items()), flush=True)
        if options.json:
            options.json.write_text(json.dumps(figures, indent=1) + "\n")
