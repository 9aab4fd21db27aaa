"""The folder that `predict` writes: the groups, their report and overlay, and the scene that they were found in."""

from pathlib import Path

from data_pipelines.datasets.scene_folder import OVERLAY
from data_pipelines.formats.fingerprints import GROUPS_FILE, fingerprint, written_by_predict
from data_pipelines.grouping import Grouping
from data_pipelines.output import drafted
from data_pipelines.scene import Scene
from data_pipelines.terminal import console
from gadjax.report.overlay import Overlay, write_overlay
from gadjax.report.pixels.blurring import BLUR_NOTE, with_heads_blurred
from gadjax.report.prediction_page import PredictionPage
from gadjax.report.review.page import write_review_page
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
    if presentation.blur and scene.footage is not None:
        scene = with_heads_blurred(scene).noting(BLUR_NOTE)
    with drafted(result.path, result.replaced) as draft:
        folder_notes = write_scene(draft, scene, result)
        entries = group_entries(scene, found, presentation)
        page, drawn = PredictionPage(scene, found, entries, presentation), Overlay()
        if presentation.overlay and scene.footage is not None and not scene.on_ground:
            drawn = write_overlay(draft / OVERLAY, scene, scene.footage, found, page.pictured)
        notes = [*dict.fromkeys([*scene.notes, *found.notes, *drawn.notes, *folder_notes])]
        write_group_labels(draft / LABELS_FILE, scene, found)
        page.write(draft, model, notes, drawn.pictures)
        write_review_page(draft, result, scene, found)
        write_groups_file(draft / GROUPS_FILE, entries, found, notes, _fingerprints(result, draft))
    console.print("\n".join([*notes, page.summary, f"Report: {result.path / 'report.html'}"]))


def _fingerprints(result: ResultFolder, draft: Path) -> dict[str, str]:
    """They cover the new files, and those of earlier runs that stay."""
    leaving = result.replaced()
    staying = {
        name: mark
        for name, mark in written_by_predict(result.path).items()
        if (result.path / name).exists() and result.path / name not in leaving
    }
    return staying | {path.name: fingerprint(path) for path in sorted(draft.iterdir())}
