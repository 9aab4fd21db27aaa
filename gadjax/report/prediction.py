"""The folder that `predict` writes: `groups.json`, `groups.csv` and `report.html`."""

import dataclasses
import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from data_pipelines.errors import InputError
from data_pipelines.grouping import Grouping
from data_pipelines.readers.groups_csv import write_groups
from data_pipelines.scene import Scene
from data_pipelines.terminal import console
from gadjax.report.charts import colour_of
from gadjax.report.output import drafted, fill_template
from gadjax.report.trajectories import trajectories
from gadjax.stored import FORMAT_VERSION


def _fingerprint(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def check_folder(folder: Path) -> None:
    """A `groups.csv` is how users keep their labels, so one is replaced only if it is as `predict` left it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out must be a folder, and {folder} is a file.")
    try:
        written = json.loads((folder / "groups.json").read_bytes())["groups_csv_fingerprint"]
    except (OSError, ValueError, KeyError, TypeError):
        written = None
    for path in (folder / "groups.csv", folder / "groups.json"):
        if path.exists() and (written is None or (path.suffix == ".csv" and written != _fingerprint(path))):
            raise InputError(f"{path} was edited, or is not predict's own. Move it away, or choose another --out.")


def write_prediction(folder: Path, scene: Scene, found: Grouping, model: str) -> None:
    spans = scene.together(found.groups)
    # A span that leaves out none of a group's time together would only mark its members as alone for the rest.
    labels = [
        dataclasses.replace(group, frames=None) if group.frames == span and group.activity == "" else group
        for group, span in zip(found.groups, spans, strict=True)
    ]
    groups = [
        {"members": group.members, "activity": group.activity or None, "score": round(group.score, 4)}
        | dict(zip(("first_frame", "last_frame"), group.frames or (None, None), strict=True))
        for group in found.groups
    ]
    with drafted(folder) as draft:
        write_groups(draft / "groups.csv", labels)
        about = {"format_version": FORMAT_VERSION, "groups_csv_fingerprint": _fingerprint(draft / "groups.csv")}
        content = json.dumps({"groups": groups, "outliers": found.outliers} | about, indent=1, ensure_ascii=False)
        (draft / "groups.json").write_text(content + "\n", encoding="utf-8")
        (draft / "report.html").write_text(_page(scene, found, groups, model), encoding="utf-8")
    console.print(f"{_summary(scene, found)}\nReport: {folder / 'report.html'}")


def _summary(scene: Scene, found: Grouping) -> str:
    return f"People: {len(scene.ids):,}. Groups: {len(found.groups):,}. In no group: {len(found.outliers):,}."


def _page(scene: Scene, found: Grouping, groups: list[dict[str, Any]], model: str) -> str:
    first, last = scene.frames[[0, -1]].tolist() if len(scene.frames) else (0, 0)
    return fill_template(
        "prediction.html.jinja",
        subject=f"Groups in {scene.name}",
        summary=_summary(scene, found),
        model=model,
        scene=scene,
        groups=[group | {"colour": colour_of(number)} for number, group in enumerate(groups)],
        outliers=found.outliers,
        sizes=sorted(Counter(len(group.members) for group in found.groups).items()),
        first=first,
        length=last - first + 1,
        picture=trajectories(scene, found) if len(scene.row_box) else None,
    )
