"""PAR from positions alone, at the small size and on the short schedule of configs/positions.py.

    python -m gadjax.train --config configs/par_positions.py --config.data.root=DIR

docs/results.md has its scores.
"""

from ml_collections import ConfigDict

from gadjax.config import shipped_config


def get_config() -> ConfigDict:
    config = shipped_config("par")
    config.model.update(backbone="none", frozen_backbone=False, width=32, heads=4)
    config.train = shipped_config("positions").train
    return config
