"""A live run's events: a line of JSON when an episode starts, and one when it ends."""

import contextlib
import datetime
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TextIO, TypedDict

from data_pipelines.grouping import TrackId
from data_pipelines.output import check_writable

Ending = Literal["changed", "gone", "outage", "end of input", "stopped"]


class EpisodeEvent(TypedDict):
    event: Literal["start", "end"]
    episode: int
    """An episode's two events share this."""
    group: int
    """Episodes share this while more than half of their people go on."""
    members: list[TrackId]
    activity: str | None
    score: float
    start_seconds: float
    end_seconds: float | None
    reason: Ending | None
    seconds: float
    """The stream had come this far when the event was known."""
    time: str
    """This is the wall clock at that moment, in ISO 8601."""


def as_line(event: EpisodeEvent) -> str:
    return json.dumps(event) + "\n"


@contextlib.contextmanager
def episodes_file(folder: Path) -> Iterator[TextIO]:
    """Every run has a file of its own, since ids and seconds begin anew. A run that fails at once leaves none."""
    check_writable(folder, tuple)
    folder.mkdir(parents=True, exist_ok=True)
    path = _new_file(folder)
    try:
        with path.open("a", encoding="utf-8", buffering=1) as file:
            yield file
    except Exception:
        if path.exists() and not path.stat().st_size:
            path.unlink()
        raise


def _new_file(folder: Path) -> Path:
    stem = f"episodes-{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}"
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    while True:
        with contextlib.suppress(FileExistsError):
            (path := folder / f"{next(names)}.jsonl").touch(exist_ok=False)
            return path
