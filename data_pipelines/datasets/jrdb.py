"""JRDB's stitched panoramas (Martín-Martín et al.), with the groups of JRDB-Act (Ehsanpour et al.)."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.dataset import DataSet
from data_pipelines.datasets.jrdb_motions import JrdbMotions
from data_pipelines.datasets.locating import locate
from data_pipelines.errors import Faults, InputError
from data_pipelines.footage.frame_folder import FrameFolder
from data_pipelines.formats.jrdb_text import CORNERS, IMAGE_SIZE, LAYOUT, SPELLINGS, numbered_groups
from data_pipelines.formats.tables import expected_fields, read_json, read_table
from data_pipelines.grouping import Grouping
from data_pipelines.scene import Scene

SEQUENCES = 27
VALIDATION = {
    2: "clark-center-2019-02-28_1",
    7: "gates-ai-lab-2019-02-08_0",
    11: "huang-2-2019-01-25_0",
    16: "meyer-green-2019-03-16_0",
    17: "nvidia-aud-2019-04-18_0",
    25: "tressider-2019-03-16_1",
    26: "tressider-2019-04-26_2",
}
_FPS = 15
_LABEL_FOLDERS = ("labels/labels_2d_activity_social_stitched", "labels/labels_2d_stitched")
_EXPORT, _IMAGES = "gt_group.txt", "images/image_stitched"
_PARTS = {name for folder in (*_LABEL_FOLDERS, _IMAGES) for name in folder.split("/")}
_VALIDATION_NUMBERS = {name: number for number, name in VALIDATION.items()}
_FEWEST_VALIDATION_CLIPS_OF_THE_WHOLE = 350
_HOW_TO_GET = """JRDB is at https://jrdb.erc.monash.edu
Pass --config.data.root=DIR, where DIR holds labels/labels_2d_stitched/<sequence>.json or the export gt_group.txt.
A model with pixels also needs images/image_stitched/<sequence>/000015.jpg and so on."""


class _LabelledSequence(NamedTuple):
    number: int
    """The toolkit numbers the sequences from 0, in order of name."""
    scene: Scene
    row_group: Int[np.ndarray, " R"]
    """Each row has its group number as the file gives it."""


def read_jrdb(root: Path, pixels: bool = False, key_frames: bool = False) -> DataSet:
    """Each sequence is one scene of its key frames, one a second. With `key_frames`, each of those is one clip."""
    given, root = root, jrdb_folder(root)
    export, label_files = (given, []) if given.is_file() else (root / _EXPORT, _label_files(root))
    if not label_files and not export.is_file():
        raise InputError(f"Found no JRDB labels in {root}.\n{_HOW_TO_GET}")
    sequences = _read_label_files(label_files) if label_files else _read_export(export)

    splits: dict[str, list[Scene]] = {"train": [], "validation": [], "test": []}
    faults, motions = Faults(), JrdbMotions(root)
    for number, scene, row_group in sequences:
        with faults.gather():
            scene = motions.added_to(scene, number)
            if pixels:
                folder = root / _IMAGES / scene.name if label_files else _numbered_folder(root / _IMAGES, number)
                scene = dataclasses.replace(scene, footage=_footage(folder, scene))
            is_held_out = scene.name in _VALIDATION_NUMBERS if label_files else number in VALIDATION
            clips = _key_clips(scene, row_group, number) if key_frames else [scene]
            splits["validation" if is_held_out else "train"] += clips
    faults.raise_any(root)

    is_partial = len(sequences) < SEQUENCES
    notes = (f"Only part of JRDB: {len(sequences)} of its {SEQUENCES} sequences.",) if is_partial else ()
    if not key_frames:
        return DataSet("JRDB", "groups", ("",), splits, notes=notes)
    is_whole = not is_partial and len(splits["validation"]) > _FEWEST_VALIDATION_CLIPS_OF_THE_WHOLE
    return DataSet("JRDB-Act", "jrdb", ("",), splits, notes=notes, protocol="jrdb/validation" if is_whole else "")


def jrdb_folder(root: Path) -> Path:
    """The root may be the export itself, or a folder above the labels."""
    return root.parent if root.is_file() else locate(root, "JRDB's labels", _holds_labels, _PARTS) or root


def _holds_labels(folder: Path) -> bool:
    return bool(_label_files(folder)) or (folder / _EXPORT).is_file()


def _label_files(root: Path) -> list[Path]:
    for name in _LABEL_FOLDERS:
        if files := sorted((root / name).glob("[!.]*.json")):
            return files
    return []


def _key_clips(scene: Scene, row_group: Int[np.ndarray, " R"], number: int) -> list[Scene]:
    """A clip has a key frame's people and groups, with their boxes there and in the key frame before."""
    clips, unlabelled = [], dataclasses.replace(scene, truth=None, row_group=None, row_motion=None)
    for time, rows in enumerate(scene.rows_by_frame()):
        in_either_frame = np.isin(scene.row_time, (time - 1, time))
        is_in_key_frame = np.isin(scene.row_person, scene.row_person[rows])
        clip = unlabelled.only(in_either_frame & is_in_key_frame).cut(max(time - 1, 0), time + 1)
        frame, truth = int(scene.frames[time]), numbered_groups(clip.ids, row_group[rows])
        clips.append(dataclasses.replace(clip, name=f"{number}/{frame}", key_frame=frame, truth=truth, recording=scene))
    return clips


