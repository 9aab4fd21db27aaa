"""`report.html`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gadjax.evaluation.metrics.cafe import THRESHOLDS, ActivityMatches, confusion_matrix
from gadjax.evaluation.metrics.jrdb import SIZES
from gadjax.evaluation.of_predictions import Evaluation
from gadjax.evaluation.summary import (
    FRACTIONS,
    activity_title,
    caveats,
    format_score,
    reads_positions_only,
    score_rows,
    score_table,
    subject,
)
from gadjax.report import charts
from gadjax.report.charts import Chart, line_chart
from gadjax.report.examples import examples
from gadjax.report.templates import fill_template
from gadjax.training.log import LogEntry

_FACTS = {
    "split": "Split",
    "step": "Checkpoint step",
    "model": "Model",
    "parameters": "Parameters",
    "backbone": "Backbone",
    "seed": "Seed",
    "batch_size": "Batch size",
    "micro_batch_size": "Micro-batch size (the clips that BatchNorm sees at once)",
    "devices": "Scored on",
}
_NOT_LOSSES = ("step", "epoch", "learning_rate", "gradient_norm", "clips_per_second", "input_share", "validation")


def render(evaluation: Evaluation, log: Sequence[LogEntry]) -> str:
    metrics, at_instants = evaluation.metrics, evaluation.benchmark.at_instants
    return fill_template(
        "report.html.jinja",
        format_score=format_score,
        metrics=metrics,
        subject=subject(metrics),
        caveats=caveats(metrics),
        scores=score_table(metrics),
        facts={title: metrics[key] for key, title in _FACTS.items() if metrics.get(key) is not None}
        | metrics.get("versions", {}),
        positions_only=reads_positions_only(metrics),
        thresholds=THRESHOLDS,
        sizes=SIZES,
        rows=score_rows(metrics),
        by_activity=None if at_instants else _by_activity(evaluation),
        training_charts=_training_charts(log),
        examples=examples(evaluation.clips, evaluation.predictions, at_instants),
        plot=(charts.WIDTH, charts.HEIGHT),
    )


class _ByActivity(NamedTuple):
    found: dict[str, ActivityMatches]
    precision_charts: list[Chart]
    confusion: list[list[int]]


def _by_activity(evaluation: Evaluation) -> _ByActivity:
    activities, results = evaluation.data.activities, evaluation.results
    found = dict(zip(map(activity_title, activities), results.matches, strict=True))
    precision_charts = [_precision_chart(found, threshold) for threshold in THRESHOLDS]
    return _ByActivity(found, precision_charts, confusion_matrix(results.pairs, activities).tolist())


def _precision_chart(found: dict[str, ActivityMatches], threshold: float) -> Chart:
    series = {}
    for name, one in found.items():
        if one.true_groups:
            recall, precision = one.ranking(threshold).curve()
            # Steps, whose area is the AP.
            series[name] = np.repeat([0, *recall], 2)[1:], np.append(np.repeat(precision, 2), 0)
    return line_chart(f"Precision at Group IoU {threshold}", "Recall", series, top=1)


def _training_charts(log: Sequence[LogEntry]) -> list[Chart]:
    def chart(title: str, entries: Sequence[LogEntry], names: Sequence[str]) -> Chart:
        steps = [entry["step"] for entry in entries]
        return line_chart(title, "Step", {name: (steps, [entry.get(name) or 0 for entry in entries]) for name in names})

    if not log:
        return []
    drawn = [chart("Training loss and its unweighted parts", log, [key for key in log[0] if key not in _NOT_LOSSES])]
    if validations := [{"step": entry["step"], **entry["validation"]} for entry in log if "validation" in entry]:
        names = [key for key in validations[-1] if key != "step"]
        # Fractions would lie flat beside percentages, so each get a chart of their own.
        for title, are_fractions in (("Validation, in percent", False), ("Validation, from 0 to 1", True)):
            if shown := [name for name in names if (name in FRACTIONS) == are_fractions]:
                drawn.append(chart(title, validations, shown))
    return drawn
