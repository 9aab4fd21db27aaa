"""A generated scene with known answers: 20 s at 10 frames a second, in an image of 320×180.

1 and 2 stand at the bar throughout. 3 stands with them in frames 1 to 50, and at the door from then on.
4 and 5 are at the table in frames 101 to 200. 6 is alone and in no zone in frames 1 to 40.
"""

import csv
import json
from pathlib import Path

import numpy as np

from data_pipelines.grouping import Group, Grouping
from gadjax import predict, render
from tests.builders import write_video

FRAMES, WIDTH, HEIGHT = 200, 20, 50
STAYS = [(1, 1, 200, 30, 80), (2, 1, 200, 50, 80), (3, 1, 50, 70, 80), (3, 51, 200, 290, 80)]
STAYS += [(4, 101, 200, 160, 170), (5, 101, 200, 180, 170), (6, 1, 40, 290, 170)]
"""Each has an id, a first and a last frame, and the feet's x and y."""
ZONES = {
    "bar": [[10, 60], [100, 60], [100, 100], [10, 100]],
    "door": [[260, 60], [310, 60], [310, 100], [260, 100]],
    "table": [[140, 150], [200, 150], [200, 180], [140, 180]],
}
TRUTH = Grouping.among(
    range(1, 7),
    [
        Group((1, 2, 3), "standing", 0.9, (1, 50), "a"),
        Group((1, 2), "standing", 0.8, (51, 200), "a"),
        Group((4, 5), "sitting", 0.7, (101, 200), "b"),
    ],
)


def write_hall():
    rows = sorted((frame, who, x, y) for who, first, last, x, y in STAYS for frame in range(first, last + 1))
    lines = (f"{frame},{who},{x - WIDTH // 2},{y - HEIGHT},{WIDTH},{HEIGHT}\n" for frame, who, x, y in rows)
    Path("tracks.txt").write_text("".join(lines))
    Path("zones.json").write_text(json.dumps(ZONES))


def write_chequered_video(path="hall.mp4", frames=FRAMES):
    """Its fine squares show at once whether a part is blurred."""
    squares = (np.add.outer(np.arange(180) // 2, np.arange(320) // 2) % 2 * 255).astype(np.uint8)
    return write_video(Path(path), [np.dstack([squares] * 3)] * frames)


def run(options):
    predict.main([*options.split(), "--model", "distance"])


def rerun(options="out"):
    render.main(options.split())


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return [*csv.DictReader(file)]


def written(folder="out"):
    return json.loads(Path(folder, "groups.json").read_text())


def content(folder="out"):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))
