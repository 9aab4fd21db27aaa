"""A run is found by its settings. So it would go stale unnoticed, if the labels changed under the same path."""

from collections.abc import Iterable
from typing import cast

from data_pipelines.errors import InputError
from gadjax.data.opening import read_data
from gadjax.reproducing.runs import Run
from gadjax.storage.identity import DataDigests, data_changes, data_digests, scored_digests
from gadjax.storage.workdir import Workdir

_STALE = {
    "data": ("trained", "To train on the data as it is now, pass another --workdir."),
    "scored": ("scored", "To score the data as it is now, delete the folders report and scored-* of each such run."),
}
"""A fact of a workdir -> what was done with that data, and the way out if it has changed."""


def check_same_data(runs: Iterable[Run]) -> None:
    """This raises if a finished training had other labels or tracks than there are now. Each data set is read once."""
    digests: dict[str, dict[str, DataDigests]] = {}
    for run in runs:
        if run.scored_with or not run.is_finished():
            continue
        settings = run.settings
        if (key := repr((settings.model.kind, settings.data, settings.plugins))) not in digests:
            data = read_data(settings)
            digests[key] = {"data": data_digests(data), "scored": scored_digests(data)}
        facts = Workdir(run.folder).read().facts
        for fact, (done, advice) in _STALE.items():
            if changes := list(data_changes(cast(DataDigests, facts[fact]), digests[key][fact])):
                listed = "\n  ".join([f"{run.folder} was {done} on other data:", *changes])
                raise InputError(f"{listed}\n{advice} --collect writes the table of the runs as they are.")
