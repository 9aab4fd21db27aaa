"""A report's folder: `metrics.json`, `report.html` and the predictions."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gadjax.benchmarks import BENCHMARKS
from gadjax.report.page import render
from gadjax.scoring import Evaluation


def write_report(
    folder: Path, evaluation: Evaluation, log: Sequence[dict[str, Any]] = (), with_predictions: bool = True
) -> None:
    """The files move into place only when all are whole. Other files in the folder are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
        draft = Path(scratch)
        (draft / "metrics.json").write_text(json.dumps(evaluation.metrics, indent=1, allow_nan=False) + "\n")
        (draft / "report.html").write_text(render(evaluation, log), encoding="utf-8")
        if with_predictions:
            BENCHMARKS[evaluation.data.benchmark].write(draft, evaluation.clips, evaluation.predictions)
        for file in list(filter(Path.is_file, draft.rglob("*"))):
            target = folder / file.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
