"""A synthetic scene in which what a pair does is the colour behind it."""

import numpy as np
from PIL import Image

import gadjax
from gadjax.naming.siglip import Siglip
from gadjax.naming.words import prompt_for

RED, BLUE, GREEN = (220, 20, 20), (20, 20, 220), (20, 220, 20)
MEANINGS = {"eating": RED, "queueing": BLUE, "other": GREEN}
BAND = 200
FRAMES, FPS = 12, 4


def frames(colours=(RED, BLUE, GREEN)):
    row = np.repeat(np.array(colours, np.uint8), BAND, axis=0)
    return np.tile(row, (FRAMES, 60, 1, 1))


def boxes(pairs=3):
    """People 2n and 2n + 1 stand side by side in band n."""
    lefts = (BAND * np.arange(pairs)[:, None] + [88, 102]).ravel()
    return np.tile([[left, 15, left + 10, 45] for left in lefts], (FRAMES, 1, 1)).astype(float)


def scene(colours=(RED, BLUE, GREEN)):
    return gadjax.read_scene(boxes(len(colours)), frames(colours), fps=FPS)


def teach_colours(monkeypatch):
    """The tiny model's words mean nothing, so each is given the embedding of a colour."""

    def embed_texts(siglip, texts):
        colour_of = {prompt_for(name): colour for name, colour in MEANINGS.items()}
        pictures = [Image.new("RGB", (8, 8), colour_of.get(text.lower(), (128, 128, 128))) for text in texts]
        return siglip.embed_images(np.stack([siglip.as_input(picture) for picture in pictures]))

    monkeypatch.setattr(Siglip, "embed_texts", embed_texts)


def names(found):
    return [group.activity for group in sorted(found.groups, key=lambda group: group.members)]
