"""The table of scores and its caveats, as text for the terminal, the report and the comparison."""

from collections.abc import Mapping, Sequence

from gadjax.evaluation.benchmarks import benchmark_named
from gadjax.evaluation.metrics.scores import Metrics

FRACTIONS = ("precision", "recall", "f1", "exact_precision", "exact_recall", "exact_f1", "two_thirds_f1")
_BASELINES = {
    "distance_rule": "Distance rule",
    "default_distance_rule": "Distance rule, untuned",
    "everyone_alone": "Everyone alone",
    "everyone_together": "Everyone together",
    "true_groups_commonest_labels": "True groups, commonest",
    "from_words": "Names from words alone",
    "commonest_activity": "Commonest activity",
}


def activity_title(activity: str) -> str:
    return activity or "(unnamed)"


def format_score(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def score_columns(metrics: Metrics) -> dict[str, str]:
    benchmark = benchmark_named(metrics["benchmark"])
    by_activity = benchmark.headline_with_activities if any(metrics.get("activities", ())) else {}
    of_motions = {"activity_accuracy": "Activity accuracy"} if "activity_accuracy" in metrics else {}
    return by_activity | benchmark.headline | {"f1": "Half F1"} | of_motions


def reads_positions_only(metrics: Metrics) -> bool:
    """The published figures are of models that read pixels, so this one's can't stand beside them."""
    settings = metrics.get("settings", {})
    return settings.get("model.backbone", "none" if "model.kind" in settings else "") == "none"


def digits_of(key: str) -> int:
    return 3 if key in FRACTIONS else 2


def baseline_rows(metrics: Metrics) -> dict[str, Metrics]:
    return {title: metrics[key] for key, title in _BASELINES.items() if key in metrics}


def score_rows(metrics: Metrics) -> dict[str, Metrics]:
    """The predictions' scores, their official variant where that is another, and each baseline's."""
    name = "Model" if "parameters" in metrics else "Predictions"
    rows = {name: metrics}
    if "official" in metrics and "grouping_ap" not in metrics:  # JRDB's first row is its toolkit's already
        rows[f"{name}, official"] = metrics["official"]
    others = {"official_file": "Exported file, official", "starting_model": "Starting model"}
    rows |= {title: metrics[key] for key, title in others.items() if key in metrics}
    for title, scores in baseline_rows(metrics).items():
        rows |= {title: scores} | ({f"{title}, official": scores["official"]} if "official" in scores else {})
    return rows


def score_table(metrics: Metrics) -> list[list[str]]:
    """With a header."""
    columns = score_columns(metrics)
    rows = [
        [title, *(format_score(scores.get(key), digits_of(key)) for key in columns)]
        for title, scores in score_rows(metrics).items()
    ]
    if bounds := metrics["interval"]:
        cells = (
            " to ".join(format_score(bound, digits_of(key) - 1) for bound in bounds.get(key, ())) for key in columns
        )
        rows.insert(1, [f"  95%, of {bounds['drawn']}", *cells])
    return [["", *columns.values()], *rows]


def untrained_activities_note(splits_by_activity: Mapping[str, Sequence[str]]) -> str:
    listed = (f"{activity_title(name)} ({' and '.join(splits)})" for name, splits in splits_by_activity.items())
    return f"These activities occur only in a held-out split, so training can't teach them: {', '.join(listed)}."


def caveats(metrics: Metrics) -> list[str]:
    """What must be said wherever the scores are shown."""
    notes = list(metrics["notes"])
    if metrics["synthetic"]:
        notes.append("The data is synthetic. These scores say nothing about real video.")
    if metrics["split"] == "train":
        notes.append("These are the training clips, so the scores are no measure of accuracy.")
    if metrics["benchmark"] == "jrdb":
        notes.append("Grouping mAP is a weak metric that trivial rules do well on, so read the half metric beside it.")
    if metrics["benchmark"] == "jrdb_par":
        notes.append("The official scores are PAR's own metric, in which a missed group costs nothing.")
    if "prograd_membership_accuracy" in metrics:
        notes.append("ProGraD's scorer is another metric: only its columns can stand beside that paper's figures.")
    if untrained := metrics.get("activities_not_in_training"):
        notes.append(untrained_activities_note(untrained))
    if any(absent := metrics.get("activities_without_truth", ())):
        notes.append(f"Left out of the mean, for want of a true group: {', '.join(map(activity_title, absent))}.")
    if "distance_rule" not in metrics and metrics["benchmark"] == "episodes":
        notes.append("The distance rule needs a frame rate. Give --fps, or frameRate in seqinfo.ini.")
    elif "distance_rule" not in metrics:
        notes.append("There are no boxes for the distance rule. A scene folder as the truth gives it some.")
    return notes


def subject(metrics: Metrics) -> str:
    split = "" if metrics["split"] == "file" else f"{metrics['split']} split, "
    instants = f", {metrics['instants']:,} labelled instants" if "instants" in metrics else ""
    return f"{metrics['data']}: {split}{metrics['clips']:,} clip{'s' * (metrics['clips'] != 1)}{instants}"
