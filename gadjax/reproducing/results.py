"""What the runs of each row have given so far."""

from collections.abc import Sequence
from dataclasses import dataclass

from gadjax.evaluation.metrics.scores import Metrics
from gadjax.reproducing.cells import Cell
from gadjax.reproducing.design import MethodRow


@dataclass(frozen=True)
class RowResults:
    row: MethodRow
    cells: list[Cell]
    by_group: dict[str, list[Metrics]]
    """Each group of columns has the scores of its finished runs."""

    @property
    def metrics(self) -> list[Metrics]:
        return [run for runs in self.by_group.values() for run in runs]

    @property
    def seeds(self) -> list[int]:
        """They are those of the group in which fewest have finished."""
        return [run["seed"] for run in min(filter(None, self.by_group.values()), key=len, default=[])]

    @property
    def is_complete(self) -> bool:
        return len(self.metrics) == sum(len(cell.runs) for cell in self.cells)


def finished_rows(cells: Sequence[Cell]) -> list[RowResults]:
    by_row: dict[str, list[Cell]] = {}
    for cell in cells:
        by_row.setdefault(cell.row.name, []).append(cell)
    return [
        RowResults(
            own[0].row,
            own,
            {cell.group.name: [run.metrics() for run in cell.runs if run.is_finished()] for cell in own},
        )
        for own in by_row.values()
    ]
