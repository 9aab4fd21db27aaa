"""What must be said beside a table's scores, in every format."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gadjax.evaluation.summary import caveats
from gadjax.reproducing.design import TableDesign
from gadjax.reproducing.results import RowResults

_MOST_NAMED = 6


def notes_on(design: TableDesign, rows: Sequence[RowResults]) -> list[str]:
    of_the_design = [*design.notes, *(row.row.note for row in rows if row.row.note)]
    return [*_caveats(design, rows), *_departures(rows), *_missing(rows), *of_the_design, *_how_measured(design, rows)]


def _by_owners(texts_of: Mapping[str, Iterable[str]]) -> dict[tuple[str, ...], list[str]]:
    """Texts are gathered under the owners that share them. What all share comes first, under no owner."""
    owners: dict[str, list[str]] = {}
    for owner, texts in texts_of.items():
        for text in dict.fromkeys(texts):
            owners.setdefault(text, []).append(owner)
    gathered: dict[tuple[str, ...], list[str]] = {(): []}
    for text, own in owners.items():
        gathered.setdefault(() if len(own) == len(texts_of) else tuple(own), []).append(text)
    return {own: texts for own, texts in gathered.items() if texts}


def _listed(titles: Sequence[str]) -> str:
    rest = f"; and {len(titles) - _MOST_NAMED} more" if len(titles) > _MOST_NAMED else ""
    return "; ".join(titles[:_MOST_NAMED]) + rest


def _caveats(design: TableDesign, rows: Sequence[RowResults]) -> Iterator[str]:
    """Each names the rows that it holds for, or else the groups of columns, unless it holds for all."""
    of_groups = {
        group.title: [note for row in rows for run in row.by_group[group.name] for note in caveats(run)]
        for group in design.groups
    }
    finished = [row for row in rows if row.metrics]
    of_rows = {row.row.full_title: [note for run in row.metrics for note in caveats(run)] for row in finished}
    by_group = _by_owners({title: notes for title, notes in of_groups.items() if notes})
    groups_of = {note: groups for groups, notes in by_group.items() for note in notes}
    for titles, notes in _by_owners(of_rows).items():
        for note in notes:
            yield f"{_listed(owners)}: {note}" if (owners := titles or groups_of[note]) else note


def _departures(rows: Sequence[RowResults]) -> Iterator[str]:
    of_rows = {row.row.full_title: [text for cell in row.cells for text in cell.departures] for row in rows}
    for titles, settings in _by_owners(of_rows).items():
        whose = f" for {_listed(titles)}" if titles else ""
        yield f"Changed from this table's own settings{whose}: {', '.join(settings)}."


def _missing(rows: Sequence[RowResults]) -> Iterator[str]:
    if incomplete := [row.row.full_title for row in rows if not row.is_complete]:
        yield f"This table is incomplete. Runs have failed or not finished for: {_listed(incomplete)}."


def _how_measured(design: TableDesign, rows: Sequence[RowResults]) -> Iterator[str]:
    if any(len(runs) > 1 for row in rows for runs in row.by_group.values()):
        yield "± is the standard deviation over seeds."
    first = design.groups[0]
    if devices := sorted({run["devices"] for row in rows for run in row.by_group[first.name]}):
        where = f" under {first.title}" if first.title else ""
        yield f"Inference is the mean time for a scored clip{where}, once compiled, on {' or '.join(devices)}."
