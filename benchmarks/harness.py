"""What the benchmarks share. Importing it lets them run from a checkout that is not installed."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

sys.path.insert(0, str(ROOT := Path(__file__).parents[1]))

Figures = dict[str, float]
Job = Callable[[Path], Figures]
"""A scratch folder -> what it measured."""


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_gadjax(*arguments: object) -> tuple[float, float]:
    """A whole command's seconds, and its peak memory in GB."""
    start, command = time.perf_counter(), [sys.executable, "-m", "gadjax", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def run_jobs(description: str, usual: Sequence[Job], optional: Sequence[Job] = ()) -> None:
    jobs = {job.__name__: job for job in (*usual, *optional)}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=[job.__name__ for job in usual])
    parser.add_argument("--json", type=Path, help="write the figures here")
    options, figures = parser.parse_args(), {}
    if unknown := set(options.jobs) - set(jobs):
        parser.error(f"there is no job {unknown.pop()}")
    for name in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            figures |= (new := jobs[name](Path(scratch)))
        print("\n".join(f"{key:<56}{value:12,.2f}" for key, value in new.items()), flush=True)
        if options.json:
            options.json.write_text(json.dumps(figures, indent=1) + "\n")
