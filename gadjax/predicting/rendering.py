"""A result is made again from its labels and tracks, which stay as they are. No model is loaded."""

import dataclasses
from pathlib import Path

from data_pipelines.datasets.scene_folder import OVERLAY, TRACK_FILES, read_stored_scene, tracks_in
from data_pipelines.errors import InputError
from data_pipelines.formats.fingerprints import GROUPS_FILE
from data_pipelines.output import make_whole
from data_pipelines.terminal import console, printable
from gadjax.report.prediction import write_prediction
from gadjax.report.summary import status_counts, write_summary
from gadjax.results.clock_times import StartTime
from gadjax.results.corrections import ModelsAnswer, corrected
from gadjax.results.folder import ResultFolder
from gadjax.results.groups_json import LABELS_FILE
from gadjax.results.presentation import Presentation, ZoneSource
from gadjax.results.receipt import Receipt, outcome_of, result_version
from gadjax.results.summary_csv import SUMMARY_PAGE, SUMMARY_TABLE, Outcome, SummaryRow, read_summary_table


def render_prediction(
    folder: str | Path,
    *,
    video: str | Path | None = None,
    overlay: bool | None = None,
    blur: bool = False,
    start_time: str | StartTime | None = None,
    zones: ZoneSource | None = None,
) -> None:
    """Do what the `render` command does, for one result or a folder of many. What is not given stays as it was."""
    folder, asked = Path(folder).expanduser(), Presentation.asked(True, blur, start_time, zones)
    make_whole(folder)
    if tracks_in(folder) or (folder / GROUPS_FILE).exists():
        _render(folder, None if video is None else Path(video).expanduser(), asked, overlay)
        if Receipt.read(folder) and ((parent := folder.resolve().parent) / SUMMARY_PAGE).exists():
            console.print(f"To bring the summary up to date too, render {parent}")
        return
    results = sorted(path.parent for path in folder.glob(f"[!.]*/{GROUPS_FILE}"))
    if not results:
        raise InputError(f"{folder} is no result of gadjax predict, and holds none. Give the folder of its --out.")
    if video is not None or start_time is not None:
        raise InputError("--video and --start-time are for one recording. Render its own folder with them.")
    _render_many(folder, results, asked, overlay)


def _render(folder: Path, video: Path | None, asked: Presentation, overlay: bool | None) -> Outcome:
    if not (folder / LABELS_FILE).is_file():
        raise InputError(f"{folder} has no {LABELS_FILE}.")
    receipt, version = Receipt.read(folder), result_version(folder)
    overlay = Presentation.stored_in(folder).overlay if overlay is None else overlay
    result = ResultFolder(folder, folder, video, blurs=asked.blur, keeps_its_labels=True).checked()
    answer, scene = ModelsAnswer.stored_in(folder), read_stored_scene(folder, video)
    scene = dataclasses.replace(scene, name=answer.scene_name or scene.name)
    if overlay and scene.footage is None and (folder / OVERLAY).exists():
        raise InputError(f"{folder} has no video to draw {OVERLAY} on again. Give --video, or --no-overlay to drop it.")
    corrections = corrected(folder, scene, answer)
    presentation = dataclasses.replace(asked, overlay=overlay)
    write_prediction(result.for_scene(scene), scene, corrections.found, answer.model, presentation, corrections)
    _point_out_unread_files(folder)

    outcome = outcome_of(scene, corrections.found, folder)
    if receipt is not None and receipt.result_version == version:  # so that predict still passes over this video
        dataclasses.replace(receipt, result_version=result_version(folder), outcome=outcome).write(folder)
    return outcome


def _point_out_unread_files(folder: Path) -> None:
    """A browser saves a second download as groups (1).csv, and gt/gt.txt hides a tracks.txt."""
    for read in filter(None, [folder / LABELS_FILE, tracks_in(folder)]):
        name = Path(LABELS_FILE if read.name == LABELS_FILE else TRACK_FILES[-1])
        for other in sorted([*folder.glob(f"{name.stem}*([0-9]*){name.suffix}"), *folder.glob(name.name)]):
            if other.stat().st_mtime > read.stat().st_mtime:
                console.print(f"{other} is newer than {read}, and was not read. To use it, put it in that one's place.")


def _render_many(out: Path, results: list[Path], asked: Presentation, overlay: bool | None) -> None:
    """One that fails stops no other, and keeps its earlier result and its row in the summary."""
    rows = {row.folder: row for row in read_summary_table(out / SUMMARY_TABLE)}
    failures = []
    for number, folder in enumerate(results, 1):
        console.print(f"Result {number:,} of {len(results):,}: {folder}")
        try:
            make_whole(folder)
            outcome = _render(folder, None, asked, overlay)
        except (InputError, OSError) as error:
            failures.append(f"{folder}: {error}")
            continue
        name, receipt = printable(folder.name), Receipt.read(folder)
        video = rows[name].video if name in rows else receipt.video if receipt else name
        rows[name] = SummaryRow(video, folder.name, outcome)
    write_summary(out, [*rows.values()])
    console.print(f"{status_counts([*rows.values()])}\nSummary: {out / SUMMARY_PAGE}")
    if failures:
        raise InputError("\n  ".join([f"{len(failures):,} of {len(results):,} results stay as they were:", *failures]))
