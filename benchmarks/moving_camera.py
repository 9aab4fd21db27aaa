"""How well a moving camera's motion is measured and taken out, on the copies that benchmarks/shaking.py writes.

python -m benchmarks.moving_camera COPIES. Each copy is held against a still camera that sees the same people.
"""

import dataclasses
import sys
from pathlib import Path

import numpy as np

import gadjax
from data_pipelines.camera.similarity import inverted, moved_boxes


def pairs_by_frame(scene, found):
    """Each is a frame, two people who are together in it, and their activity."""
    seen = {track: set(scene.frames[times].tolist()) for track, times in scene.times_by_person().items()}
    return {
        (frame, one, other, group.activity)
        for group in found.groups
        for place, one in enumerate(group.members)
        for other in group.members[:place]
        for frame in seen[one] & seen[other]
        if group.frames[0] <= frame <= group.frames[1]
    }


def main(copies):
    model = gadjax.load()
    print("| copy | tracks | largest error of the feet, in pixels | episodes | F1 of pairs in frames |")
    print("| --- | --- | --- | --- | --- |")
    for truth in sorted(copies.glob("*/camera.npy")):
        scene, views = gadjax.read_scene(truth.parent), np.load(truth)
        back = np.array([inverted(view) for view in views])[scene.frames[scene.row_time] - 1]
        still = dataclasses.replace(scene, row_box=moved_boxes(scene.row_box, back), camera=None)
        from_first_frame = dataclasses.replace(still, row_box=moved_boxes(still.row_box, views[0]))
        expected = pairs_by_frame(still, model.predict(still))
        variants = {"still": still, "as filmed": dataclasses.replace(scene, camera=None), "steadied": scene.steadied()}
        for name, variant in variants.items():
            found = model.predict(variant)
            pairs = pairs_by_frame(variant, found)
            error = 0 if variant is still else np.abs(variant.feet - from_first_frame.feet).max()
            f1 = 2 * len(pairs & expected) / (len(pairs) + len(expected))
            print(f"| {truth.parent.name} | {name} | {error:.1f} | {len(found.groups)} | {f1:.3f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
