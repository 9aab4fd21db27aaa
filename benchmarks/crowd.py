"""Time the crowd models on synthetic crowds.

    python benchmarks/crowd.py [bundled] [published] [occlusion] [--json FILE]

bundled    the whole predict command on 1,000 and on 10,000 people at one density, beside the distance rule
published  GroupTransformer with stored features on 1,000 people, beside a matrix product that sets its floor
occlusion  its weights on planted occlusions. This one downloads ResNet-50, and times nothing
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

sys.path.insert(0, str(ROOT := Path(__file__).parents[1]))

from data_pipelines.synthetic_crowd import draw_frames, generate_crowd

FRAMES = 234
Figures = dict[str, float]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_predict(*options: object) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    start, command = time.perf_counter(), [sys.executable, "-m", "gadjax.predict", *map(str, options)]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def bundled(scratch: Path) -> Figures:
    figures = {}
    for name, presence in {"a_third": 1 / 3, "throughout": 1}.items():
        for people in (1000, 10_000):
            scene = generate_crowd(people, FRAMES, presence=presence)
            corner, size = scene.row_box[:, :2], scene.row_box[:, 2:] - scene.row_box[:, :2]
            rows = np.column_stack([scene.frames[scene.row_time], scene.row_person + 1, corner, size])
            np.savetxt(tracks := scratch / "tracks.txt", rows, "%d,%d,%.2f,%.2f,%.2f,%.2f")
            for model in ("bundled", "distance"):
                key = f"{model}_{people}_present_{name}"
                options = "--tracks", tracks, "--fps", scene.fps, "--model", model, "--out", scratch / key
                figures[f"{key}_seconds"], figures[f"{key}_gb"] = run_predict(*options)
    return figures


def published(scratch: Path) -> Figures:
    import jax

    from data_pipelines.crops import CropFeatures
    from gadjax.config import load_config
    from gadjax.crowd.rows import near_edges
    from gadjax.crowd.task import CrowdTask

    task, scene = CrowdTask(config := load_config("panda")), generate_crowd(1000, FRAMES)
    network, rng = task.build(seed=0), np.random.default_rng(0)
    assert network.occlusion is not None
    width = network.occlusion.g.in_features
    features = CropFeatures(scratch, "random", width, lambda crops: rng.random((len(crops), width), np.float32))
    features.of(scene := draw_frames(scene, scratch / "frames", 0)[0])

    # The floor counts two operations for each weight and present person, and nothing for attention or the edges.
    operations = 2 * len(scene.row_box) * sum(leaf.size for leaf in jax.tree.leaves(network) if leaf.ndim > 1)
    matrix, multiply = jax.numpy.ones((4096, 4096)), jax.jit(jax.numpy.matmul)
    products, runs = [], []
    for _ in range(4):
        products += [seconds_of(lambda: multiply(matrix, matrix).block_until_ready()) for _ in range(3)]
        runs.append(seconds_of(lambda: task.group_recording(network, scene, features)))
    rate = 2 * len(matrix) ** 3 / statistics.median(products)
    floor, seconds = operations / rate, statistics.median(runs[1:])
    return {
        "published_edges": len(near_edges(scene, 1, config.edges.distance, config.edges.overlap)),
        "published_tflop": operations / 1e12,
        "matrix_product_gflops": rate / 1e9,
        "published_floor_seconds": floor,
        "published_seconds": seconds,
        "published_over_floor": seconds / floor,
        "published_with_compiling_seconds": runs[0],
        "published_with_compiling_over_floor": runs[0] / floor,
    }


def occlusion(scratch: Path) -> Figures:
    from gadjax.config import load_config
    from gadjax.crowd.model import CrowdModel
    from gadjax.crowd.task import CrowdTask

    task = CrowdTask(config := load_config("panda"))
    crowd = generate_crowd(20, 30, presence=1, square_metres_each=40)
    scene, hidden = draw_frames(crowd, scratch / "frames", hidden_share=0.2)
    weights = CrowdModel(config, task, task.build(seed=0)).occlusion_weights(scene)
    return {
        "mean_weight_visible": float(weights[~hidden].mean()),
        "mean_weight_hidden": float(weights[hidden].mean()),
        "chance_that_a_hidden_weight_is_lower": float((weights[hidden, None] < weights[~hidden]).mean()),
    }


def main() -> None:
    jobs = {job.__name__: job for job in (bundled, published, occlusion)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=["bundled", "published"])
    parser.add_argument("--json", type=Path, help="write the figures here")
    options, figures = parser.parse_args(), {}
    if unknown := set(options.jobs) - set(jobs):
        parser.error(f"there is no job {unknown.pop()}")
    for name in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            figures |= (new := jobs[name](Path(scratch)))
        print("\n".join(f"{key:<48}{value:12,.2f}" for key, value in new.items()), flush=True)
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
