"""The demo on the hard synthetic café, in which neighbouring groups share an activity. It needs no download.

    python -m gadjax.train --config configs/demo_hard.py

docs/results.md has its scores.
"""

from ml_collections import ConfigDict

from gadjax.config import shipped_config


def get_config() -> ConfigDict:
    config = shipped_config("demo")
    config.data.update(root="data/hard_synthetic_cafe", hard_cafe=True)
    return config
