"""The page is one file that holds its script, its style and the result's tracks and episodes."""

import base64
import hashlib
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ImageColor

from data_pipelines.formats.fingerprints import fingerprint_of_fields
from data_pipelines.formats.groups_by_frame import GROUPS_BY_FRAME
from data_pipelines.formats.groups_csv import END_OF_TIME, read_groups
from data_pipelines.grouping import Grouping, TrackId
from data_pipelines.scene import Scene
from data_pipelines.scene.fields import MOTIONS
from data_pipelines.scene.scene import USUAL_FPS
from gadjax.report.charts import OUTLIER_COLOUR, colour_of
from gadjax.report.overlay import LONGEST_BRIDGED_GAP
from gadjax.report.review import track_table
from gadjax.report.review.own_tracks import has_own_tracks, own_tracks
from gadjax.report.review.playback import frame_range, frame_stride, original_clock, page_videos, scene_clock
from gadjax.report.review.track_table import TrackTable
from gadjax.report.templates import fill_template
from gadjax.results.folder import REVIEW_PAGE, ResultFolder
from gadjax.results.groups_json import LABELS_FILE
from gadjax.results.scene_copy import group_labels

_HERE = Path(__file__).parent
_IMPORT_OR_EXPORT = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
_COLOURS = 1000


class _Episode(NamedTuple):
    """The page gets it as a list, which is shorter than an object."""

    group: int
    members: list[str]
    first: int
    last: int
    activity: str
    score: float
    is_edited: bool


def write_review_page(draft: Path, result: ResultFolder, scene: Scene, found: Grouping) -> None:
    """It comes after the videos in `draft`, since it plays them."""
    table = TrackTable.of(scene)
    is_own = has_own_tracks(result, scene)
    own = own_tracks(result.path, table) if is_own and table.thinning == 1 else None
    no_track_edits = _why_tracks_are_fixed(table, is_unwritable=is_own and own is None)
    content = {
        "ids": list(map(str, scene.ids)),
        "nextId": str(_unused_id(own.ids if own else scene.ids)),
        "rowCounts": table.row_counts(),
        "table": table.columns(),
        "episodes": _episodes(scene, found, None if (draft / LABELS_FILE).exists() else result.path / LABELS_FILE),
    }
    data = content | {
        # Stored edits only make sense on the very tracks and episodes that they were made on.
        "key": f"gadjax-review-1-{fingerprint_of_fields(content)}",
        "recording": _recording(scene, table) | {"activities": found.activities or MOTIONS},
        "videos": page_videos(draft, result, scene),
        "originalClock": original_clock(scene),
        "countsFromZero": scene.reading.counts_from_zero or bool(len(scene.frames) and scene.frames[0] == 0),
        "ownTracks": own and own.text,
        "noTrackEdits": bool(no_track_edits),
    }
    caveats = [no_track_edits] if no_track_edits else []
    if scene.fps is None:
        caveats.append(f"The frame rate is unknown, so the times here assume {USUAL_FPS} frames a second.")
    if (result.path / GROUPS_BY_FRAME).exists():
        caveats.append(f"Training reads this folder's {GROUPS_BY_FRAME} in place of the groups.csv that you save here.")
    script, style = joined_script(), (_HERE / "page.css").read_text(encoding="utf-8")
    page = fill_template(
        "review/page.html.jinja",
        scene_name=scene.name,
        on_ground=scene.on_ground,
        caveats=caveats,
        data=data,
        script=script,
        script_hash=_policy_hash(script),
        style=style,
        style_hash=_policy_hash(style),
    )
    (draft / REVIEW_PAGE).write_text(page, encoding="utf-8", errors="backslashreplace")


def joined_script(without: str = "") -> str:
    """A page from a file can't import modules, so they share one scope. Only main.js runs anything, and it is last."""
    files = sorted((_HERE / "script").glob("*.js"), key=lambda file: (file.name == "main.js", file.name))
    texts = (file.read_text(encoding="utf-8") for file in files if file.name != without)
    return _IMPORT_OR_EXPORT.sub("", "\n".join(texts))


def _policy_hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _why_tracks_are_fixed(table: TrackTable, is_unwritable: bool) -> str:
    if table.thinning > 1:
        return (
            f"The tracks have over {track_table.MOST_ROWS:,} rows, so this page holds one frame in {table.thinning} "
            "and estimates the boxes between. You can correct groups, but not tracks. For that, predict shorter parts."
        )
    if is_unwritable:
        return (
            "The tracks are your own, in a form that this page can't write. You can correct groups, but not tracks. "
            "For that, predict into another folder, which gets a copy of them."
        )
    return ""


def _unused_id(ids: Iterable[TrackId]) -> int:
    return max([0, *(track for track in ids if isinstance(track, int))]) + 1


def _episodes(scene: Scene, found: Grouping, users_labels: Path | None) -> list[_Episode]:
    """The least certain comes first. A group that has no frames in `groups.csv` gets none here, and is saved so."""
    labels = group_labels(scene, found) if users_labels is None else read_groups(users_labels).groups
    timeless = {frozenset(group.members) for group in labels if group.frames is None}
    episodes = []
    for number, group in zip(found.numbers, found.groups, strict=True):
        frames = None if frozenset(group.members) in timeless else group.frames
        first, last = map(int, frames or (0, END_OF_TIME))
        members, score = list(map(str, group.members)), round(float(group.score), 4)
        episodes.append(_Episode(number, members, first, last, group.activity, score, group.corrected))
    return sorted(episodes, key=lambda episode: episode.score)


def _recording(scene: Scene, table: TrackTable) -> dict[str, object]:
    (first, last), fps, step = frame_range(scene), scene.fps or USUAL_FPS, scene.frame_step * table.thinning
    return {
        "first": first,
        "last": last,
        "fps": fps,
        "clock": scene_clock(scene),
        "stride": frame_stride(scene),
        "step": scene.frame_step,
        "longestGap": max(2 * step, math.floor(LONGEST_BRIDGED_GAP * fps)),
        "period": scene.period,
        "onGround": scene.on_ground,
        "bounds": _bounds(scene),
        "hasImageSize": scene.image_size is not None,
        "colours": ["#" + bytes(ImageColor.getrgb(colour_of(place))).hex() for place in range(_COLOURS)],
        "aloneColour": OUTLIER_COLOUR,
    }


def _bounds(scene: Scene) -> list[float]:
    """This is the left, top, width and height of what the page shows, in the tracks' own units."""
    if not scene.on_ground and scene.image_size is not None:
        return [0, 0, *map(float, scene.image_size)]
    if not len(scene.row_box):
        return [0, 0, 1, 1]
    margin = 1  # a metre or a pixel
    points = scene.sampled().corners(slice(None)).reshape(-1, 2)
    return [*(points.min(0) - margin).tolist(), *(np.ptp(points, axis=0) + 2 * margin).tolist()]
