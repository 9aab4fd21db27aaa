"""Several runs' groups are drawn on the same frames, beside the truth, as in Figure 4 of the Café paper."""

import math
from collections.abc import Mapping

from gadjax.evaluation.comparison import ScoreTable
from gadjax.report.charts import Chart, Figures, shortened
from gadjax.report.examples import Example, Side
from gadjax.report.examples_json import EXAMPLES_FILE, read_examples
from gadjax.report.pixels.blurring import BLUR_NOTE

_MOST_COLUMNS = 3
_PANORAMA_ASPECT = 3
"""Frames that are so many times as wide as they are high stand one below the other."""
_GAP, _CAPTION_HEIGHT = 12, 40
_COLOURS_NOTE = (
    "People of one colour are a group, and people in no group are grey. A predicted group has the colour of the true "
    "group that it mostly is. The frames are evenly spaced, and a row of several seeds shows its lowest."
)


def side_by_side(table: ScoreTable, prefix: str, blur: bool = False) -> Figures:
    """Each frame that the table's reports share gets a figure, whose name starts with `prefix`."""
    reports = table.reports
    runs = {
        title: read_examples(folder, blur) for title, folder in reports.items() if (folder / EXAMPLES_FILE).is_file()
    }
    # Whoever blurred one report doesn't want the faces back from another.
    if not blur and any(run.are_blurred for run in runs.values()):
        return side_by_side(table, prefix, blur=True)

    by_frame: dict[tuple[str, int], dict[str, Example]] = {}
    for title, run in runs.items():
        for example in run.examples:
            by_frame.setdefault((example.clip, example.frame), {})[title] = example
    shared = [examples for examples in by_frame.values() if len(examples) == len(runs)]
    charts = [_figure(f"{prefix}{number}", examples, table.is_synthetic) for number, examples in enumerate(shared, 1)]

    has_pixels = any(example.jpeg for examples in shared for example in examples.values())
    notes = [_COLOURS_NOTE] * bool(charts) + [BLUR_NOTE] * (blur and has_pixels)
    if missing := [title for title in reports if title not in runs]:
        notes.append(f"To draw {', '.join(missing)}, run gadjax evaluate again: it writes the {EXAMPLES_FILE} needed.")
    if by_frame and not shared:
        notes.append("These reports show different frames, so nothing is drawn.")
    return Figures(f"Side by side: {table.title}", charts, notes, are_wide=True)


def _figure(name: str, by_run: Mapping[str, Example], is_synthetic: bool) -> Chart:
    """A run that read no pixels is drawn on those of another."""
    shown = next((example for example in by_run.values() if example.jpeg), next(iter(by_run.values())))
    panels: list[tuple[str, Side]] = [(title, example.sides[1]) for title, example in by_run.items()]
    panels.append(("Truth", shown.sides[0]))

    width, height = shown.size
    rows = len(panels) if width > _PANORAMA_ASPECT * height else math.ceil(len(panels) / _MOST_COLUMNS)
    columns = math.ceil(len(panels) / rows)
    across, down = width + _GAP, height + _CAPTION_HEIGHT
    corners = [(across * (place % columns), down * (place // columns)) for place in range(len(panels))]
    return Chart.filled(
        "side_by_side",
        name,
        id=name,
        title=shown.title + " (synthetic)" * is_synthetic,
        example=shown,
        size=(across * columns - _GAP, down * rows),
        text_size=10 + 4 * columns,  # a wider figure is shrunk more to fit a page
        panels=list(zip(panels, corners, strict=True)),
        shortened=shortened,
    )
