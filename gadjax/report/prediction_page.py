"""`predict`'s `report.html`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from data_pipelines.datasets.scene_folder import OVERLAY
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.report.templates import fill_template
from gadjax.report.timeline import MOST_LISTED, timeline
from gadjax.report.trajectories import trajectories
from gadjax.results.groups_json import GroupEntry
from gadjax.results.presentation import Presentation
from gadjax.results.summary_csv import REPORT


class PredictionPage:
    def __init__(self, scene: Scene, found: Grouping, entries: list[GroupEntry], presentation: Presentation) -> None:
        self._scene, self._found, self._entries, self._presentation = scene, found, entries, presentation
        self._timeline = timeline(scene, entries)

    @property
    def pictured(self) -> set[int]:
        """These are the ids of the groups that it has room for a picture of."""
        return {group.id for group in self._timeline.groups}

    @property
    def summary(self) -> str:
        groups, episodes = self._timeline.group_count, len(self._entries)
        counts = f"People: {len(self._scene.ids):,}. Groups: {groups:,}. In no group: {len(self._found.outliers):,}."
        return counts + f" Episodes: {episodes:,}." * (episodes > groups)

    def write(self, draft: Path, model: str, notes: Sequence[str], pictures: Mapping[int, str]) -> None:
        """The page links to those of the result's other files that are in the draft already."""
        scene, found = self._scene, self._found
        page = fill_template(
            "prediction.html.jinja",
            subject=f"Groups in {scene.name}",
            summary=self.summary,
            notes=notes,
            model=model,
            overlay=OVERLAY if (draft / OVERLAY).exists() else None,
            scene=scene,
            found=found,
            timeline=self._timeline,
            most_listed=MOST_LISTED,
            pictures=pictures,
            paths=trajectories(scene, found) if len(scene.row_box) else None,
        )
        (draft / REPORT).write_text(page, encoding="utf-8")
