"""G2L on PANDA, after the paper. With --config.model.backbone=none it is the global stage alone, from positions.

    python -m gadjax.train --config configs/g2l.py --config.data.root=DIR

docs/crowd_baselines.md describes it. Its accuracy on PANDA has not been measured.
"""

from ml_collections import ConfigDict

from gadjax.config import default_config, shipped_config


def get_config() -> ConfigDict:
    config, panda = default_config("g2l"), shipped_config("panda")
    config.update(data=panda.data, train=panda.train)
    config.train.update(optimiser="adam", learning_rate=1e-3, rate_drops=())
    # Its affinities are no probabilities, so the training scenes choose the threshold.
    config.clustering.threshold = None
    return config
