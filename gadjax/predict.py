"""Find who is together in a file of tracks, and write groups.json, groups.csv and report.html."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from gadjax.command import plain_errors


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d*)[x×,]([1-9]\d*)", text.lower())):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1920x1080, not {text!r}")
    return int(match[1]), int(match[2])


def _path(text: str) -> Path:
    return Path(text).expanduser()


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax predict", description=__doc__)
    add = parser.add_argument
    add("--tracks", type=_path, required=True, help="rows of frame,id,x,y,w,h in pixels, or frame,id,x,y in metres")
    add("--out", type=_path, required=True, metavar="DIR")
    add("--fps", type=float, help="frame numbers per second, even if only some frames are tracked")
    add("--model", default="bundled", help="bundled (the default), distance, a workdir, an export or a checkpoint")
    add("--video", type=_path, help="a video or a folder of frames, for its rate and size, and for models with pixels")
    add("--image-size", type=_size, metavar="WxH", help="for a panorama, and for the papers' models without a video")
    add("--panorama", action="store_true", help="the image's right edge joins its left")
    add("--metres-per-unit", type=float, metavar="M", help="the scale of ground positions that are not in metres")
    options = parser.parse_args(argv)

    from data_pipelines.readers.scene_folder import read_scene
    from gadjax.loading import load
    from gadjax.report.prediction import check_folder, write_prediction

    check_folder(options.out)
    settings = {name: getattr(options, name) for name in ("fps", "image_size", "metres_per_unit", "panorama")}
    scene = read_scene(options.tracks, options.video, **settings)
    write_prediction(options.out, scene, load(options.model).predict(scene), Path(options.model).name)


if __name__ == "__main__":
    main()
