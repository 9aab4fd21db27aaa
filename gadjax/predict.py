"""Find who is together in a video or in a file of tracks, and write the groups, a report and an overlay."""

import argparse
import math
import re
from collections.abc import Sequence
from pathlib import Path

from gadjax.api import load
from gadjax.cli import command, existing, parse, path, run_as_program


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d*)[x×,]([1-9]\d*)", text.lower())):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1920x1080, not {text!r}")
    return int(match[1]), int(match[2])


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax predict", description=__doc__)
    add = parser.add_argument
    add("--video", type=existing, help="a video file, or a folder of numbered frames")
    add(
        "--tracks",
        type=existing,
        help="rows of frame,id,x,y,w,h in pixels, or frame,id,x,y in metres. Id -1: detections",
    )
    add("--columns", metavar="LIST", help="the tracks' layout, as frame,id,x1,y1,x2,y2 or as id=NAME,seconds=NAME")
    add("--scene", type=existing, dest="tracks", metavar="DIR", help="a scene folder, such as an earlier run's --out")
    add("--out", type=path, required=True, metavar="DIR")
    add("--fps", type=float, help="frame numbers per second, even if only some frames are tracked. A video has its own")
    add("--model", default="bundled", help="bundled (the default), distance, a workdir, an export or a checkpoint")
    add("--whole-recording", action="store_true", help="one group for each person, in place of episodes")
    add("--threshold", type=float, metavar="P", help="the least probability of a group. Higher gives fewer")
    add("--min-seconds", type=float, metavar="S", help="leave out shorter episodes (default: 1)")
    add("--ignore", action="append", default=[], metavar="ID,ID", help="people who are in no group, such as staff")
    add("--image-size", type=_size, metavar="WxH", help="the size that the boxes are in, if no video has it")
    add("--panorama", action="store_true", help="the image's right edge joins its left")
    add("--metres-per-unit", type=float, metavar="M", help="the scale of ground positions that are not in metres")
    add("--detector", metavar="NAME_OR_FOLDER", help="for a video alone (default: facebook/detr-resnet-50)")
    add("--detect-fps", type=float, metavar="F", help="how many frames a second the detector sees (default: 3)")
    add("--no-overlay", action="store_true", help="skip groups.mp4 and the pictures of the groups")
    options, overrides = parse(parser, argv)
    if not (options.video or options.tracks):
        parser.error("give --video, --tracks or both")

    from data_pipelines.formats.tables import as_id
    from gadjax.models.options import Options
    from gadjax.storage.sources import DISTANCE, model_source

    ignore = frozenset(as_id(one.strip()) for listed in options.ignore for one in listed.split(",") if one.strip())
    asked = Options(options.whole_recording, options.threshold, options.min_seconds, ignore)
    if options.model != DISTANCE:
        model_source(options.model)

    from data_pipelines.footage.video import Video
    from data_pipelines.output import check_writable, make_whole
    from data_pipelines.terminal import console
    from gadjax.detection.choice import FlaxFirstDetector, read_scene
    from gadjax.report.prediction import write_prediction
    from gadjax.results.folder import ResultFolder

    result = ResultFolder(options.out, options.tracks, options.video).checked()
    if options.tracks:
        make_whole(options.tracks if options.tracks.is_dir() else options.tracks.parent)
    chosen = {"model": options.detector, "rate": options.detect_fps, "cache": options.out}
    detector = FlaxFirstDetector(**{name: value for name, value in chosen.items() if value is not None})
    settings = {name: getattr(options, name) for name in ("fps", "image_size", "metres_per_unit", "panorama")}
    scene = read_scene(options.tracks, options.video, detector=detector, columns=options.columns, **settings)
    if scene.reading.summary:
        console.print(scene.reading.summary)
    own_rate = scene.footage.fps if isinstance(scene.footage, Video) else None
    if own_rate and not options.fps and not math.isclose(scene.frame_rate(), own_rate, rel_tol=0.01):
        scene = scene.noting(
            f"The frame rate is seqinfo.ini's {scene.fps:g}, and the video's own is {own_rate:g}. --fps replaces it."
        )
    result = result.for_scene(scene)
    check_writable(result.path, result.replaced)  # only now is it known which pixels a scene folder has
    found = load(options.model, overrides=overrides).predict(scene, **vars(asked))
    write_prediction(result, scene, found, Path(options.model).name, not options.no_overlay)


if __name__ == "__main__":
    run_as_program(main)
