"""The folder that `predict` writes: the groups, their report and overlay, and the scene that they were found in."""

from pathlib import Path

from data_pipelines.datasets.scene_folder import OVERLAY
from data_pipelines.formats.fingerprints import GROUPS_FILE, fingerprint, written_by_predict
from data_pipelines.grouping import Grouping
from data_pipelines.output import drafted
from data_pipelines.scene import Scene
from data_pipelines.terminal import console
from gadjax.report.overlay import Overlay, write_overlay
from gadjax.report.templates import fill_template
from gadjax.report.timeline import MOST_LISTED, timeline
from gadjax.report.trajectories import trajectories
from gadjax.results.folder import ResultFolder
from gadjax.results.groups_json import LABELS_FILE, group_entries, write_groups_file
from gadjax.results.presentation import Presentation
from gadjax.results.scene_copy import write_group_labels, write_scene


def save_prediction(folder: str | Path, scene: Scene, found: Grouping, model: str = "", overlay: bool = True) -> None:
    """Write what the `predict` command does. `model` is a name for the report."""
    result = ResultFolder(Path(folder).expanduser()).for_scene(scene)
    write_prediction(result, scene, found, model, Presentation(overlay))


def write_prediction(
    result: ResultFolder, scene: Scene, found: Grouping, model: str, presentation: Presentation
) -> None:
    with drafted(result.path, result.replaced) as draft:
        folder_notes = write_scene(draft, scene, result)
        entries = group_entries(scene, found, presentation)
        shown, drawn = timeline(scene, entries), Overlay()
        if presentation.overlay and scene.footage is not None and not scene.on_ground:
            drawn = write_overlay(draft / OVERLAY, scene, scene.footage, found, {group.id for group in shown.groups})
        notes = [*dict.fromkeys([*scene.notes, *found.notes, *drawn.notes, *folder_notes])]
        write_group_labels(draft / LABELS_FILE, scene, found)
        summary = f"People: {len(scene.ids):,}. Groups: {shown.group_count:,}. In no group: {len(found.outliers):,}."
        summary += f" Episodes: {len(entries):,}." * (len(entries) > shown.group_count)
        page = fill_template(
            "prediction.html.jinja",
            subject=f"Groups in {scene.name}",
            summary=summary,
            notes=notes,
            model=model,
            overlay=OVERLAY if (draft / OVERLAY).exists() else None,
            scene=scene,
            found=found,
            timeline=shown,
            most_listed=MOST_LISTED,
            pictures=drawn.pictures,
            paths=trajectories(scene, found) if len(scene.row_box) else None,
        )
        (draft / "report.html").write_text(page, encoding="utf-8")
        write_groups_file(draft / GROUPS_FILE, entries, found, notes, _fingerprints(result, draft))
    console.print("\n".join([*notes, summary, f"Report: {result.path / 'report.html'}"]))


def _fingerprints(result: ResultFolder, draft: Path) -> dict[str, str]:
    """They cover the new files, and those of earlier runs that stay."""
    leaving = result.replaced()
    staying = {
        name: mark
        for name, mark in written_by_predict(result.path).items()
        if (result.path / name).exists() and result.path / name not in leaving
    }
    return staying | {path.name: fingerprint(path) for path in sorted(draft.iterdir())}
