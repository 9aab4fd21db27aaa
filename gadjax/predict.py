"""Find who is together in videos or in a file of tracks, and write the groups, a report and an overlay.

For a camera, a stream or a pipe, print each episode as a line of JSON when it starts and when it ends.
"""

import argparse
import contextlib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from data_pipelines.errors import InputError
from data_pipelines.live.source import LiveSource, live_source, without_secrets
from gadjax.cli.options import add_cluster, add_presentation, existing, parse, path
from gadjax.cli.process import compile_apart
from gadjax.cli.running import command, run_as_program, stdout_for_data
from gadjax.cli.signals import sigterm_interrupts, stop_requests

if TYPE_CHECKING:
    from gadjax.predicting.request import Request


class _DiscreetParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """A message may quote a URL that was given in the wrong place."""
        super().error(without_secrets(message))


def _video(text: str) -> Path | LiveSource:
    try:
        return live_source(text) or existing(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d*)[x×,]([1-9]\d*)", text.lower())):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1920x1080, not {text!r}")
    return int(match[1]), int(match[2])


def _parser() -> argparse.ArgumentParser:
    parser = _DiscreetParser("gadjax predict", description=__doc__)
    add = parser.add_argument
    add(
        "--video",
        type=_video,
        nargs="+",
        action="extend",
        default=[],
        help="video files, a folder of them or of numbered frames; or live: a camera's number, a URL, or - for a pipe",
    )
    add(
        "--tracks",
        type=existing,
        help="rows of frame,id,x,y,w,h in pixels, or frame,id,x,y in metres. Id -1: detections",
    )
    add("--columns", metavar="LIST", help="the tracks' layout, as frame,id,x1,y1,x2,y2 or as id=NAME,seconds=NAME")
    add("--scene", type=existing, dest="tracks", metavar="DIR", help="a scene folder, such as an earlier run's --out")
    add("--out", type=path, metavar="DIR", help="the folder for the results. A live video needs none")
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
    add("--detect-fps", type=float, metavar="F", help="frames a second to detect in (default: chosen from the video)")
    add("--no-overlay", action="store_true", help="skip groups.mp4 and the pictures of the groups")
    add("--ground-points", type=existing, metavar="FILE", help="four or more rows of x,y in pixels and x,y in metres")
    add_presentation(parser)
    add = parser.add_argument_group("activities named in words, from the pixels").add_argument
    add("--activities", action="append", metavar="LIST", help='as "queueing, eating". Where none fits, it is "other"')
    add("--naming-model", metavar="NAME_OR_FOLDER", help="a SigLIP (default: google/siglip-base-patch16-224)")
    add("--crops-per-second", type=float, metavar="N", help="the pictures to look at, for each second (default: 0.5)")
    add = parser.add_argument_group("a live video").add_argument
    add("--timeout", type=float, default=10.0, metavar="S", help="a longer silence is an outage (default: 10)")
    add("--reconnect-seconds", type=float, default=math.inf, metavar="S", help="end after an outage of this length")
    add_cluster(parser, "several processes that share many videos, each started with the same command")
    return parser


@command()
def main(argv: Sequence[str] | None = None) -> None:
    options, overrides = parse(parser := _parser(), argv)
    if not (options.video or options.tracks):
        parser.error("give --video, --tracks or both")
    if any(isinstance(video, LiveSource) for video in options.video):
        if len(options.video) > 1:
            parser.error("--video takes only one camera, stream or pipe, and no files beside it")
        for_recordings = "tracks", "columns", "whole_recording", "image_size", "metres_per_unit"
        _refuse(parser, options, "a live video", "start_time", "zones", "ground_points")
        _refuse(parser, options, "a live video", "activities", "naming_model", "crops_per_second")
        _refuse(parser, options, "a live video", *for_recordings, "distributed", "coordinator")
        _predict_live(options, overrides)
        return
    if not options.out:
        parser.error("the following arguments are required: --out")
    _refuse(parser, options, "files", "timeout", "reconnect_seconds")

    from gadjax.predicting.listing import is_one_video

    if len(options.video) > 1 or not (options.tracks or is_one_video(options.video[0])):
        _refuse(parser, options, "many videos, since each has its own people", "tracks", "ignore")
        _refuse(parser, options, "many videos. Give each its own, with gadjax render on its folder", "start_time")
        _predict_many(options, overrides)
    else:
        _refuse(parser, options, "one recording, which one process works on", "distributed", "coordinator")
        _request(options, overrides).predict(options.tracks, next(iter(options.video), None), options.out)


