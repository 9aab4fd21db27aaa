"""Write `predict`'s report for synthetic results, and open it in headless Chromium.

    python benchmarks/report.py [many_tracks] [whole_day]

`many_tracks` has 200,000 tracks of 10 s in 60,000 pairs and 20,000 triples. `whole_day` has 30 people in view for 24
hours at 30 frames a second, which is 78 million rows and needs 3 GB. Opening is all of the browser's process, from its
start to a screenshot of the loaded page.
"""

import datetime
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import Figures, run_jobs, seconds_of

from data_pipelines.geometry.zones import Outline, Zones
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import MOTIONS, Scene
from gadjax.report.prediction_page import PredictionPage
from gadjax.results.groups_json import group_entries
from gadjax.results.presentation import Presentation

_IMAGE_SIZE, _BODY = (1920, 1080), np.array([-20, -120, 20, 0], np.float32)
_PARTY_OF_TEN = np.array([0, 0, 1, 1, 2, 2, 3, 3, 3, 4])
"""Of every ten people, these share a place: three pairs, a triple, and one alone."""
_OFFLINE = ("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server")


def visits(waves: int, in_view: int, frames_each: int, fps: float) -> tuple[Scene, Grouping]:
    """One wave of people follows another, and each party drifts across the image in a straight line."""
    rng, party = np.random.default_rng(0), (5 * np.arange(in_view // 10)[:, None] + _PARTY_OF_TEN).ravel()
    progress = np.linspace(0, 1, frames_each, dtype=np.float32)[:, None, None]
    boxes, groups = np.empty((waves, frames_each, in_view, 4), np.float32), []
    for wave in range(waves):
        start = rng.normal((960, 640), (300, 140), (in_view, 2))[party] + rng.uniform(-30, 30, (in_view, 2))
        boxes[wave] = np.tile(start, 2) + _BODY + progress * np.tile(rng.normal(0, 100, (in_view, 2))[party], 2)
        for number in np.flatnonzero(np.bincount(party) > 1):
            members = tuple((wave * in_view + np.flatnonzero(party == number)).tolist())
            span = wave * frames_each + 1, wave * frames_each + int(rng.integers(frames_each // 2, frames_each + 1))
            groups.append(Group(members, MOTIONS[rng.integers(4)], 0.9, span, name=str(len(groups))))
    frames, people = np.arange(waves * frames_each), np.arange(waves * in_view, dtype=np.int32)
    row_time, row_person = frames.astype(np.int32).repeat(in_view), people.reshape(waves, -1).repeat(frames_each, 0)
    rows = row_time, row_person.ravel(), boxes.reshape(-1, 4)
    scene = Scene("synthetic visits", tuple(people.tolist()), frames + 1, *rows, _IMAGE_SIZE, fps)
    return scene, Grouping.among(scene.ids, groups)


def _measured(name: str, scratch: Path, scene: Scene, found: Grouping) -> Figures:
    counter = Outline("counter", np.array([(200, 300), (900, 300), (900, 800), (200, 800)], float))
    presentation = Presentation(start_time=datetime.time(6), zones=Zones((counter,)))
    entries, page = group_entries(scene, found, presentation), scratch / "report.html"
    writing = seconds_of(lambda: PredictionPage(scene, found, entries, presentation).write(scratch, "", (), {}))
    (empty := scratch / "empty.html").write_text("")
    return {
        f"{name}: writing, s": writing,
        f"{name}: MB": page.stat().st_size / 1e6,
        f"{name}: opening an empty page, s": _opening(empty),
        f"{name}: opening, s": _opening(page),
    }


def _opening(page: Path) -> float:
    browser = shutil.which("chromium") or sys.exit("Chromium is not installed.")
    files = f"--user-data-dir={page.parent / 'profile'}", f"--screenshot={page.with_suffix('.png')}"
    command = [browser, "--headless", "--no-sandbox", "--window-size=1280,1000", *_OFFLINE, *files, page.as_uri()]
    return float(
        np.median([seconds_of(lambda: subprocess.run(command, capture_output=True, check=True)) for _ in range(3)])
    )


def many_tracks(scratch: Path) -> Figures:
    return _measured("200,000 tracks", scratch, *visits(waves=4000, in_view=50, frames_each=20, fps=2))


def whole_day(scratch: Path) -> Figures:
    return _measured("a whole day", scratch, *visits(waves=1440, in_view=30, frames_each=1800, fps=30))


if __name__ == "__main__":
    run_jobs(__doc__, [many_tracks], [whole_day])
