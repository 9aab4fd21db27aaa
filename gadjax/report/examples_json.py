"""A report keeps its examples in `examples.json`, so that `compare` needs neither the data nor the models."""

import base64
import dataclasses
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from data_pipelines.errors import InputError
from data_pipelines.formats.tables import expected_fields, read_json
from data_pipelines.scene import Scene
from gadjax.report.examples import Example, LegendEntry, Side
from gadjax.report.pixels.blurring import BlurredFootage
from gadjax.report.pixels.smearing import smeared
from gadjax.report.templates import jpeg_text
from gadjax.storage.versions import EXAMPLES_FORMAT

EXAMPLES_FILE = "examples.json"


class StoredExamples(NamedTuple):
    examples: list[Example]
    are_blurred: bool


def write_examples(folder: Path, examples: Sequence[Example], clips: Sequence[Scene], are_blurred: bool) -> None:
    """Where the pixels are not blurred, each example says which regions blurring would cover."""
    footage = {clip.name: BlurredFootage(clip.footage, clip) for clip in clips if clip.footage is not None}

    def heads(example: Example) -> list[list[float]]:
        if are_blurred or example.jpeg is None:
            return []
        own = footage[example.clip]
        return list((own.heads()(example.frame) * own.scale_to(example.size)).round(1).tolist())

    listed = [dataclasses.asdict(example) | {"heads": heads(example)} for example in examples]
    content = {"format_version": EXAMPLES_FORMAT.version, "blurred": are_blurred, "examples": listed}
    (folder / EXAMPLES_FILE).write_text(json.dumps(content) + "\n")


def read_examples(folder: Path, blur: bool = False) -> StoredExamples:
    path, examples = folder / EXAMPLES_FILE, []
    with expected_fields(path):
        content = read_json(path)
        EXAMPLES_FORMAT.checked_version(path, content["format_version"])
        for fields in content["examples"]:
            (width, height), jpeg = fields["size"], fields["jpeg"]
            if blur and jpeg and not content["blurred"]:
                jpeg = _blurred(jpeg, np.array(fields["heads"], float).reshape(len(fields["heads"]), 4), path)
            truth, predicted = (_side(**side) for side in fields["sides"])
            about = str(fields["clip"]), int(fields["frame"]), str(fields["title"]), (int(width), int(height))
            examples.append(Example(*about, jpeg, [truth, predicted], bool(fields["on_ground"])))
        return StoredExamples(examples, blur or bool(content["blurred"]))


def _side(
    title: str,
    boxes: list[tuple[str, str, list[float]]],
    legend: list[tuple[str, str, float, str, list[float]]],
    paths: list[str],
) -> Side:
    """Every number is converted here, so that a damaged file is named before anything is drawn."""
    return Side(
        title,
        [(person, colour, _numbers(box, 4)) for person, colour, box in boxes],
        [
            LegendEntry(colour, str(activity), float(score), str(number), _numbers(place, 2))
            for colour, activity, score, number, place in legend
        ],
        list(paths),
    )


def _numbers(values: list[float], count: int) -> list[float]:
    return list(np.asarray_chkfinite(values, float).reshape(count).tolist())


def _blurred(jpeg: str, heads: Float[np.ndarray, "N 4"], path: Path) -> str:
    try:
        return jpeg_text(smeared(Image.open(io.BytesIO(base64.b64decode(jpeg)), formats=["JPEG"]), heads))
    except OSError:
        raise InputError(f"{path} holds a damaged picture. Write the report again with gadjax evaluate.") from None
