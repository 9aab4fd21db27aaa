"""A fingerprint tells whether a file is still as gadjax wrote it, and so may be replaced."""

import functools
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from data_pipelines.errors import InputError

GROUPS_FILE = "groups.json"
OWN_FINGERPRINT = "own_fingerprint"
"""Under this key, a JSON file holds the fingerprint of its other fields."""
_DIGITS = 16
_LARGE_BYTES = 2**24
_MADE_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini")
_MOST_NAMED = 5


def fingerprint_of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


def fingerprint_of_fields(fields: Mapping[str, object]) -> str:
    """The layout of the JSON text doesn't count."""
    others = {key: value for key, value in fields.items() if key != OWN_FINGERPRINT}
    return fingerprint_of_bytes(json.dumps(others, sort_keys=True).encode())


def fingerprint(path: Path) -> str:
    """A folder's covers the names and the content of all its files."""
    if path.is_dir():
        return fingerprint_of_fields({file.relative_to(path).as_posix(): fingerprint(file) for file in files_in(path)})
    status = path.stat()
    if status.st_size < _LARGE_BYTES:
        return fingerprint_of_bytes(path.read_bytes())
    return _fingerprint_of_large_file(path.resolve(), status.st_ino, status.st_ctime_ns, status.st_mtime_ns)


@functools.lru_cache
def _fingerprint_of_large_file(path: Path, *version: int) -> str:
    """One run checks a video three times, and reads it once."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]


def files_in(path: Path) -> list[Path]:
    """This lists a folder's files at any depth, or else the file itself if it exists."""
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if file.is_file() and file.name not in _MADE_BY_FILE_MANAGERS]


def is_unchanged(path: Path, written: str | None) -> bool:
    if written is None or not path.exists():
        return False
    if written.endswith(" bytes"):  # earlier releases noted only the size of pixels
        files = path.glob("[!.]*") if path.is_dir() else [path]
        return written == f"{sum(file.stat().st_size for file in files)} bytes"
    return written == fingerprint(path)


def refuse_to_replace(paths: Iterable[Path], advice: str = "") -> None:
    """This raises if there are any such files, which hold someone's work."""
    if not (names := [str(path) for path in paths]):
        return
    listed = ", ".join(names[:_MOST_NAMED]) + (" and more" if len(names) > _MOST_NAMED else "")
    verb, pronoun = ("was edited, or is", "it") if len(names) == 1 else ("were edited, or are", "them")
    raise InputError(
        f"{listed} {verb} not this command's own. Move {pronoun} away, or choose another folder. {advice}".strip()
    )


def written_by_predict(folder: Path) -> dict[str, str]:
    """These are the fingerprints, by name, of the files that `predict` put beside its `groups.json`."""
    try:
        return {
            name: str(mark) for name, mark in json.loads((folder / GROUPS_FILE).read_bytes())["fingerprints"].items()
        }
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return {}
