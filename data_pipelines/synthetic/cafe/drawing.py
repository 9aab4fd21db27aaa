"""The generated café as its cameras see it."""

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw

from data_pipelines.footage.base import Size
from data_pipelines.synthetic.cafe.people import Colour, Person, muted


def project(people: list[Person], view: int, aspect: float) -> Float[np.ndarray, "T N 4"]:
    """Normalised boxes, as the camera on one of the four sides sees them."""
    floor = np.stack([person.path for person in people], axis=1) @ [1, 1j] * 1j**view
    nearness = 1 + 0.12 * floor.imag
    x, feet = 0.5 + 0.43 * floor.real * nearness, 0.62 + 0.35 * floor.imag
    height = 0.21 * nearness * [0.8 if person.manner.seated else 1 for person in people]
    half_width = 0.045 * nearness / aspect
    return np.stack([x - half_width, feet - height, x + half_width, feet], axis=-1)


def draw_room(
    rng: np.random.Generator, colours: tuple[Colour, Colour], size: Size, board: Colour | None
) -> Image.Image:
    width, height = size
    light = rng.uniform(0.75, 1.25) + rng.uniform(-0.08, 0.08, 3)
    floor, wall = (tuple(int(value) for value in np.clip(light * colour, 0, 255)) for colour in colours)
    image = Image.new("RGB", size, floor)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, width, 0.2 * height), wall)
    for x, y in rng.uniform((0, 0.2), (0.9, 0.9), (6, 2)):
        draw.ellipse((x * width, y * height, (x + 0.1) * width, (y + 0.08) * height), muted(rng, 80, 180))
    if board is not None:
        left = rng.uniform(0, 0.7)
        draw.rectangle((left * width, 0.01 * height, (left + 0.3) * width, 0.13 * height), board)
    return image


def draw_person(draw: ImageDraw.ImageDraw, person: Person, box: Float[np.ndarray, " 4"], time: int) -> None:
    x1, y1, x2, y2 = box.tolist()

    def part(left: float, top: float, right: float, bottom: float) -> tuple[float, ...]:
        return x1 + left * (x2 - x1), y1 + top * (y2 - y1), x1 + right * (x2 - x1), y1 + bottom * (y2 - y1)

    shirt, trousers = person.clothes
    draw.rectangle(part(0.2, 0.6, 0.45, 1), trousers)
    draw.rectangle(part(0.55, 0.6, 0.8, 1), trousers)
    draw.rectangle(part(0.1, 0.22, 0.9, 0.66), shirt)
    draw.ellipse(part(0.25, 0, 0.75, 0.24), (205, 165, 135))
    level = person.manner.prop_height + person.manner.swing * np.sin(1.3 * time + person.phase)
    if person.manner.prop is not None:
        draw.rectangle(part(0.15, level - 0.11, 0.85, level + 0.11), person.manner.prop)
