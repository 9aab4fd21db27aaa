"""A plan in a few lines, for the terminal."""

import datetime
from collections.abc import Iterator

import numpy as np

from gadjax.planning.memory import usable_bytes
from gadjax.planning.planner import Plan


def summary_lines(plan: Plan) -> Iterator[str]:
    counts, train = plan.counts, plan.settings.train
    yield (
        f"{'It fits' if plan.fits else 'It does not fit'}: each device needs {_rounded(plan.footprint.peak / 1e9)} GB "
        f"of the {usable_bytes(plan.card) / 1e9:.1f} GB that JAX takes, with a micro-batch of {train.examples_at_once}."
    )
    if plan.largest_micro_batch is None:
        yield "Estimate: no micro-batch fits."
    else:
        yield (
            f"Estimate: the largest micro-batch that fits is {plan.largest_micro_batch}, of a batch of "
            f"{train.batch_size}. A device could take {plan.most_examples:,} examples at once."
        )
    yield (
        f"The compiler's counts for a step, on each device: {_rounded(counts.bytes_moved / 1e9)} GB moved, "
        f"{counts.kernels:,} kernels, {counts.collectives} collectives."
    )
    yield from _bounds(plan)
    if (timing := plan.timing) is not None:
        yield f"Timed on {timing.devices} × {timing.device}: a step takes {_rounded(1000 * timing.step_seconds)} ms."
    yield from plan.notes


def _bounds(plan: Plan) -> Iterator[str]:
    if plan.least_step_seconds is None:
        return
    yield f"Lower bound, not a timing: a step takes at least {_rounded(1000 * plan.least_step_seconds)} ms."
    if plan.least_run_seconds is None:
        yield "For a bound on the whole run, pass --epoch-size."
    else:
        duration = datetime.timedelta(seconds=int(plan.least_run_seconds))
        yield f"Lower bound, not a timing: the run's {plan.steps:,} steps take at least {duration}."


def _rounded(number: float) -> str:
    """It has three significant digits, and no exponent."""
    return np.format_float_positional(number, precision=3, fractional=False, trim="-")
