"""A run is found by its settings. So it would go stale unnoticed, if the labels changed under the same path."""

from collections.abc import Iterable
from typing import cast

from data_pipelines.errors import InputError
from gadjax.data.opening import read_data
from gadjax.reproducing.runs import Run
from gadjax.storage.identity import DataDigests, data_changes, data_digests
from gadjax.storage.workdir import Workdir


def check_same_data(runs: Iterable[Run]) -> None:
    """This raises if a finished training had other labels or tracks than there are now. Each data set is read once."""
    digests: dict[str, DataDigests] = {}
    for run in runs:
        if run.scored_with or not run.is_finished():
            continue
        settings = run.settings
        if (key := repr((settings.model.kind, settings.data, settings.plugins))) not in digests:
            digests[key] = data_digests(read_data(settings))
        then = cast(DataDigests, Workdir(run.folder).read().facts["data"])
        if changes := list(data_changes(then, digests[key])):
            advice = (
                "To train on the data as it is now, pass another --workdir. "
                "--collect writes the table of the runs as they are."
            )
            raise InputError("\n  ".join([f"{run.folder} was trained on other data:", *changes]) + f"\n{advice}")
