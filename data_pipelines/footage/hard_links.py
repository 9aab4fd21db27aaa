"""A result holds its video by a hard link, which takes no space, and outlives the moving or deleting of either name."""

import shutil
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.formats.fingerprints import files_in, is_unchanged, written_by_predict


def link_or_copy(source: Path, target: Path) -> None:
    """The target must not exist. It is a copy where the file system allows no link, as from another disk."""
    try:
        target.hardlink_to(source.resolve())
    except FileExistsError:
        raise
    except OSError:
        shutil.copyfile(source, target)


def has_another_name(path: Path) -> bool:
    """Then removing it loses nothing. A folder has one if all its files do."""
    return all(file.stat().st_nlink > 1 for file in files_in(path))


def notes_on_changes(pixels: Path) -> tuple[str, ...]:
    """A program that writes over the original changes the link too, which must not pass for the result's own video.

    So this raises for a changed link. Any other changed copy is probably one that the user has put there.
    """
    written = written_by_predict(pixels.parent).get(pixels.name)
    if written is None or is_unchanged(pixels, written):
        return ()
    if has_another_name(pixels):
        raise InputError(
            f"{pixels} is a link to a file that was overwritten after its groups were found. Give the right video to "
            "predict or render with --video, or remove the link to go on without one."
        )
    folder = pixels.parent.resolve().name
    return (f"{pixels.name} has changed since gadjax put it in {folder}. Check that it fits the tracks.",)