def _sequence(
    number: int,
    name: str,
    frame: Int[np.ndarray, " R"],
    track: Int[np.ndarray, " R"],
    group: Int[np.ndarray, " R"],
    boxes: Float[np.ndarray, "R 4"],
) -> _LabelledSequence:
    scene = Scene.from_rows(name, frame, track, boxes, image_size=IMAGE_SIZE, fps=_FPS, panorama=True)
    truth = Grouping.by_votes(scene.ids, zip(track.tolist(), group.tolist(), strict=True))
    # These are the rows that the scene keeps, in its order: by frame, and then by track.
    _, kept_rows = np.unique(np.column_stack([frame, track]), axis=0, return_index=True)
    from_one = group[kept_rows] - group.min(initial=0) + 1
    return _LabelledSequence(number, dataclasses.replace(scene, truth=truth, row_group=from_one), group[kept_rows])


def _read_export(path: Path) -> list[_LabelledSequence]:
    table = read_table(path, LAYOUT, SPELLINGS)
    if table.has("sequence", "frame", *CORNERS, "group") and not table.has("track"):
        raise InputError(
            f"{path} has no track ids. JRDB's toolkit writes these nine columns for scoring, and a model also needs "
            "to know who is who from one key frame to the next.\n"
            "Pass --config.data.root=DIR, where DIR holds the labels that it was made from, "
            "labels/labels_2d_stitched/<sequence>.json, or a gt_group.txt with the track id as a tenth column.\n"
            "As it is, the file can be the --truth of `gadjax evaluate --benchmark jrdb --predictions FILE`."
        )
    sequence = table.integers("sequence", 0, SEQUENCES - 1)
    frame, track, group = (table.integers(name) for name in ("frame", "track", "group"))
    boxes = np.stack([table.numbers(name) for name in CORNERS], axis=1)
    sequences = []
    for number in np.unique(sequence).tolist():
        rows = sequence == number
        sequences.append(_sequence(number, str(number), frame[rows], track[rows], group[rows], boxes[rows]))
    return sequences


def _read_label_files(files: list[Path]) -> list[_LabelledSequence]:
    # In a partial copy a training sequence's number is unknown, and must not be another's.
    first_number = 0 if len(files) == SEQUENCES else SEQUENCES
    sequences, faults = [], Faults()
    for number, path in enumerate(files, first_number):
        with faults.gather():
            sequences.append(_read_labels(path, _VALIDATION_NUMBERS.get(path.stem, number)))
    faults.raise_any(files[0].parent)
    return sequences


def _read_labels(path: Path, number: int) -> _LabelledSequence:
    """As in the official truth, `no_eval` people and boxes that leave the image are left out."""
    image_width, image_height = IMAGE_SIZE
    labels, boxes = [], []
    with expected_fields(path):
        for image, people in read_json(path)["labels"].items():
            frame = int(Path(image).stem)
            is_key_frame = frame != 0 and frame % _FPS == 0
            if not is_key_frame:
                continue
            for person in people:
                x, y, width, height = map(float, person["box"])
                is_inside = 0 <= x <= x + width <= image_width and 0 <= y <= y + height <= image_height
                is_ignored = str(person.get("attributes", {}).get("no_eval")).lower() == "true"
                if is_inside and not is_ignored:
                    _, _, track = person["label_id"].rpartition(":")
                    labels.append((frame, int(track), int(person["social_group"]["cluster_ID"])))
                    boxes.append((x, y, x + width, y + height))
        frames, tracks, groups = np.array(labels, int).reshape(-1, 3).T
    return _sequence(number, path.stem, frames, tracks, groups, np.array(boxes))


def _numbered_folder(images: Path, number: int) -> Path:
    folders = sorted(images.glob("[!.]*/"))
    if len(folders) != SEQUENCES:
        raise InputError(
            f"The export numbers its sequences, so {images} must hold all {SEQUENCES}, not {len(folders)}. "
            "For positions alone, pass --config.model.backbone=none."
        )
    return folders[number]


def _footage(folder: Path, scene: Scene) -> FrameFolder:
    frames = scene.frames.tolist()
    footage = FrameFolder(folder, {frame: f"{frame:06}.jpg" for frame in frames})
    footage.check(frames)
    return footage
