"""The demo on the hard synthetic café, in which neighbouring groups share an activity. It needs no download.

    python -m gadjax.train --config configs/demo_hard.py

docs/results.md has its scores.
"""

from ml_collections import ConfigDict

from gadjax.config import shipped_config


def get_config() -> ConfigDict:
    config = shipped_config("demo")
    config.data.update(root="data/hard_synthetic_cafe", hard_cafe=True, image_size=(128, 72), flip=True)
    config.model.frames = 1  # one small frame shows all, and the time saved goes into more steps
    config.train.update(epochs=20, validate_every_epochs=4)
    return config
