"""The folder that `predict` and `render` write: the groups, their tables, report and overlay, and their scene."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from data_pipelines.datasets.placing import notes_on_places
from data_pipelines.datasets.scene_folder import OVERLAY
from data_pipelines.errors import InputError
from data_pipelines.formats.fingerprints import GROUPS_FILE, fingerprint, written_by_predict
from data_pipelines.grouping import Grouping
from data_pipelines.output import drafted
from data_pipelines.scene import Scene
from data_pipelines.terminal import console
from gadjax.report.overlay import Overlay, write_overlay
from gadjax.report.pixels.blurring import BLUR_NOTE, shown_from_copy, with_heads_blurred
from gadjax.report.prediction_page import PredictionPage
from gadjax.report.review.page import write_review_page
from gadjax.results.clock_times import StartTime
from gadjax.results.corrections import Corrected
from gadjax.results.csv_tables import write_tables
from gadjax.results.folder import REVIEW_PAGE, ResultFolder
from gadjax.results.groups_json import LABELS_FILE, OriginFields, Remembered, group_entries, write_groups_file
from gadjax.results.presentation import Presentation, ZoneSource
from gadjax.results.scene_copy import write_group_labels, write_scene


def save_prediction(
    folder: str | Path,
    scene: Scene,
    found: Grouping,
    model: str = "",
    overlay: bool = True,
    *,
    blur: bool = False,
    start_time: str | StartTime | None = None,
    zones: ZoneSource | None = None,
) -> None:
    """Write what the `predict` command does. `model` is a name for the report."""
    result = ResultFolder(Path(folder).expanduser()).for_scene(scene)
    write_prediction(result, scene, found, model, Presentation.asked(overlay, blur, start_time, zones))


class Prepared(NamedTuple):
    result: ResultFolder
    scene: Scene
    presentation: Presentation


def prepared(result: ResultFolder, scene: Scene, presentation: Presentation) -> Prepared:
    """The scene gets the only pixels that may be shown. This raises if it can't be presented as asked."""
    presentation = presentation.for_scene(scene).over(Presentation(blur=Presentation.stored_in(result.path).blur))
    result = dataclasses.replace(result, blurs=presentation.blur)
    if presentation.blur and scene.footage is not None:
        if scene.on_ground:
            raise InputError(
                f"{scene.name} holds ground positions, and blurring needs boxes to find the heads. Leave out the video."
            )
        if len(scene.row_box):
            scene = with_heads_blurred(scene).noting(BLUR_NOTE)
        else:
            result, scene = dataclasses.replace(result, pixels=None), dataclasses.replace(scene, footage=None)
            scene = scene.noting("Nobody was tracked, so no head could be blurred, and no picture or video is written.")
    return Prepared(result, scene, presentation)


def write_prediction(
    result: ResultFolder,
    scene: Scene,
    found: Grouping,
    model: str,
    presentation: Presentation,
    corrections: Corrected | None = None,
) -> None:
    """With `corrections`, the groups are those of the folder's own labels, which stay as they are."""
    lasting_notes = found.notes if corrections else (*scene.notes, *found.notes)
    result, scene, presentation = prepared(result, scene, presentation)
    remembered = Remembered(
        origin=OriginFields(scene=scene.name, model=model, notes=lasting_notes), presentation=presentation.as_fields()
    )
    if found.activities:
        remembered["origin"]["activities"] = found.activities
    notes = [*lasting_notes, *scene.notes, *notes_on_places(scene, presentation.zones)]
    with drafted(result.path, result.replaced) as draft:
        notes += write_scene(draft, scene, result)
        scene = shown_from_copy(scene, draft)
        if corrections is None:
            write_group_labels(draft / LABELS_FILE, scene, found)
        else:
            remembered["corrections"] = corrections.fields
            notes += corrections.notes
        entries = group_entries(scene, found, presentation)
        write_tables(draft, scene, found, entries, presentation)
        page, drawn = PredictionPage(scene, found, entries, presentation), Overlay()
        if presentation.overlay and scene.footage is not None and not scene.on_ground:
            drawn = write_overlay(draft / OVERLAY, scene, scene.footage, found, page.pictured)
        notes = [*dict.fromkeys([*notes, *drawn.notes])]
        page.write(draft, model, notes, drawn.pictures)
        write_review_page(draft, result, scene, found)
        write_groups_file(draft / GROUPS_FILE, entries, found, notes, _fingerprints(result, draft), remembered)
    pages = f"Review: {result.path / REVIEW_PAGE}", f"Report: {result.path / 'report.html'}"
    console.print("\n".join([*notes, page.summary, *pages]))


def _fingerprints(result: ResultFolder, draft: Path) -> dict[str, str]:
    """They cover the new files, and those of earlier runs that stay. An edited one keeps the old, which protects it."""
    leaving = result.replaced()
    staying = {
        name: mark
        for name, mark in written_by_predict(result.path).items()
        if (result.path / name).exists() and result.path / name not in leaving
    }
    return dict(sorted((staying | {path.name: fingerprint(path) for path in draft.iterdir()}).items()))
