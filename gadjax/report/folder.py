"""A report's folder: `metrics.json`, `report.html` and the predictions."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gadjax.benchmarks import BENCHMARKS
from gadjax.report.output import drafted
from gadjax.report.page import render
from gadjax.scoring import Evaluation


def write_report(
    folder: Path, evaluation: Evaluation, log: Sequence[dict[str, Any]] = (), with_predictions: bool = True
) -> None:
    with drafted(folder) as draft:
        (draft / "metrics.json").write_text(json.dumps(evaluation.metrics, indent=1, allow_nan=False) + "\n")
        (draft / "report.html").write_text(render(evaluation, log), encoding="utf-8")
        if with_predictions:
            BENCHMARKS[evaluation.data.benchmark].write(draft, evaluation.clips, evaluation.predictions)
