"""What every folder of results needs: templates that escape the user's text, and files that appear only when whole."""

import base64
import contextlib
import io
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image


def fill_template(name: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gadjax.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name).render(**values)


def jpeg_text(image: Image.Image) -> str:
    """In base 64, for a page to hold."""
    image.save(file := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(file.getvalue()).decode()


@contextlib.contextmanager
def drafted(folder: Path, outdated: Sequence[Path] = ()) -> Iterator[Path]:
    """A folder to write in. When all its files are whole, the `outdated` ones go and they move into place."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
            yield (draft := Path(scratch))
            files = list(filter(Path.is_file, draft.rglob("*")))
            for number, path in enumerate(outdated):
                path.rename(draft / f".outdated-{number}")
            for file in files:
                target = folder / file.relative_to(draft)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
