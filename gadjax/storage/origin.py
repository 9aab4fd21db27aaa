"""The weights that a run started from, named so that runs can be compared and no path is given away."""

from pathlib import Path

from data_pipelines.formats.fingerprints import fingerprint, fingerprint_of_bytes
from gadjax.config.fields import PathUse
from gadjax.config.settings import Settings

Origin = dict[str, str]
"""For each setting that names weights, this has a name such as `bundled`, or else a fingerprint of the files."""
NAMED_WEIGHTS = ("bundled", "imagenet", "random")


def origin_of(settings: Settings) -> Origin:
    """It describes the files as they are now, so a run notes it at its start."""
    return {
        key: _weights_named(str(value))
        for key, value, _, rules in settings.entries()
        if rules.path in (PathUse.START, PathUse.NEEDED) and value and (key != "model.weights" or settings.needs_pixels)
    }


def _weights_named(name: str) -> str:
    if name in NAMED_WEIGHTS:
        return name
    path = Path(name).expanduser()
    # A workdir gives its newest best checkpoint, or else its newest.
    steps = [
        step
        for folder in ("checkpoints", "best")
        for step in sorted((step for step in path.glob(f"{folder}/*") if step.name.isdecimal()), key=_number)
    ]
    weights = next(
        (file for file in (path, path / "model.safetensors") if file.is_file()), steps[-1] if steps else None
    )
    return fingerprint(weights) if weights else fingerprint_of_bytes(name.encode(errors="replace"))


def _number(step: Path) -> int:
    return int(step.name)
