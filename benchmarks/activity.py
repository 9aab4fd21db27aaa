"""Time gadjax's whole activity model against a ResNet-18 trunk alone in PyTorch and ONNX Runtime, in one run.

    pip install -e ".[benchmark]"
    python benchmarks/activity.py [--json FILE]
    python benchmarks/activity.py --crops         GroupTransformer's frozen ResNet-50 on 32 crops, against theirs
    python benchmarks/activity.py --all           the paper's size, three others and the crops
    python benchmarks/activity.py --dinov2 small  ProGraD's inference, against transformers' DINOv2 alone

Weights and inputs are random, so it needs no download and no TensorFlow. Each side runs in a process of its own, and
they take turns, so that neither gains from a quiet spell or suffers from the other's threads and memory. Each job
leads with the fastest peer. sides/with_torch.py says what PyTorch's sides are.
"""

import argparse
import json
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import Figures, in_own_process
from sides.jax_device import automatic_precision_here, jax_device
from sides.timing import time_side
from sides.workload import Platform, Workload

PEERS = {"cpu": ("bfloat16", "onnx", "tuned", "plain"), "gpu": ("compiled", "plain")}
OTHER_SIZES = {(3760, 480): 2, (853, 481): 3, (720, 480): 1}
"""Each has its number of frames."""


def workloads(options: argparse.Namespace, platform: Platform) -> Iterator[tuple[str, Workload]]:
    """Each has the name that its figures start with."""
    asked = tuple(options.size)
    shared = {"dinov2": options.dinov2 and f"dinov2_{options.dinov2}", "warm_up_calls": options.warm_up}
    sizes = {} if options.crops else {asked: options.frames} | (OTHER_SIZES if options.all else {})
    for size, frames in sizes.items():
        for name, job in {"inference": "score_clip", "training": "training"}.items():
            if options.only in (None, name):
                overrides = {"model.precision": options.precision}
                load = Workload(job, platform, size, frames, options.batch, options.batch, overrides, **shared)
                yield name if size == asked else f"{name}_{size[0]}x{size[1]}", load
    if options.crops or (options.all and options.only != "training" and not options.dinov2):
        load = Workload(
            "crops", platform, (64, 128), 32, overrides={"model.crop_precision": options.precision}, **shared
        )
        yield "inference" if options.crops else "inference_crops", load


def compare(job: str, load: Workload, peers: Sequence[str], repeats: int, turns: int) -> Figures:
    peers = [peer for peer in peers if (peer, load.job) != ("onnx", "training")]
    figures, seconds = {}, {side: [] for side in ("gadjax", *peers)}
    for side in list(seconds) * turns:
        timing = in_own_process(time_side, side, load, repeats)
        seconds[side] += timing.seconds_a_clip
        figures[f"{job}_{side}_gb"] = timing.host_gb
    medians = {side: statistics.median(times) for side, times in seconds.items()}
    ratios = {peer: medians[peer] / medians["gadjax"] for peer in sorted(peers, key=medians.get)}
    if ratios:
        fastest = next(iter(ratios))
        figures[f"{job}_vs_fastest"] = ratios[fastest]
        print(f"{job}: gadjax is {ratios[fastest]:.2f} times as fast as the fastest peer, {fastest}")
    for side in ("gadjax", *ratios):
        figures[f"{job}_{side}_seconds"] = medians[side]
        line = f"  {side:<9}{medians[side]:8.3f} s a clip {figures[f'{job}_{side}_gb']:5.1f} GB"
        print(f"{line} {ratios[side]:6.2f}×" if side in ratios else line, flush=True)
    return figures | {f"{job}_vs_{peer}": ratio for peer, ratio in ratios.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", type=Path, help="write the figures here")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--frames", type=int, default=5)
    parser.add_argument("--batch", type=int, default=2, help="clips in a training step")
    parser.add_argument("--repeats", type=int, default=3, help="timed calls in each turn")
    parser.add_argument("--warm-up", type=int, choices=(1, 2), default=2, help="calls before those")
    parser.add_argument("--turns", type=int, default=1)
    backbones = parser.add_mutually_exclusive_group()
    backbones.add_argument("--crops", action="store_true")
    backbones.add_argument("--dinov2", choices=("small", "base"))
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--only", choices=("training", "inference"))
    parser.add_argument("--precision", choices=("auto", "float32", "bfloat16"), default="auto", help="gadjax's")
    parser.add_argument("--peers", nargs="+", choices=sorted({*PEERS["cpu"], *PEERS["gpu"]}))
    options = parser.parse_args()
    if options.dinov2:
        if options.only == "training":
            parser.error("--dinov2 times only inference, since transformers' DINOv2 has no prompts to train")
        options.only = "inference"

    # The baselines run where JAX does, even if PyTorch alone sees a GPU.
    device, automatic, figures = in_own_process(jax_device), in_own_process(automatic_precision_here), {}
    print(f"On {device.name}, where auto is {automatic}", flush=True)
    # Without the instructions, PyTorch's bfloat16 is emulated, and far too slow to be the fastest.
    peers = options.peers or [peer for peer in PEERS[device.platform] if peer != "bfloat16" or automatic == "bfloat16"]
    for job, load in workloads(options, device.platform):
        figures |= compare(job, load, peers, options.repeats, options.turns)
        if options.json:
            options.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
