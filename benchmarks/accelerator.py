"""Check gadjax on a machine with a GPU, and time it beside PyTorch. It needs no TensorFlow and no network.

    python benchmarks/accelerator.py [--out DIR] [--only PART ...]
    python benchmarks/accelerator.py --small      a rehearsal on the CPU, which says nothing of speed

activity_float32, activity_bfloat16, group_transformer, detector   the oracles, each error beside its tolerance
learning             a short training with pixels, which must learn
matchers             SciPy's and the device's, which must agree
training, inference  the paper's size beside plain PyTorch and torch.compile, with a profile of each side

The status is 1 if a part fails, and 2 if none could start. A missed speed target is reported, and is no failure.
"""

import argparse
import os
import shlex
import sys
from pathlib import Path

from checks.requirements import missing_packages
from checks.table import CHECKS
from harness import ProcessError, in_own_process

TIMED = ("training", "inference")


def run(parts: list[str], small: bool, out: Path) -> int:
    # These need packages that may be missing, which must be said before any import fails.
    from checks.record import Record
    from checks.running import run_checks, time_job
    from sides.jax_device import jax_device

    if small:
        os.environ["JAX_PLATFORMS"] = "cpu"
    # Or the first of the checks that run side by side would take most of the GPU's memory.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    try:
        device = in_own_process(jax_device)
    except ProcessError as error:
        return refuse(f"JAX doesn't start.\n{error}")
    if not small and device.platform != "gpu":
        return refuse(f"JAX finds no GPU, only a {device.platform.upper()}. --small rehearses this on the CPU.")
    print(
        "This is a rehearsal on the CPU. Its times say nothing of speed." if small else f"This runs on {device.name}."
    )

    out.mkdir(parents=True, exist_ok=True)
    record = Record(file := out / "accelerator.json", device, small, parts)
    run_checks([part for part in parts if part in CHECKS], device.platform, record)
    for job in (part for part in parts if part in TIMED):
        time_job(job, small, out, record)
    record.save(finished=True)
    verdict = f"These FAILED: {', '.join(record.failed)}" if record.failed else "Every part passed"
    print(f"\n{verdict}, on {device.name}. The figures are in {file}.")
    return 1 if record.failed else 0


def refuse(reason: str) -> int:
    print(f"error: {reason}", file=sys.stderr)
    return 2


def main() -> int:
    parts = [*CHECKS, *TIMED]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--out", type=Path, default=Path("runs/accelerator"), metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, metavar="PART")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    if missing := missing_packages():
        return refuse(f"This machine lacks packages. Install them with: pip install {shlex.join(missing)}")
    sys.stdout.reconfigure(line_buffering=True)  # a run that is cut off must have shown what it found
    return run([part for part in parts if part in options.only], options.small, options.out)


if __name__ == "__main__":
    sys.exit(main())
