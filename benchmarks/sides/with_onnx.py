"""ONNX Runtime runs only the backbone, in float32 with all its optimisations. It has no training side."""

import io
import warnings

import numpy as np
import onnxruntime
import torch

from sides.torch_resnet import trunk_for
from sides.workload import Device, Side, Workload


def onnx_side(load: Workload) -> Side:
    frames = np.ascontiguousarray(load.random_frames()[0].transpose(0, 3, 1, 2) / 255, np.float32)
    parts = np.split(frames, range(load.frames_at_once, len(frames), load.frames_at_once))
    model, example = io.BytesIO(), torch.from_numpy(parts[0])
    with warnings.catch_warnings(action="ignore"):  # the newer exporter needs one more package
        torch.onnx.export(trunk_for(load).eval(), (example,), model, input_names=["frames"], dynamo=False)
    options = onnxruntime.SessionOptions()
    # Left alone, it starts a thread for each of the machine's cores, even those that this process may not use.
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model.getvalue(), options, ["CPUExecutionProvider"])

    def work() -> None:
        for part in parts:
            session.run(None, {"frames": part})

    return Side(Device("cpu", "cpu", f"onnxruntime {onnxruntime.__version__}"), work)
