"""This times one side. Call it in a process of its own, so that no side has another's threads or memory."""

import resource
import traceback
from pathlib import Path
from typing import NamedTuple

from harness import peak_gb, seconds_of

from sides.workload import Device, Side, Workload


class Timing(NamedTuple):
    device: Device
    seconds_a_clip: list[float]
    """There is one for each call after warming up."""
    host_gb: float
    profile_error: str | None


def time_side(name: str, load: Workload, repeats: int, profile: Path | None = None) -> Timing:
    """`name` is gadjax, onnx, or one of PyTorch's sides. The profile is of one more call, which is not timed."""
    side = _side(name, load)
    seconds = [seconds_of(side.work) / load.clips for _ in range(load.warm_up_calls + repeats)]
    host_gb, profile_error = peak_gb(resource.getrusage(resource.RUSAGE_SELF)), None
    if profile and side.profile:
        try:
            side.profile(side.work, profile)
        except Exception:  # some machines allow no profiler, and their timings are still wanted
            profile_error = traceback.format_exc()
    return Timing(side.device, seconds[load.warm_up_calls :], host_gb, profile_error)


def _side(name: str, load: Workload) -> Side:
    if name == "gadjax":
        from sides.with_gadjax import gadjax_side

        return gadjax_side(load)
    if name == "onnx":
        from sides.with_onnx import onnx_side

        return onnx_side(load)
    from sides.with_torch import torch_side

    return torch_side(name, load)
