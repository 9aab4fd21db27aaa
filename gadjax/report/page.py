"""`report.html`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gadjax.evaluation.metrics.cafe import THRESHOLDS, ActivityMatches, confusion_matrix
from gadjax.evaluation.metrics.jrdb import SIZES
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.evaluation.of_predictions import Evaluation
from gadjax.evaluation.summary import (
    FRACTIONS,
    activity_title,
    baseline_rows,
    caveats,
    format_score,
    reads_positions_only,
    score_rows,
    score_table,
    subject,
)
from gadjax.report.attention import AttentionExample
from gadjax.report.charts import OUTLIER_COLOUR, Chart, ChartBar, bar_chart, colour_of, line_chart
from gadjax.report.examples import Example, worst_cases
from gadjax.report.pixels.blurring import BLUR_NOTE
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
_SCORES, _LOSS, _IN_PERCENT, _IN_FRACTIONS = (
    f"chart_{name}" for name in ("half_f1", "training_loss", "validation_in_percent", "validation_from_0_to_1")
)
_PRECISION = {threshold: f"chart_precision_at_{threshold}" for threshold in THRESHOLDS}
CHART_FILES = tuple(f"{name}.svg" for name in (_SCORES, _LOSS, _IN_PERCENT, _IN_FRACTIONS, *_PRECISION.values()))
"""A report writes those of these that it has the data for."""


def render(
    evaluation: Evaluation,
    examples: Sequence[Example],
    log: Sequence[LogEntry],
    blur: bool = False,
    attention: Sequence[AttentionExample] = (),
) -> tuple[str, list[Chart]]:
    """This returns the page, and the charts whose files it links to."""
    metrics, at_instants = evaluation.metrics, evaluation.benchmark.at_instants
    by_activity = None if at_instants or evaluation.data.multi_label else _by_activity(evaluation)
    blur = blur and any(clip.footage for clip in evaluation.clips)
    score_chart, training_charts = _score_chart(metrics), _training_charts(log)
    page = fill_template(
        "report.html.jinja",
        format_score=format_score,
        metrics=metrics,
        subject=subject(metrics),
        caveats=caveats(metrics) + [BLUR_NOTE] * blur,
        scores=score_table(metrics),
        facts={title: metrics[key] for key, title in _FACTS.items() if metrics.get(key) is not None}
        | metrics.get("versions", {}),
        positions_only=reads_positions_only(metrics),
        thresholds=THRESHOLDS,
        sizes=SIZES,
        rows=score_rows(metrics),
        by_activity=by_activity,
        score_chart=score_chart,
        training_charts=training_charts,
        attention=attention,
        worst_cases=worst_cases(evaluation.clips, evaluation.predictions, at_instants, blur),
        examples=examples,
    )
    return page, [score_chart, *(by_activity.precision_charts if by_activity else ()), *training_charts]


def _score_chart(metrics: Metrics) -> Chart:
    """Every benchmark has this score."""
    baselines = baseline_rows(metrics)
    bars = [
        ChartBar(title, f1, format_score(f1, 3), OUTLIER_COLOUR if title in baselines else colour_of(0))
        for title, scores in score_rows(metrics).items()
        if (f1 := scores.get("f1")) is not None
    ]
    return bar_chart(_SCORES, "Half F1", bars)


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
    return line_chart(_PRECISION[threshold], f"Precision at Group IoU {threshold}", "Recall", series, top=1)


def _training_charts(log: Sequence[LogEntry]) -> list[Chart]:
    def chart(file: str, title: str, entries: Sequence[LogEntry], names: Sequence[str]) -> Chart:
        steps = [entry["step"] for entry in entries]
        series = {name: (steps, [entry.get(name) or 0 for entry in entries]) for name in names}
        return line_chart(file, title, "Step", series)

    if not log:
        return []
    losses = [key for key in log[0] if key not in _NOT_LOSSES]
    drawn = [chart(_LOSS, "Training loss and its unweighted parts", log, losses)]
    if validations := [{"step": entry["step"], **entry["validation"]} for entry in log if "validation" in entry]:
        names = [key for key in validations[-1] if key != "step"]
        # Fractions would lie flat beside percentages, so each get a chart of their own.
        for file, title in {_IN_PERCENT: "Validation, in percent", _IN_FRACTIONS: "Validation, from 0 to 1"}.items():
            if shown := [name for name in names if (name in FRACTIONS) == (file == _IN_FRACTIONS)]:
                drawn.append(chart(file, title, validations, shown))
    return drawn
