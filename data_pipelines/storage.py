"""Folders for what is computed once from a data set's frames, and again when they change."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from data_pipelines.errors import InputError


def digest(values: Sequence[object]) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


@contextlib.contextmanager
def claim_version(home: Path, version: str) -> Iterator[Path]:
    """This version's folder, which no other run can write to meanwhile. Other versions are removed."""
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        for folder in home.glob("*/"):
            if folder.name != version:
                shutil.rmtree(folder)
        yield home / version


def check_disk(folder: Path, needed: float) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"The records need about {needed / 1e9:.2g} GB, but {folder} has {free / 1e9:.2g} GB free. "
            "Free some space, or choose another disk with --config.data.records=DIR."
        )
