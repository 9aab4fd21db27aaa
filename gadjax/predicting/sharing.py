"""The processes of a `jax.distributed` job share many videos. Whichever is free takes the largest one that is left.

They tell each other through files, because a collective would time out while one of them is still on a long video.
"""

import dataclasses
import json
import secrets
import shutil
import time
from pathlib import Path

import jax

from data_pipelines.errors import InputError
from data_pipelines.footage.base import digest
from data_pipelines.formats.fingerprints import files_in
from data_pipelines.terminal import console
from gadjax.ops.processes import from_lead, gathered, is_lead, wait_for_all
from gadjax.predicting.many import VideoList
from gadjax.results.summary_csv import Outcome

_POLL_SECONDS = 0.2


class _Board:
    """This folder has a claim for each video that a process has begun, and then its outcome."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def claim(self, place: int) -> bool:
        try:
            (self.path / f"{place}.claim").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def post(self, place: int, outcome: Outcome) -> None:
        (draft := self.path / f"{place}.draft").write_text(json.dumps(dataclasses.asdict(outcome)))
        draft.replace(self.path / f"{place}.json")

    def collect(self, videos: VideoList) -> None:
        """This takes over what the other processes have finished."""
        posted = {int(file.stem) for file in self.path.glob("*.json")}
        for place in sorted(posted.intersection(videos.waiting)):
            videos.outcomes[place] = outcome = Outcome(**json.loads((self.path / f"{place}.json").read_text()))
            console.print(f"{outcome.status.capitalize()} in another process: {videos.videos[place]}")
        if is_lead():
            videos.summarise_now_and_then()


def predict_together(videos: VideoList) -> None:
    """Every process ends with all the outcomes. The lead writes the summary."""
    _check_agreement(videos)
    videos.begin(writes_summary=is_lead())  # all load the model now, since restoring a checkpoint is a collective
    queue = from_lead(lambda: json.dumps(sorted(videos.waiting, key=lambda place: -_bytes(videos.videos[place]))))
    places, count, process = json.loads(queue), jax.process_count(), jax.process_index()
    board = _Board(videos.out / f".gadjax-claims-{from_lead(secrets.token_hex)}")
    try:
        for place in places[:count][process : process + 1] + places[count:]:
            if board.claim(place):
                videos.work_on(place)
                board.post(place, videos.outcomes[place])
                board.collect(videos)
        while videos.waiting:
            time.sleep(_POLL_SECONDS)
            board.collect(videos)
        wait_for_all("outcomes read")
    finally:
        if is_lead():
            shutil.rmtree(board.path, ignore_errors=True)
            videos.summarise()


def _check_agreement(videos: VideoList) -> None:
    plans = gathered(digest([[folder.name for folder in videos.folders], videos.waiting, videos.request.version]))
    if others := [str(process) for process, theirs in enumerate(plans) if theirs != plans[0]]:
        raise InputError(
            f"Process {', '.join(others)} has other videos or options than process 0. Start the same command in all, "
            "on files that all can see."
        )


def _bytes(video: Path) -> int:
    return sum(file.stat().st_size for file in files_in(video))
