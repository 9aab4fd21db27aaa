"""A synthetic street, and a detector for it that costs nothing."""

import os
import time
from pathlib import Path

import numpy as np

FPS, SIZE = 10, (320, 180)


def street(seconds, people=3):
    """Red and green walk together, and blue goes the other way."""
    frames = round(seconds * FPS)
    images = np.random.default_rng(0).integers(20, 40, (1, *SIZE[::-1], 3), np.uint8).repeat(frames, 0)
    for image, step in zip(images, np.linspace(0, min(40 * seconds, 240), frames).astype(int), strict=True):
        for channel, (x, y) in enumerate([(20 + step, 20), (42 + step, 20), (270 - step, 110)][:people]):
            image[y : y + 56, x : x + 20, channel] = 220
    return images


class Colours:
    """Each person fills one channel."""

    name = "colours"

    def __init__(self, seconds_an_image=0.0):
        self.seconds_an_image = seconds_an_image

    def __call__(self, images):
        time.sleep(self.seconds_an_image * len(images))
        return [self.people_in(np.asarray(image)) for image in images]

    @staticmethod
    def people_in(image):
        spots = (np.argwhere(channel > 150)[:, ::-1] for channel in np.moveaxis(image, -1, 0))
        return np.array([[*spot.min(0), *spot.max(0), 0.99] for spot in spots if len(spot)]).reshape(-1, 5)


def use_colours(set_attribute):
    """Every name of a detector then stands for `Colours`. This returns those that have been made."""
    from gadjax.detection.choice import FlaxFirstDetector

    made, usual = [], FlaxFirstDetector._as_detect

    def as_detect(detector):
        if not isinstance(detector.model, str | Path):
            return usual(detector)
        made.append(Colours())
        return made[-1]

    set_attribute(FlaxFirstDetector, "_as_detect", as_detect)
    return made


def plugin_for(folder, more=""):
    """These options give that detector to a command in another process."""
    (file := Path(folder) / f"colours_{os.urandom(4).hex()}.py").write_text(
        "import gadjax.api.plugins as plugins\n"
        "from tests.gadjax.predicting.street import use_colours\n"
        "plugins.register(plugins.ReaderPlugin('unused', plugins.Section, None))\n"
        f"use_colours(setattr)\n{more}"
    )
    return ["--plugin", str(file)]
