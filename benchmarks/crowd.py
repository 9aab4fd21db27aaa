"""Time the crowd models on synthetic crowds.

    python benchmarks/crowd.py [bundled] [published] [occlusion] [--json FILE]

bundled    the whole predict command on 1,000 and on 10,000 people at one density, beside the distance rule
published  GroupTransformer with stored features on 1,000 people, beside a matrix product that sets its floor
occlusion  its weights on planted occlusions. This one downloads ResNet-50, and times nothing
"""

import dataclasses
import statistics
from pathlib import Path

import numpy as np
from harness import Figures, run_gadjax, run_jobs, seconds_of
from untrained_models import untrained

from data_pipelines.formats.tracks import write_tracks
from data_pipelines.synthetic.crowd import draw_frames, generate_crowd

FRAMES = 234


def bundled(scratch: Path) -> Figures:
    figures = {}
    for name, presence in {"a_third": 1 / 3, "throughout": 1}.items():
        for people in (1000, 10_000):
            scene = generate_crowd(people, FRAMES, presence=presence)
            write_tracks(tracks := scratch / "tracks.txt", dataclasses.replace(scene, row_box=scene.row_box.round(2)))
            for model in ("bundled", "distance"):
                key = f"{model}_{people}_present_{name}"
                options = "--tracks", tracks, "--fps", scene.fps, "--model", model, "--out", scratch / key
                figures[f"{key}_seconds"], figures[f"{key}_gb"] = run_gadjax("predict", *options)
    return figures


def published(scratch: Path) -> Figures:
    import jax

    from data_pipelines.feeding.crop_features import CropFeatures
    from gadjax.models.group_transformer.rows import near_edges

    model, scene, rng = untrained("panda"), generate_crowd(1000, FRAMES), np.random.default_rng(0)
    config, network = model.config, model.network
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
        runs.append(seconds_of(lambda: model.predict_clips([scene], features, whole_recording=True)))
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
    crowd = generate_crowd(20, 30, presence=1, square_metres_each=40)
    scene, hidden = draw_frames(crowd, scratch / "frames", hidden_share=0.2)
    weights = untrained("panda").occlusion_weights(scene)
    return {
        "mean_weight_visible": float(weights[~hidden].mean()),
        "mean_weight_hidden": float(weights[hidden].mean()),
        "chance_that_a_hidden_weight_is_lower": float((weights[hidden, None] < weights[~hidden]).mean()),
    }


if __name__ == "__main__":
    run_jobs(__doc__, [bundled, published], optional=[occlusion])
