"""What every page needs: templates that escape the user's text, and pictures that it can hold."""

import base64
import functools
import io

import jinja2
from PIL import Image


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("gadjax.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def fill_template(name: str, /, **values: object) -> str:
    return _environment().get_template(name).render(**values)


def jpeg_text(image: Image.Image) -> str:
    """In base 64, for a page to hold."""
    image.save(file := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(file.getvalue()).decode()
