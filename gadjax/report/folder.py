"""A report's folder: `metrics.json`, `report.html` and the files beside it, or a data set's `labels.html`."""

import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.dataset import DataSet
from gadjax.evaluation.benchmarks import Benchmark
from gadjax.evaluation.of_predictions import Evaluation
from gadjax.report.attention import AttentionExample
from gadjax.report.examples import examples, label_examples
from gadjax.report.examples_json import EXAMPLES_FILE, write_examples
from gadjax.report.ownership import PageFolder, is_earlier_releases_page
from gadjax.report.page import CHART_FILES, render
from gadjax.report.pixels.blurring import BLUR_NOTE
from gadjax.report.templates import fill_template
from gadjax.training.log import LogEntry

_PAGE, _METRICS, _LABELS = "report.html", "metrics.json", "labels.html"
_PREDICTION_FILES = re.compile(r"predictions\.txt|truth\.txt|predictions/(\d+_annotations\.txt|[^/]+/groups\.csv)")


def report_folder(path: Path, benchmark: Benchmark | None) -> PageFolder:
    """Without a benchmark, no predictions are written, and any that are there stay: they may be the input."""
    return PageFolder(
        path,
        _PAGE,
        (_METRICS, EXAMPLES_FILE, *CHART_FILES, *(benchmark.files if benchmark else ())),
        keeps_the_rest=benchmark is None,
        is_from_before_seals=functools.partial(_is_of_an_unsealed_report, path),
    )


def _is_of_an_unsealed_report(folder: Path, file: Path) -> bool:
    try:
        metrics = json.loads((folder / _METRICS).read_bytes())
        is_ours, has_predictions = "gadjax" in metrics["versions"], metrics["split"] != "file"
    except OSError, ValueError, KeyError, TypeError:
        return False
    if (name := file.relative_to(folder).as_posix()) == _METRICS:
        return is_ours
    is_expected = name == _PAGE or (has_predictions and bool(_PREDICTION_FILES.fullmatch(name)))
    return is_ours and is_expected and is_earlier_releases_page(folder / _PAGE)


def write_report(
    folder: Path,
    evaluation: Evaluation,
    log: Sequence[LogEntry] = (),
    with_predictions: bool = True,
    blur: bool = False,
    attention: Sequence[AttentionExample] = (),
) -> None:
    with report_folder(folder, evaluation.benchmark if with_predictions else None).drafted() as draft:
        (draft / _METRICS).write_text(json.dumps(evaluation.metrics, indent=1, allow_nan=False) + "\n")
        shown = examples(evaluation.clips, evaluation.predictions, evaluation.benchmark.at_instants, blur)
        write_examples(draft, shown, evaluation.clips, blur)
        page, charts = render(evaluation, shown, log, blur, attention)
        (draft / _PAGE).write_text(page, encoding="utf-8")
        for chart in charts:
            (draft / f"{chart.name}.svg").write_text(chart.svg, encoding="utf-8")
        if with_predictions:
            evaluation.benchmark.write(draft, evaluation.clips, evaluation.predictions)


def labels_folder(path: Path) -> PageFolder:
    return PageFolder(path, _LABELS)


def write_labels(folder: Path, data: DataSet, blur: bool = False) -> Path:
    page = fill_template(
        "labels.html.jinja",
        subject=f"The labels of {data.name}",
        examples=label_examples(data.clips, blur),
        notes=[BLUR_NOTE] * blur,
    )
    with labels_folder(folder).drafted() as draft:
        (draft / _LABELS).write_text(page, encoding="utf-8")
    return folder / _LABELS