def _refuse(parser: argparse.ArgumentParser, options: argparse.Namespace, case: str, *names: str) -> None:
    for name in names:
        if getattr(options, name) != parser.get_default(name):
            parser.error(f"--{name.replace('_', '-')} is not for {case}")


def _request(options: argparse.Namespace, overrides: dict[str, str]) -> "Request":
    from data_pipelines.formats.tables import as_id
    from gadjax.models.options import Options
    from gadjax.naming.words import as_names
    from gadjax.storage.sources import DISTANCE, model_source

    ignore = frozenset(as_id(one.strip()) for listed in options.ignore for one in listed.split(",") if one.strip())
    names = as_names(options.activities and ",".join(options.activities))
    naming = names, options.naming_model, options.crops_per_second
    asked = Options(options.whole_recording, options.threshold, options.min_seconds, ignore, *naming)
    if options.model != DISTANCE:
        model_source(options.model)

    from data_pipelines.formats.ground_points import read_ground_points
    from gadjax.detection.choice import FlaxFirstDetector
    from gadjax.predicting.request import Request
    from gadjax.results.presentation import Presentation

    chosen = {"model": options.detector, "rate": options.detect_fps}
    detector = FlaxFirstDetector(**{name: value for name, value in chosen.items() if value is not None})
    reading = {name: getattr(options, name) for name in ("fps", "image_size", "metres_per_unit", "panorama", "columns")}
    presentation = Presentation.asked(not options.no_overlay, options.blur, options.start_time, options.zones)
    ground = options.ground_points and read_ground_points(options.ground_points)
    return Request(options.model, overrides, asked, detector, presentation=presentation, ground=ground, **reading)


def _predict_many(options: argparse.Namespace, overrides: dict[str, str]) -> None:
    from gadjax.predicting.many import VideoList, predict_in_turn

    if options.distributed or options.coordinator:
        compile_apart()

        from gadjax.predicting.sharing import predict_together
        from gadjax.training.cluster import Cluster
        from gadjax.training.hosts import check_shared, joined

        # They join first, so that a mistake in one process ends the others too.
        with joined(Cluster(options.coordinator, options.processes, options.process)), sigterm_interrupts():
            check_shared(options.out, "--out", "results")
            predict_together(videos := VideoList(options.video, options.out, _request(options, overrides)))
    else:
        predict_in_turn(videos := VideoList(options.video, options.out, _request(options, overrides)))
    videos.conclude()


def _predict_live(options: argparse.Namespace, overrides: dict[str, str]) -> None:
    from data_pipelines.live.frames import LiveFrames
    from data_pipelines.live.receiving import Patience
    from gadjax.predicting.live import live_events
    from gadjax.results.episode_lines import as_line, episodes_file

    request, is_read = _request(options, overrides), True
    frames = LiveFrames(options.video[0], Patience(options.timeout, options.reconnect_seconds), options.fps)
    with contextlib.ExitStack() as stack:
        is_asked_to_stop = stack.enter_context(stop_requests())
        print_line = stack.enter_context(stdout_for_data())
        file = stack.enter_context(episodes_file(options.out)) if options.out else None

        def stop() -> bool:
            return is_asked_to_stop() or not is_read

        events = live_events(frames, lambda: request.model, request.detector, request.options, request.panorama, stop)
        for line in map(as_line, stack.enter_context(contextlib.closing(events))):
            if file:
                file.write(line)
            is_read = is_read and print_line(line)


if __name__ == "__main__":
    run_as_program(main)
