"""A run is known by its settings, so every table that needs it finds it in the same folder."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from data_pipelines.formats.tables import read_json
from data_pipelines.output import is_whole
from gadjax.config.fields import PathUse
from gadjax.config.parsing import changed
from gadjax.config.settings import Settings
from gadjax.evaluation.metrics.scores import Metrics
from gadjax.reproducing.design import Changes
from gadjax.storage.origin import NAMED_WEIGHTS
from gadjax.storage.workdir import Workdir

_PLACES_OF_DATA = ("data.root", "data.records")


@dataclass(frozen=True, eq=False)
class Run:
    """A training with its report, or a further evaluation of what another run has trained."""

    home: Path
    """The workdir that all the runs share."""
    name: str
    settings: Settings
    needs: "Run | None" = None
    """It has to finish first: the training that this evaluates, or the one that makes this one's proposals."""
    scored_with: Changes = field(default_factory=dict)
    """Only an evaluation has any."""

    @property
    def folder(self) -> Path:
        return self.home / "runs" / self.name

    @property
    def report(self) -> Path:
        return self.folder if self.scored_with else Workdir(self.folder).report

    @property
    def lineage(self) -> list["Run"]:
        """The runs that it needs come first, and it comes last."""
        return [*(self.needs.lineage if self.needs else ()), self]

    def is_finished(self) -> bool:
        return (self.report / "metrics.json").is_file() and is_whole(self.report)

    def metrics(self) -> Metrics:
        return read_json(self.report / "metrics.json")


def training(home: Path, settings: Settings, needs: Run | None = None) -> Run:
    values = settings.by_key()
    words = f"{settings.data.format}-{values.get('model.method', settings.model.kind)}-seed{settings.seed}"
    readable = re.sub(r"[^\w-]", "_", words, flags=re.ASCII)  # a plug-in's name is the user's text
    return Run(home, f"{readable}-{_digest(home, settings)}", settings, needs)


def evaluation(trained: Run, scored_with: Changes) -> Run:
    """Where nothing changes, the training's own report serves."""
    settings = changed(trained.settings, scored_with)
    if (digest := _digest(trained.home, settings)) == _digest(trained.home, trained.settings):
        return trained
    # The stored config says where the data was during training.
    places = {key: settings.by_key()[key] for key in _PLACES_OF_DATA}
    return Run(trained.home, f"{trained.name}/scored-{digest}", settings, trained, {**scored_with, **places})


def _digest(home: Path, settings: Settings) -> str:
    """Defaults are left out, so that a release with a new setting still finds the earlier runs."""
    identity: dict[str, object] = {"model.kind": settings.model.kind}
    for key, value, default, rules in settings.entries():
        if rules.has_no_effect or key == "data.records" or (value == default and key != "data.root"):
            continue
        identity[key] = _place(home, str(value), rules.path) if rules.path and value else value
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:10]


def _place(home: Path, text: str, use: PathUse) -> str:
    """However a path is spelled, it gives one text. Those inside the workdir move with it."""
    path = Path(text).expanduser().resolve()
    if use is not PathUse.DATA and text in NAMED_WEIGHTS:
        return text
    return f"./{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else str(path)
