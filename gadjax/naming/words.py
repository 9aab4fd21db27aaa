"""The names that a user gives, and the texts that stand for them."""

import re
import unicodedata
from collections.abc import Iterable

from data_pipelines.errors import InputError

OTHER = "other"
"""An episode gets this name where none of the user's fits."""
_SEPARATORS = re.compile(r"[,;|\n，、]")
_QUOTES = "\"'“”‘’ "


def as_names(activities: str | Iterable[str] | None) -> tuple[str, ...]:
    """One text is a list with commas. A name counts once, in its first spelling, and `OTHER` goes without saying."""
    if isinstance(activities, str):
        activities = _SEPARATORS.split(activities)
    listed = list(activities) if isinstance(activities, Iterable) else [] if activities is None else [activities]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f"The activities must be names, as in 'queueing, eating', not {activities!r}.")
    names = without_other(" ".join(unicodedata.normalize("NFC", name).split()).strip(_QUOTES) for name in listed)
    if listed and not names:
        raise InputError(f"Name at least one activity besides '{OTHER}', as in 'queueing, eating'.")
    return names


def without_other(names: Iterable[str]) -> tuple[str, ...]:
    """The empty name goes too, and so does one that differs from an earlier one only in letter case."""
    spelled: dict[str, str] = {}
    for name in names:
        spelled.setdefault(name.casefold(), name)
    return tuple(name for plain, name in spelled.items() if plain not in ("", OTHER))


def prompt_for(name: str) -> str:
    """A name does best alone. It has to fit better than `OTHER`, which says only that there are people."""
    return "a photo of people" if name == OTHER else re.sub("[-_/]", " ", name)
