"""Many videos get a result folder each and one summary. Finished ones are passed over, and broken ones stop nothing."""

import contextlib
import math
import os
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.datasets.scene_folder import tracks_in
from data_pipelines.errors import InputError
from data_pipelines.terminal import console
from gadjax.predicting.listing import listed_videos
from gadjax.predicting.naming import result_folders
from gadjax.predicting.request import Request
from gadjax.report.summary import status_counts, write_summary
from gadjax.results.receipt import Receipt, outcome_of, result_version
from gadjax.results.summary_csv import SUMMARY_PAGE, Outcome, SummaryRow
from gadjax.training.errors import is_out_of_memory, out_of_memory_message

_SECONDS_BETWEEN_SUMMARIES = 5
_MOST_NAMED = 20


class VideoList:
    """These are one command's videos, their result folders, and what has become of each. Making it writes nothing."""

    def __init__(self, paths: Sequence[Path], out: Path, request: Request) -> None:
        self.out, self.request = out, request
        self.videos = listed_videos(paths, out)
        self.folders = result_folders(self.videos, out)
        self.outcomes = [*map(self._earlier_outcome, self.videos, self.folders, strict=True)]
        self._summarised_at = -math.inf

    def _earlier_outcome(self, video: Path, folder: Path) -> Outcome:
        receipt = Receipt.read(folder)
        is_finished = receipt is not None and receipt.still_holds(folder, video, self.request.version)
        return receipt.outcome if receipt and is_finished else Outcome("waiting")

    @property
    def waiting(self) -> list[int]:
        return [place for place, outcome in enumerate(self.outcomes) if outcome.status == "waiting"]

    @property
    def rows(self) -> list[SummaryRow]:
        listed = zip(self.videos, self.folders, self.outcomes, strict=True)
        return [SummaryRow(str(video), folder.name, outcome) for video, folder, outcome in listed]

    def begin(self, writes_summary: bool = True) -> None:
        """A model that won't load or a summary that can't be written is no one video's fault, so it raises here."""
        if finished := len(self.videos) - len(self.waiting):
            console.print(f"An earlier run has finished {finished:,} of the {len(self.videos):,} videos.")
        if self.waiting:
            _ = self.request.naming_model, self.request.model
        if not all(tracks_in(self.videos[place]) for place in self.waiting):
            _ = self.request.detect
        if writes_summary:
            self.summarise()

    def work_on(self, place: int) -> None:
        video = self.videos[place]
        console.print(f"Video {place + 1:,} of {len(self.videos):,}: {video}")
        try:
            self.outcomes[place] = self._predicted(video, self.folders[place])
        except Exception as error:
            self.outcomes[place] = Outcome("failed", error=_described(error))
            console.print(f"Failed: {self.outcomes[place].error}")

    def _predicted(self, video: Path, folder: Path) -> Outcome:
        version = Receipt.version_of(video)  # from before it is read, since a camera may still be writing it
        scene, found = self.request.predict(None, video, folder)
        outcome = outcome_of(scene, found, folder)
        Receipt(os.path.realpath(video), version, self.request.version, result_version(folder), outcome).write(folder)
        return outcome

    def summarise(self) -> None:
        write_summary(self.out, self.rows)
        self._summarised_at = time.monotonic()

    def summarise_now_and_then(self) -> None:
        """A summary that the user has open or has edited stops no work. The last one reports that."""
        if time.monotonic() - self._summarised_at > _SECONDS_BETWEEN_SUMMARIES:
            with contextlib.suppress(InputError, OSError):
                self.summarise()

    def conclude(self) -> None:
        """This raises if any video has failed, and names it."""
        console.print(f"{status_counts(self.rows)}\nSummary: {self.out / SUMMARY_PAGE}")
        if failed := [_naming_the_video(row) for row in self.rows if row.outcome.status == "failed"]:
            rest = [f"and {len(failed) - _MOST_NAMED:,} more, in the summary"] * (len(failed) > _MOST_NAMED)
            heading = f"{len(failed):,} of {len(self.videos):,} videos failed:"
            raise InputError("\n  ".join([heading, *failed[:_MOST_NAMED], *rest]))


def predict_in_turn(videos: VideoList) -> None:
    videos.begin()
    try:
        for place in videos.waiting:
            videos.work_on(place)
            videos.summarise_now_and_then()
    finally:
        videos.summarise()


def _naming_the_video(row: SummaryRow) -> str:
    return row.outcome.error if row.outcome.error.startswith(row.video) else f"{row.video}: {row.outcome.error}"


def _described(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    if is_out_of_memory(error):
        return out_of_memory_message(error)
    traceback.print_exception(error)  # it is a fault of gadjax's own, so a report of it needs the place
    return f"{type(error).__name__}: {error}"
