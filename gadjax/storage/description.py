"""The JSON file that says what a workdir or an exported model is."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.config.parsing import flatten, nested, parse
from gadjax.config.settings import Settings
from gadjax.config.upgrades import upgraded
from gadjax.storage.origin import Origin, origin_of
from gadjax.storage.versions import StoredFormat


@dataclass(frozen=True)
class Description:
    activities: tuple[str, ...]
    config: Mapping[str, object]
    """By dotted key, in today's names."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """What only one of the formats holds."""

    def settings(self) -> Settings:
        return parse(self.config, is_stored=True)

    def origin(self) -> Origin:
        """Format 1 didn't note it, so it is worked out from the files as they are now."""
        noted = self.facts.get("origin")
        return noted if isinstance(noted, dict) else origin_of(self.settings())

    def fields(self, stored_format: StoredFormat) -> dict[str, object]:
        content = {"format_version": stored_format.version, "activities": self.activities, **self.facts}
        return content | {"config": nested(self.config)}

    def as_json(self, stored_format: StoredFormat) -> bytes:
        return (json.dumps(self.fields(stored_format), indent=1) + "\n").encode()


def read_description(path: Path, stored_format: StoredFormat) -> Description:
    try:
        stored = json.loads(path.read_bytes())
        version = stored_format.checked_version(path.parent, stored.pop("format_version"))
        activities, config = tuple(stored.pop("activities")), flatten(stored.pop("config"))
        return Description(activities, upgraded(config, version), stored)
    except InputError:
        raise
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        raise InputError(
            f"{path.parent} is not a gadjax {stored_format.name}: it has no {path.name} of ours. Choose another folder."
        ) from None
