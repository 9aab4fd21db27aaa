"""A live video becomes events: its frames are tracked and grouped, and each episode's start and end is announced."""

from collections.abc import Callable, Generator, Iterable, Iterator

from data_pipelines.footage.pictures import picture_of
from data_pipelines.live.decoding import LiveFrame
from data_pipelines.live.frames import LiveFrames
from data_pipelines.terminal import console
from data_pipelines.tracking.detector import Detector
from data_pipelines.tracking.live import LiveTracker
from gadjax.grouping.stream import Stream
from gadjax.models.base import Model
from gadjax.models.options import Options
from gadjax.predicting.announcing import TICKS_A_SECOND, Announcer
from gadjax.results.episode_lines import EpisodeEvent

_USUAL_MIN_SECONDS = 1.0


def live_events(
    frames: LiveFrames,
    open_model: Callable[[], Model],
    detector: Detector,
    options: Options,
    panorama: bool,
    stop: Callable[[], bool],
) -> Generator[EpisodeEvent]:
    """However it ends, the open episodes end first."""
    announcer = Announcer(_USUAL_MIN_SECONDS if options.min_seconds is None else options.min_seconds)
    with frames:
        model = open_model()

        def new_stream(width: int) -> Stream:
            return model.stream(
                TICKS_A_SECOND, threshold=options.threshold, ignore=options.ignore, panorama_width=width * panorama
            )

        new_stream(0)  # a model that can't follow a stream says so before any frame is waited for
        tracker = LiveTracker(detector)
        try:
            yield from _announced(frames.read(stop), tracker, new_stream, announcer)
        except Exception, KeyboardInterrupt:
            yield from announcer.end_all("stopped")
            raise
        yield from announcer.end_all("stopped" if stop() else "end of input")
    console.print(frames.summary)


def _announced(
    frames: Iterable[LiveFrame | None], tracker: LiveTracker, new_stream: Callable[[int], Stream], announcer: Announcer
) -> Iterator[EpisodeEvent]:
    stream, tick = None, -1
    for frame in frames:
        if frame is None:
            yield from announcer.end_all("outage")
            continue
        if stream is None:
            width, height = picture_of(frame.picture).size
            console.print(f"Watching a video of {width}×{height}")
            stream = new_stream(width)
        tick = max(round(frame.seconds * TICKS_A_SECOND), tick + 1)
        people = tracker.update(frame.picture, frame.seconds)
        yield from announcer.update(stream.update(tick, people.ids, people.steady_boxes), tick / TICKS_A_SECOND)
