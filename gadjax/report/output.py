"""What every folder of results needs: templates that escape the user's text, and files that appear only when whole."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2


def fill_template(name: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gadjax.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name).render(**values)


@contextlib.contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """A folder to write in. Its files move into place when all are whole, and other files there are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
        yield (draft := Path(scratch))
        for file in list(filter(Path.is_file, draft.rglob("*"))):
            target = folder / file.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
