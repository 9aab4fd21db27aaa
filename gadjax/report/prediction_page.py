"""`predict`'s `report.html`, which leads with the answers and then lists the groups."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from data_pipelines.datasets.scene_folder import OVERLAY
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene
from gadjax.report.answers.gathering import gathering_map, keeps_its_view
from gadjax.report.answers.headline import dwell_breakdowns, headline
from gadjax.report.answers.over_time import TimeScale, charts_over_time
from gadjax.report.charts import Chart
from gadjax.report.templates import fill_template
from gadjax.report.timeline import MOST_LISTED, timeline
from gadjax.report.trajectories import trajectories
from gadjax.results.csv_tables import EPISODES_FILE, PEOPLE_FILE
from gadjax.results.figures.counting import tally
from gadjax.results.figures.totals import FIGURES_FILE, totals_of, write_figures
from gadjax.results.folder import REVIEW_PAGE
from gadjax.results.groups_json import GroupEntry
from gadjax.results.presentation import Presentation
from gadjax.results.summary_csv import REPORT

_MOST_PICTURES = 200
_LINKS = {
    REVIEW_PAGE: "Review and correct the groups",
    PEOPLE_FILE: f"People by frame ({PEOPLE_FILE})",
    EPISODES_FILE: f"Episodes ({EPISODES_FILE})",
}


class PredictionPage:
    def __init__(self, scene: Scene, found: Grouping, entries: list[GroupEntry], presentation: Presentation) -> None:
        self._scene, self._found, self._entries, self._presentation = scene, found, entries, presentation
        self._timeline = timeline(scene, entries)

    @property
    def pictured(self) -> set[int]:
        """These are the ids of the groups that it has room for a picture of."""
        longest_first = sorted(self._timeline.groups, key=lambda group: -group.length)
        return {group.id for group in longest_first[:_MOST_PICTURES]}

    @property
    def summary(self) -> str:
        groups, episodes = self._timeline.group_count, len(self._entries)
        counts = f"People: {len(self._scene.ids):,}. Groups: {groups:,}. In no group: {len(self._found.outliers):,}."
        return counts + f" Episodes: {episodes:,}." * (episodes > groups)

    def write(self, draft: Path, model: str, notes: Sequence[str], pictures: Mapping[int, str]) -> None:
        """This writes the figures too. An overlay to show must be in the draft already."""
        scene, found, presentation = self._scene, self._found, self._presentation
        counted = tally(scene, found, presentation.zones)
        totals = totals_of(scene, self._entries, counted, presentation.zones)
        write_figures(draft / FIGURES_FILE, totals)

        scale = TimeScale(totals.unit, presentation.start_time if scene.fps else None)
        footage = scene.footage if presentation.overlay and not scene.on_ground else None
        has_time = len(scene.frames) > 1 and len(scene.row_box) > 0
        paths = trajectories(scene, found) if len(scene.row_box) else None
        page = fill_template(
            "prediction.html.jinja",
            subject=f"Groups in {scene.name}",
            headline=headline(totals, has_time),
            links=_LINKS,
            over_time=charts_over_time(counted, scale) if has_time else [],
            dwell=dwell_breakdowns(totals) if has_time else [],
            gathering=gathering_map(scene, counted, presentation.zones, footage) if counted.groups.any() else None,
            keeps_its_view=keeps_its_view(scene),
            time_text=scale.text,
            notes=notes,
            model=model,
            overlay=OVERLAY if (draft / OVERLAY).exists() else None,
            scene=scene,
            found=found,
            timeline=self._timeline,
            most_listed=MOST_LISTED,
            pictures=pictures,
            paths=paths,
            paths_chart=paths and Chart.filled("paths", "paths", paths=paths),
        )
        (draft / REPORT).write_text(page, encoding="utf-8")
