"""What is refused before it can exhaust the memory. All are above what PANDA needs."""

from data_pipelines.errors import InputError

FILE_BYTES = 1 << 30
"""Of a text or JSON file that is read whole."""
TRACK_TABLE_BYTES = 8 << 30
"""Of tracks in a text table, which is read in chunks."""
ROWS = 100_000_000
"""Of tracks. That is 30 hours of 30 people at 30 frames a second, and a scene of 2.4 GB."""
DETECTIONS = 25_000_000
"""Of rows without ids, which are linked all at once."""
PEOPLE = 1_000_000
FRAMES = 10_000_000
"""Those with a box. Their numbers may be of any size."""
PIXELS = 1 << 30
"""This is a fifth more than PANDA's largest frames, of 34682×26012. Decoded, it takes 4 GiB."""
DETECTIONS_IN_A_FRAME = 5_000
"""Linking compares every two."""


def check(subject: object, count: int, most: int, things: str) -> None:
    if count > most:
        raise InputError(f"{subject} has {count:,} {things}, and gadjax takes at most {most:,}.")
