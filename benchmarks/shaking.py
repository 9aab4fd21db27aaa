"""Copies of a still camera's video and tracks, as a camera that shakes, pans or zooms would have filmed them.

python -m benchmarks.shaking VIDEO TRACKS OUT writes a scene folder for each motion, with the true path in camera.npy.
"""

import argparse
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from data_pipelines.camera.similarity import moved_boxes, similarities
from data_pipelines.datasets.scene_folder import read_scene


def views(size, shift=0, degrees=0, zoom=1):
    """For each frame, the similarity from the still picture to the copy: about the centre, and shifted in widths."""
    shift, degrees, zoom = np.broadcast_arrays(shift, degrees, zoom)
    centre = complex(*size) / 2
    linear = zoom * np.exp(1j * np.radians(degrees))
    return similarities(linear, centre - linear * centre + shift * size[0])


def shaken(seconds, size, seed=0):
    """Every frame jumps anew, by up to 3% of the width each way and 1.5 degrees. The borders are black."""
    x, y, turn = np.random.default_rng(seed).uniform(-1, 1, (3, len(seconds)))
    return views(size, 0.03 * (x + 1j * y), 1.5 * turn)


def panned(seconds, size):
    """The camera sweeps a quarter of the width to each side and back, every 12 seconds."""
    return views(size, 0.25 * np.sin(2 * np.pi * seconds / 12))


def zoomed(seconds, size):
    """The camera zooms between 0.7 and 1.4 times, every 16 seconds."""
    return views(size, zoom=np.sqrt(2) ** np.sin(2 * np.pi * seconds / 16))


MOTIONS = {"shaken": shaken, "panned": panned, "zoomed": zoomed}


def write_copy(scene, motion, folder):
    """Boxes whose centres leave the picture are left out."""
    footage, size = scene.footage, scene.image_size
    numbers = np.array(footage.numbers)
    path = motion((numbers - numbers[0]) / scene.fps, size)
    folder.mkdir(parents=True)
    with av.open(folder / "video.mp4", "w") as container:
        options = {"preset": "ultrafast", "crf": "20"}
        stream = container.add_stream("libx264", Fraction(scene.fps).limit_denominator(1001), options)
        stream.codec_context.width, stream.codec_context.height = size
        for image, view in zip(footage.read(footage.numbers), path, strict=True):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.warpAffine(np.asarray(image), view, size))))
        container.mux(stream.encode())
    frames = scene.frames[scene.row_time]
    boxes = moved_boxes(scene.row_box, path[numbers.searchsorted(frames)])
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    rows = np.column_stack([frames, np.array(scene.ids)[scene.row_person], boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    in_view = ((centres >= 0) & (centres < size)).all(axis=1)
    np.savetxt(folder / "tracks.txt", rows[in_view], "%d,%d,%.2f,%.2f,%.2f,%.2f,1,-1,-1,-1")
    np.save(folder / "camera.npy", path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("video", "tracks", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--motions", nargs="+", choices=MOTIONS, default=list(MOTIONS))
    arguments = parser.parse_args()
    still = read_scene(arguments.tracks, arguments.video)
    for name in arguments.motions:
        write_copy(still, MOTIONS[name], arguments.out / name)
