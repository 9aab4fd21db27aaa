"""The error for mistakes that a user can put right."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and commands print it without a traceback."""


class Faults:
    """Gathers the faults of a data set, so that one run shows them all."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextlib.contextmanager
    def gather(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.messages.append(str(error))

    def raise_any(self, place: object) -> None:
        if self.messages:
            count = f"{len(self.messages)} faults" if len(self.messages) > 1 else "1 fault"
            raise InputError("\n  ".join([f"{count} in {place}:", *self.messages]))


@contextlib.contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        remedy = f'pip install "gadjax[{extra}]"'
        raise InputError(f"{job} needs more than is installed ({str(error).strip()}). Run: {remedy}") from None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or lists them all."""
    choices = list(choices)
    by_spelling = {choice.casefold(): choice for choice in choices}
    closest = difflib.get_close_matches(word.casefold(), by_spelling, n=1)
    return f"Did you mean {by_spelling[closest[0]]}?" if closest else f"Choose from {', '.join(choices)}."


def path_suggestion(path: Path) -> str:
    """For a path that doesn't exist: a sentence that offers a close one, if there is any."""
    found = Path()
    for part in path.parts:
        if not (found / part).exists():
            names = {entry.name.casefold(): entry.name for entry in found.glob("*")}
            if not (closest := difflib.get_close_matches(part.casefold(), names, n=1, cutoff=0.7)):
                return ""
            part = names[closest[0]]
        found /= part
    return f"Did you mean {found}?"


def check_choice(setting: str, value: str, choices: Iterable[str]) -> None:
    if value not in (choices := list(choices)):
        raise InputError(f"{setting} can't be {value!r}. {suggestion(value, choices)}")


def check_local(path: str | Path) -> None:
    """`Path` would take gs://bucket for a local folder named gs:, having dropped one of its slashes."""
    if address := re.match(r"([a-z][a-z0-9]+):/+(.*)", str(path), re.IGNORECASE):
        raise InputError(
            f"{address[1]}://{address[2]} is not a local path. Copy what is there to a disk, or use a file system with "
            "locks and renames that every process sees, such as NFS, Filestore or Lustre. gcsfuse has no locks."
        )
