"""Time `gadjax predict` on hours of synthetic tracks at 30 frames a second with 30 people in view, and take its memory.

    python benchmarks/long_recording.py [--hours 10] [--model bundled] [CASE ...]

The cases are boxes or ground positions, of the same people throughout or of people who stay for about a minute. Ten
hours need 4 GB in the temporary folder.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import in_own_process, run_gadjax
from jaxtyping import Float, Int

FPS, IN_VIEW = 30, 30
CASES = ("boxes_staying", "boxes_passing", "ground_staying", "ground_passing")
_SCENE_SECONDS, _WALK_SECONDS = 54, 6
_SPOTS = np.array([(3 + 4 * (spot % 5), 3 + 4 * (spot // 5)) for spot in range(15)])
_PIXELS_A_METRE = 80
_MAP_ORIGIN = (500_000, 4_000_000)  # as in UTM


def _places(number: int) -> Float[np.ndarray, "N 2"]:
    """In each scene, people stand around some of the spots, alone or with up to three others."""
    seats = np.random.default_rng(number).permutation(4 * len(_SPOTS))[:IN_VIEW]
    angle = seats % 4 * np.pi / 2
    return _SPOTS[seats // 4] + 0.5 * np.stack([np.cos(angle), np.sin(angle)], axis=1)


def _scenes(frames: int) -> Iterator[tuple[int, Int[np.ndarray, " T"], Float[np.ndarray, "T N 2"]]]:
    """Everyone walks to a new place, and sways there until the next scene."""
    rng, length = np.random.default_rng(0), _SCENE_SECONDS * FPS
    for number, start in enumerate(range(0, frames, length)):
        steps = np.arange(min(length, frames - start))
        progress = np.minimum(steps / (_WALK_SECONDS * FPS), 1)[:, None, None]
        points = (1 - progress) * _places(number) + progress * _places(number + 1)
        yield number, start + steps + 1, points + rng.normal(0, 0.02, points.shape)


def write_recording(path: Path, case: str, hours: float) -> None:
    with path.open("wb") as file:
        for number, frames, points in _scenes(round(hours * 3600 * FPS)):
            ids = np.arange(IN_VIEW) + 1 + IN_VIEW * number * case.endswith("passing")
            x, y = points.reshape(-1, 2).T
            columns = [frames.repeat(IN_VIEW), np.tile(ids, len(frames))]
            if case.startswith("ground"):
                columns += [(x + _MAP_ORIGIN[0]).round(3), (y + _MAP_ORIGIN[1]).round(3)]
            else:
                height = (1.5 + y / 40) * _PIXELS_A_METRE
                box = x * _PIXELS_A_METRE - height / 6, (y + 1) * _PIXELS_A_METRE * 0.7 - height, height / 3, height
                columns += [*np.round(box, 2), (0.6 + x % 0.4).round(2), *np.full((3, len(x)), -1)]
            table = pa.table(columns, names=[str(place) for place in range(len(columns))])
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=CASES, help=", ".join(CASES))
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--model", default="bundled")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    print(f"{'case':<16}{'file, GB':>10}{'seconds':>10}{'peak, GB':>10}")
    for case in options.cases:
        with tempfile.TemporaryDirectory() as scratch:
            tracks, out = Path(scratch, "recording.csv"), Path(scratch, "result")
            # A command's peak memory starts from its parent's, so this process stays small.
            in_own_process(write_recording, tracks, case, options.hours)
            arguments = "--tracks", tracks, "--fps", FPS, "--model", options.model, "--out", out
            seconds, peak = run_gadjax("predict", *arguments)
            print(f"{case:<16}{tracks.stat().st_size / 1e9:10.2f}{seconds:10.1f}{peak:10.2f}", flush=True)


if __name__ == "__main__":
    main()
