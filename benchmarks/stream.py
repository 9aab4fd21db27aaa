"""Time a live stream of 50 synthetic people, and measure how soon it reports that someone has joined or left.

    python benchmarks/stream.py [frames] [changes] [--json FILE]

frames   the time of `update`, at 25 and at 5 frames a second, after the first 20 s have filled its memory
changes  someone walks up to a standing pair at 0.8 to 1.4 m/s, stays for 20 s, and walks off. The delays count from
         when they stop and from when they set off, with and without facing, on the ground and in boxes
"""

import dataclasses
import itertools
import time
from pathlib import Path

import numpy as np
from harness import Figures, run_jobs
from over_time import live_groups

import gadjax
from data_pipelines.scene import BODY_METRES, Scene
from data_pipelines.synthetic.crowd import generate_crowd

FPS, PEOPLE, SECONDS, WARM_UP_SECONDS = 25, 50, 120, 20
ARRIVAL_SECONDS, DEPARTURE_SECONDS, VISITS = 15, 35, 12


def frames(scratch: Path) -> Figures:
    figures = {}
    for fps, model in itertools.product((FPS, 5), ("bundled", "distance")):
        crowd = generate_crowd(PEOPLE, fps * SECONDS, fps=fps, presence=1, square_metres_each=4)
        clock = [time.perf_counter() for _ in live_groups(gadjax.load(model), crowd)]
        milliseconds = 1000 * np.diff(clock)[fps * WARM_UP_SECONDS :]
        for name, value in {"mean": milliseconds.mean(), "slowest_in_100": np.quantile(milliseconds, 0.99)}.items():
            figures[f"{model}_{fps}_fps_{name}_ms"] = float(value)
    return figures


def visit(rng: np.random.Generator) -> Scene:
    seconds = np.arange(FPS * (DEPARTURE_SECONDS + ARRIVAL_SECONDS)) / FPS
    ring = np.exp(2j * np.pi * (rng.random() + np.arange(3) / 3))
    away = rng.uniform(0.8, 1.4) * (
        np.maximum(ARRIVAL_SECONDS - seconds, 0) + np.maximum(seconds - DEPARTURE_SECONDS, 0)
    )
    places = ring * (rng.uniform(0.45, 0.6) + np.outer(away, [0, 0, 1]))
    points = np.stack([places.real, places.imag], -1) + rng.normal(0, 0.02, (*places.shape, 2))
    angle = np.angle(np.where(np.outer(seconds > DEPARTURE_SECONDS, [0, 0, 1]), ring, -ring))
    return Scene.from_boxes("visit", np.tile(points, 2), fps=FPS, on_ground=True, row_angle=angle.ravel())


def in_boxes(scene: Scene) -> Scene:
    x, y = (scene.feet * [1, 0.6]).T
    boxes = 50 * np.column_stack([x - 0.3, y - BODY_METRES, x + 0.3, y])
    return dataclasses.replace(scene, row_box=boxes, on_ground=False, row_angle=None)


def changes(scratch: Path) -> Figures:
    figures, model, rng = {}, gadjax.load(), np.random.default_rng(0)
    visits = [visit(rng) for _ in range(VISITS)]
    views = {
        "with_facing": visits,
        "without_facing": [dataclasses.replace(scene, row_angle=None) for scene in visits],
        "in_boxes": [in_boxes(scene) for scene in visits],
    }
    for view, scenes in views.items():
        delays = []
        for scene in scenes:
            is_joined = np.array(
                [any(len(one.members) == 3 for one in now.groups) for now in live_groups(model, scene)]
            )
            # The change counts once the answer stays right.
            joined = scene.seconds[~is_joined & (scene.seconds < DEPARTURE_SECONDS)].max()
            delays.append([joined - ARRIVAL_SECONDS, scene.seconds[is_joined].max(initial=0) - DEPARTURE_SECONDS])
        for change, seconds in zip(("joins", "leaves"), np.transpose(delays), strict=True):
            figures[f"{view}_{change}_median_seconds"] = float(np.median(seconds))
            figures[f"{view}_{change}_slowest_seconds"] = float(seconds.max())
    return figures


if __name__ == "__main__":
    run_jobs(__doc__, [frames, changes])
