"""Dis.Mat+ on PANDA, after the paper: S3R2's clustering on distances. It learns nothing, so this only scores it.

    python -m gadjax.train --config configs/dis_mat.py --config.data.root=DIR

docs/crowd_baselines.md describes it. Its accuracy on PANDA has not been measured.
"""

from ml_collections import ConfigDict

from gadjax.config import default_config, shipped_config


def get_config() -> ConfigDict:
    config, s3r2 = default_config("dis_mat"), shipped_config("s3r2")
    config.update(data=s3r2.data, clustering=s3r2.clustering)
    config.train.select_by = "last"
    return config
