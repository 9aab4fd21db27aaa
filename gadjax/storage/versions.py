"""Each stored format has a version of its own. tests/stored holds a sample of every one that was released."""

from dataclasses import dataclass
from pathlib import Path

from data_pipelines.errors import InputError


@dataclass(frozen=True)
class StoredFormat:
    name: str
    version: int
    """The one that is written. All earlier ones are read too."""

    def checked_version(self, subject: Path, version: object) -> int:
        if not isinstance(version, int) or not 1 <= version <= self.version:
            raise InputError(
                f"{subject} has format {version}, and this gadjax reads up to {self.version}. Upgrade gadjax."
            )
        return version


WORKDIR_FORMAT = StoredFormat("workdir", 5)
EXPORT_FORMAT = StoredFormat("model", 5)
GROUPS_FORMAT = StoredFormat("groups.json", 1)
EXAMPLES_FORMAT = StoredFormat("examples.json", 1)
