"""PyTorch's sides run only the backbone.

plain     eager float32 NCHW with all frames at once, as the released program runs
tuned     for a CPU: channels-last and a fused Adam. Inference folds BatchNorm in, and takes a frame at a time
bfloat16  the same under autocast. Inference has its weights rounded beforehand
compiled  the best on a GPU: channels-last, bfloat16 and torch.compile
"""

from collections.abc import Callable
from pathlib import Path

import torch

from sides.torch_resnet import fold_batch_norms, trunk_for
from sides.workload import Device, Side, Workload


def torch_side(name: str, load: Workload) -> Side:
    on_gpu, training, compiled = load.platform == "gpu", load.job == "training", name == "compiled"
    device, layout = "cuda" if on_gpu else "cpu", torch.contiguous_format if name == "plain" else torch.channels_last
    trunk, for_cpu = trunk_for(load).train(training), name in ("tuned", "bfloat16")
    dtype = torch.bfloat16 if name == "bfloat16" and not training else torch.float32
    if for_cpu and not training:
        fold_batch_norms(trunk)
    trunk.to(device, dtype, memory_format=layout)
    fused, autocasts = for_cpu or (compiled and on_gpu), compiled or (name == "bfloat16" and training)
    optimiser = torch.optim.Adam(trunk.parameters(), 1e-4, weight_decay=1e-4, fused=fused or None)
    torch.backends.cudnn.benchmark = compiled  # XLA tries out its convolutions too
    # On a CPU this side is only rehearsed, so it is traced and spares the minutes of compiling C++.
    forward = torch.compile(trunk, backend="inductor" if on_gpu else "aot_eager") if compiled else trunk

    frames = torch.from_numpy(load.random_frames()).flatten(0, 1).to(device)
    frames = (frames.permute(0, 3, 1, 2) / 255).to(dtype).contiguous(memory_format=layout)
    parts = frames.split(load.frames_at_once if for_cpu else load.micro_batch * load.frames)

    def work() -> None:
        if training:
            optimiser.zero_grad()
        for part in parts:
            with torch.set_grad_enabled(training), torch.autocast(device, torch.bfloat16, enabled=autocasts):
                maps = forward(part)
            if training:
                maps.float().square().mean().backward()
        if training:
            optimiser.step()
        if on_gpu:
            torch.cuda.synchronize()

    platform, kind = ("gpu", torch.cuda.get_device_name(frames.device)) if frames.is_cuda else ("cpu", "cpu")
    return Side(Device(platform, kind, f"torch {torch.__version__}"), work, _profile)


def _profile(work: Callable[[], object], file: Path) -> None:
    with torch.profiler.profile() as profile:
        work()
    profile.export_chrome_trace(str(file))
