"""A run's folder: what it holds, who may write to it, and which config it belongs to."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout

from data_pipelines.dataset import DataSet
from data_pipelines.errors import InputError, check_local
from data_pipelines.footage.base import digest
from data_pipelines.output import replace_file, visible_entries
from data_pipelines.terminal import console
from gadjax.config.activity import ActivitySettings
from gadjax.config.fields import PathUse
from gadjax.config.naming import NamingSettings
from gadjax.config.settings import DataSettings, Settings
from gadjax.storage.description import Description, read_description
from gadjax.storage.identity import (
    DataDigests,
    data_changes,
    data_digests,
    fixed_settings,
    scored_digests,
    value_changes,
)
from gadjax.storage.origin import origin_of
from gadjax.storage.versions import WORKDIR_FORMAT

_SELECT_BY = "train.select_by"


@dataclass(frozen=True)
class Workdir:
    path: Path

    def __post_init__(self) -> None:
        check_local(self.path)

    @property
    def description(self) -> Path:
        return self.path / "run.json"

    @property
    def latest(self) -> Path:
        return self.path / "checkpoints"

    @property
    def best(self) -> Path:
        return self.path / "best"

    @property
    def log(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def report(self) -> Path:
        return self.path / "report"

    @property
    def pretraining(self) -> "Workdir":
        """A first stage of training keeps its checkpoints and its log here."""
        return Workdir(self.path / "pretraining")

    def read(self) -> Description:
        """A workdir that was copied or moved doesn't write where the original did."""
        stored = read_description(self.description, WORKDIR_FORMAT)
        return stored if stored.facts.get("home") == str(self.path.resolve()) else _writing_here(stored)

    @contextlib.contextmanager
    def claim(self, settings: Settings, data: DataSet) -> Iterator[None]:
        """This holds the folder for a run, unless another is using it or its checkpoints are of a different run."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another run is using {self.path}. Wait for it, or pass another --workdir.") from None
        with lock:
            description = self._describe(settings, data)
            if self.has_checkpoints():
                description = self._resumed(description, data)
            elif self.log.exists() or self.description.exists():
                self.read()  # another program's files of these names must not be overwritten
            replace_file(self.description, description.as_json(WORKDIR_FORMAT))
            yield

    def has_checkpoints(self) -> bool:
        folders = self.latest, self.best, self.pretraining.latest
        return any(step.name.isdecimal() for folder in folders for step in folder.glob("*"))

    def note_setting(self, key: str, value: object) -> None:
        """The run that has claimed the folder has found this value, which its model needs from now on."""
        stored = self.read()
        noted = dataclasses.replace(stored, config={**stored.config, key: value})
        replace_file(self.description, noted.as_json(WORKDIR_FORMAT))

    def _describe(self, settings: Settings, data: DataSet) -> Description:
        values = settings.by_key()
        for key, value, _, rules in settings.entries():
            if rules.path is PathUse.DATA and value:
                values[key] = str(Path(str(value)).expanduser().resolve())
        facts = {"home": str(self.path.resolve()), "origin": origin_of(settings), "data": data_digests(data)}
        facts["scored"] = scored_digests(data)
        return Description(data.activities, values, facts)

    def _resumed(self, now: Description, data: DataSet) -> Description:
        """The run goes on with its own activities and origin. This raises if it isn't the same run."""
        before = self.read()
        began_in_format_1 = "data" not in before.facts or bool(before.facts.get("began_in_format_1"))
        if began_in_format_1:
            now = _with_format_1_selection(now, before)
        if changes := list(value_changes(fixed_settings(before.settings()), fixed_settings(now.settings()))):
            advice = "Pass the earlier settings to resume it, or another --workdir for a new run."
            raise InputError("\n  ".join([f"{self.path} holds a run with other settings:", *changes]) + f"\n{advice}")
        if changes := self._data_changes(before, now, data):
            advice = f"To train on the data as it is now, start a new run: pass --workdir {self._unused_name()}"
            raise InputError("\n  ".join([f"{self.path} holds a run on other data:", *changes]) + f"\n{advice}")
        facts = {**now.facts, "origin": before.origin(), "began_in_format_1": began_in_format_1}
        learns_names = isinstance(now.settings(), ActivitySettings | NamingSettings)
        activities = before.activities if learns_names else now.activities
        return Description(activities, now.config, facts)

    def _data_changes(self, before: Description, now: Description, data: DataSet) -> list[str]:
        if "data" in before.facts:
            return list(data_changes(cast(DataDigests, before.facts["data"]), cast(DataDigests, now.facts["data"])))
        # Format 1 noted only these.
        names = [clip.name for clip in data.training_clips]
        then = {"activities": before.activities, "training_clips": before.facts.get("training_clips")}
        today = {"activities": now.activities, "training_clips": f"{len(names)} ({digest(names)})"}
        if not (changes := list(value_changes(then, today))):
            console.print(
                f"An earlier gadjax began {self.path}, and kept no record of its labels and tracks. If you have "
                f"changed them since, pass --workdir {self._unused_name()} for a new run."
            )
        return changes

    def _unused_name(self) -> Path:
        folder = self.path if self.path.name not in ("", "..") else self.path.resolve()
        stem = re.sub(r"-\d+$", "", folder.name)
        return next(path for number in itertools.count(2) if not (path := folder.parent / f"{stem}-{number}").exists())


def _with_format_1_selection(now: Description, before: Description) -> Description:
    """Scene folders had no Group mAP then, and the best checkpoint's F1 can't be compared with one."""
    scores = before.config.get(_SELECT_BY), now.config[_SELECT_BY]
    if now.config["data.format"] == "scenes" and scores == ("f1", "group_map_0.5"):
        return dataclasses.replace(now, config={**now.config, _SELECT_BY: "f1"})
    return now


def _writing_here(stored: Description) -> Description:
    """Records, and a synthetic café that has to be generated again, go below the current folder."""
    config = dict(stored.config)
    if Path(str(config.get("data.records"))).is_absolute():
        config["data.records"] = DataSettings().records
    root = Path(str(config.get("data.root")))
    if config.get("data.generate") and root.is_absolute() and not visible_entries(root):
        config["data.root"] = str(Path(DataSettings().root) / root.name)
    return dataclasses.replace(stored, config=config)
